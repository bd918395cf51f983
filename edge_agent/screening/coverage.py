"""Whether the answers that were scored say enough about each sound to clear a child."""

from collections import Counter
from collections.abc import Sequence

from edge_agent.mqtt.schemas.results import Answer, Reason
from edge_agent.screening import findings
from edge_agent.screening.phonology import due_ages, is_due
from edge_agent.screening.responses import DIFFERENT_WORD, Response

MIN_DIFFERENT_CONSONANTS = 6
PATTERN_TIMES = 3


def coverage_doubts(responses: Sequence[Response], age: float | None) -> list[Reason]:
    """Each of these alone rules out `no_concern`."""
    answers = [response.answer for response in responses]
    tallies = findings.tally_sounds(answers, age)
    doubts = []
    if len(tallies) < MIN_DIFFERENT_CONSONANTS:
        text = f"Only {len(tallies)} different consonant(s) were tried."
        doubts.append(Reason(code="few_consonants", text=text))

    # Cluster reduction or final deletion is spread so thinly that no one sound shows it.
    errors_due = [
        sound
        for sound in findings.judged_consonants(answers)
        if findings.is_error(sound) and is_due(sound.phone, age)
    ]
    for pattern, times in Counter(sound.pattern for sound in errors_due).items():
        if pattern and times >= PATTERN_TIMES:
            text = f"One pattern of error, {pattern}, was heard {times} times."
            doubts.append(Reason(code="repeated_pattern", text=text))

    unscored = [response for response in responses if response.answer.status != "scored"]
    lost = _unjudged_phones(unscored) + _errors_like_dialect(answers)
    # An error can be the very reason why a word was not recognised.
    unrecognised = _unjudged_phones(
        [r for r in unscored if r.answer.reason and r.answer.reason.code == DIFFERENT_WORD]
    )
    tried = {tally.phone: tally.tried for tally in tallies}
    errors = {tally.phone: tally.errors for tally in tallies}
    for phone in (phone for phone in due_ages() if is_due(phone, age)):
        judged, wrong = tried.get(phone, 0), errors.get(phone, 0)
        # A sound that was never once right gets no benefit of the doubt.
        missing = lost[phone] if 0 < wrong == judged else unrecognised[phone]
        if missing and wrong + missing >= 2 and wrong + missing > judged - wrong:
            text = (
                f"{findings.say_phone(phone)} may be wrong: in {wrong + missing} of "
                f"{judged + missing} tries it was wrong, or could not be judged."
            )
            doubts.append(Reason(code="hidden_error", text=text))
    return doubts


def _unjudged_phones(responses: Sequence[Response]) -> Counter[str]:
    """In how many of these answers each phone was asked for, and no SLP marked it."""
    counts: Counter[str] = Counter()
    for response in responses:
        marked = {sound.phone for sound in findings.judged_consonants([response.answer])}
        counts.update({phone for word in response.words for phone in word} - marked)
    return counts


def _errors_like_dialect(answers: Sequence[Answer]) -> Counter[str]:
    """Dialect forms that are the same change as an error made where no dialect has it."""
    sounds = findings.judged_consonants(answers)
    changes = {(sound.phone, sound.heard) for sound in sounds if findings.is_error(sound)}
    return Counter(s.phone for s in sounds if s.dialect and (s.phone, s.heard) in changes)
