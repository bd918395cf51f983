"""Times are stored in UTC without a zone, and shown in this computer's zone."""

from datetime import UTC, date, datetime, time


def now() -> datetime:
    return stored(datetime.now(UTC))


def stored(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None)


def local(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC).astimezone()


def start_of(day: date) -> datetime:
    return stored(datetime.combine(day, time.min))


def months_old(born: date, on: date) -> int:
    return (on.year - born.year) * 12 + on.month - born.month - (on.day < born.day)
