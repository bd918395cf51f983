"""The tables. A change here needs a migration in `migrations/versions`."""

import zlib
from datetime import date, datetime, timedelta
from typing import Literal

from sqlalchemy import BigInteger, ForeignKey, Index, MetaData, String, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from dashboard import clock
from edge_agent.mqtt.schemas import control, results

Role = Literal["slp", "aide"]
Consent = Literal["unknown", "yes", "no", "withdrawn"]
ConsentKind = Literal["consent", "keep_audio"]
Decision = Literal["no_concern", "follow_up", "could_not_screen"]

# These numbers appear in addresses and in the audit log, so an erased one is never given out again.
_NO_REUSE = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(column_0_N_label)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {Literal: String}


class Account(Base):
    __tablename__ = "accounts"

    id: Mapped[int] = mapped_column(primary_key=True)
    username: Mapped[str] = mapped_column(unique=True)
    full_name: Mapped[str]
    role: Mapped[Role]
    site: Mapped[str | None]
    """The one site that this account may see; null for all."""
    password_hash: Mapped[str | None]
    session_token: Mapped[str] = mapped_column(unique=True)
    """What the cookie holds. A new one signs every browser out."""


class SignInLink(Base):
    __tablename__ = "sign_in_links"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id", ondelete="CASCADE"))
    """Null for the link that makes the first account."""
    sets_password: Mapped[bool]
    expires_at: Mapped[datetime]


class AuditEntry(Base):
    """Who did what. Children appear only by row number, which means nothing once erased."""

    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(index=True)
    username: Mapped[str]
    action: Mapped[str]
    site: Mapped[str | None]
    child_id: Mapped[int | None]


class Site(Base):
    __tablename__ = "sites"

    name: Mapped[str] = mapped_column(primary_key=True)
    """As in the topics."""
    title: Mapped[str] = mapped_column(default="")
    round_start: Mapped[date | None]
    """Earlier screenings do not count a child as done."""
    made_up: Mapped[bool] = mapped_column(default=False)
    roster_version: Mapped[int] = mapped_column(BigInteger, default=0)
    roster_digest: Mapped[str] = mapped_column(default="")
    erasure_version: Mapped[int | None] = mapped_column(BigInteger, default=0)
    """The first roster that holds every erasure; null until that roster is made."""


class LetterTemplate(Base):
    __tablename__ = "letter_templates"

    site: Mapped[str] = mapped_column(primary_key=True)
    decision: Mapped[Decision] = mapped_column(primary_key=True)
    body: Mapped[str]


class Child(Base):
    __tablename__ = "children"
    __table_args__ = _NO_REUSE

    id: Mapped[int] = mapped_column(primary_key=True)
    site: Mapped[str] = mapped_column(index=True)
    code: Mapped[str] = mapped_column(unique=True)
    student_id: Mapped[str] = mapped_column(default="")
    name: Mapped[str]
    birth_date: Mapped[date]
    class_name: Mapped[str] = mapped_column(default="")
    multilingual: Mapped[bool] = mapped_column(default=False)
    notes: Mapped[str] = mapped_column(default="")
    on_roster: Mapped[bool] = mapped_column(default=True)
    consent: Mapped[Consent] = mapped_column(default="unknown")
    consent_on: Mapped[date | None]
    keep_audio: Mapped[Consent] = mapped_column(default="unknown")
    keep_audio_on: Mapped[date | None]
    consents_set_at: Mapped[datetime | None]
    rescreen_on: Mapped[date | None]


class Alias(Base):
    """Another code of a child's, such as the one that a kiosk drew for a walk-in."""

    __tablename__ = "aliases"

    site: Mapped[str] = mapped_column(primary_key=True)
    code: Mapped[str] = mapped_column(primary_key=True)
    child_id: Mapped[int] = mapped_column(ForeignKey("children.id"), index=True)


class Result(Base):
    __tablename__ = "results"
    __table_args__ = (
        Index("ix_results_queue", "site", "pending", "priority", "id"),
        Index("ix_results_child", "child_id", "site", "priority", "id"),
        Index("ix_results_current", "site", "current", "child_id"),
        Index("ix_results_misfiled", "site", "misfiled"),
        _NO_REUSE,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    uid: Mapped[str] = mapped_column(unique=True)
    """The message's `id`."""
    site: Mapped[str]
    device: Mapped[str]
    journal: Mapped[str]
    seq: Mapped[int] = mapped_column(BigInteger)
    code: Mapped[str | None] = mapped_column(index=True)
    """The code that the kiosk filed it under."""
    child_id: Mapped[int | None] = mapped_column(ForeignKey("children.id"))
    misfiled: Mapped[bool] = mapped_column(default=False)
    """That code is not this child's."""
    current: Mapped[bool] = mapped_column(default=False)
    """The one result that stands for this child in lists."""
    pending: Mapped[bool] = mapped_column(default=True)
    priority: Mapped[int]
    """The lowest is the most worrying."""
    at: Mapped[datetime]
    """The kiosk's time, or when it arrived if the kiosk's clock cannot be trusted."""
    clock_trusted: Mapped[bool]
    age: Mapped[float | None]
    outcome: Mapped[results.Outcome]
    leaning: Mapped[results.Leaning | None]
    evidence: Mapped[results.Evidence]
    synthetic: Mapped[bool]
    walk_in: Mapped[bool]
    why: Mapped[str]
    """The first reason."""
    tried_sounds: Mapped[str]
    """Phones with spaces between, as are the next two. The plots count them."""
    due_errors: Mapped[str]
    early_errors: Mapped[str]
    decision: Mapped[Decision | None]
    decision_reason: Mapped[str] = mapped_column(default="")
    signed_by: Mapped[str | None]
    signed_at: Mapped[datetime | None]
    payload: Mapped[bytes] = mapped_column(deferred=True)
    """The message as it came, compressed with zlib."""

    child: Mapped[Child | None] = relationship()

    @property
    def message(self) -> results.Result:
        return results.Result.model_validate_json(zlib.decompress(self.payload))

    @property
    def standing(self) -> results.Outcome:
        """The SLP's decision, or until then the kiosk's suggestion."""
        return self.decision or self.outcome


class Kiosk(Base):
    __tablename__ = "kiosks"
    __table_args__ = (UniqueConstraint("site", "device"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    site: Mapped[str]
    device: Mapped[str]
    online: Mapped[bool] = mapped_column(default=True)
    heard_at: Mapped[datetime]
    status_json: Mapped[str] = mapped_column(default='{"online": true}')
    """The last full status: a last will does not replace it."""
    roster_version: Mapped[int | None] = mapped_column(BigInteger)

    @property
    def connected(self) -> bool:
        """A kiosk reports every minute. A broker that restarts sends no last will."""
        return self.online and clock.now() - self.heard_at < timedelta(minutes=3)

    @property
    def status(self) -> control.Status:
        return control.Status.model_validate_json(self.status_json)


class Journal(Base):
    """How much of one kiosk's journal is here."""

    __tablename__ = "journals"
    __table_args__ = (UniqueConstraint("site", "device", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    site: Mapped[str]
    device: Mapped[str]
    name: Mapped[str]
    stored: Mapped[int] = mapped_column(BigInteger, default=0)
    """Every entry up to this one is accounted for."""
    stored_uid: Mapped[str | None]
    """The id that arrived under that number."""
    offered: Mapped[int] = mapped_column(BigInteger, default=0)
    """The highest number that the kiosk is known to hold."""
    early: Mapped[int] = mapped_column(default=0)
    """How many rows it has in `early_entries`."""
    lost: Mapped[int] = mapped_column(BigInteger, default=0)
    """Entries that had expired on the kiosk before they could be asked for."""


class EarlyEntry(Base):
    """An entry that came before one with a lower number."""

    __tablename__ = "early_entries"

    journal_id: Mapped[int] = mapped_column(ForeignKey("journals.id"), primary_key=True)
    seq: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    uid: Mapped[str | None]


class SetAside(Base):
    __tablename__ = "set_aside"
    __table_args__ = (UniqueConstraint("site", "device", "digest"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    site: Mapped[str]
    device: Mapped[str]
    kind: Mapped[str]
    digest: Mapped[str]
    at: Mapped[datetime]
    reason: Mapped[str]
    journal: Mapped[str | None]
    seq: Mapped[int | None] = mapped_column(BigInteger)
    payload: Mapped[bytes]


class Erasure(Base):
    """A code or result id that must never be stored again."""

    __tablename__ = "erasures"

    value: Mapped[str] = mapped_column(primary_key=True)
    site: Mapped[str] = mapped_column(primary_key=True, index=True)
    kind: Mapped[Literal["code", "result", "stray"]]
    """A stray is a result whose code was not erased with it, so kiosks need its id."""
