"""Whether the answers that were scored say enough about each sound to clear a child."""

from collections import Counter
from collections.abc import Sequence

from edge_agent.mqtt.schemas.results import Reason, SoundTally
from edge_agent.screening import findings
from edge_agent.screening.phonology import due_ages, is_due, places
from edge_agent.screening.responses import DIFFERENT_WORD, Response

MIN_DIFFERENT_CONSONANTS = 6
PATTERN_TIMES = 3
MAX_WRONG_ONCE = 1
_NASAL_AND_STOP = {("NG", "K"), ("NG", "G")}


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

    return doubts + _hidden_errors(responses, tallies, age)


def _hidden_errors(
    responses: Sequence[Response], tallies: Sequence[SoundTally], age: float | None
) -> list[Reason]:
    """Due sounds with too few tries to be found wrong, and too little in their favour."""
    unscored = [response for response in responses if response.answer.status != "scored"]
    lost = _unjudged_phones(unscored) + Counter(p for r in responses for p in r.avoided)
    # An error can be the very reason why a word was not recognised.
    unrecognised = _unjudged_phones(
        [r for r in unscored if r.answer.reason and r.answer.reason.code == DIFFERENT_WORD]
    )
    sounds = findings.judged_consonants([response.answer for response in responses])
    dialect = Counter(sound.phone for sound in sounds if sound.dialect)
    suspect = Counter({tally.phone: tally.errors + tally.uncertain for tally in tallies})
    right = Counter({tally.phone: tally.tried for tally in tallies}) - suspect
    right -= _right_either_way(responses)
    doubts = []
    for phone in (phone for phone in due_ages() if is_due(phone, age)):
        if right[phone]:
            against = suspect[phone] + unrecognised[phone]
        else:  # A sound that was never once right gets no benefit of the doubt.
            against = suspect[phone] + lost[phone] + (dialect[phone] if suspect[phone] else 0)
        if against > max(suspect[phone], right[phone], 1):
            text = (
                f"{findings.say_phone(phone)} may be wrong: in {against} of "
                f"{against + right[phone]} tries it was wrong, or could not be judged."
            )
            doubts.append(Reason(code="hidden_error", text=text))
    once = [findings.say_phone(t.phone) for t in tallies if t.due and t.errors == t.tried == 1]
    if len(once) > MAX_WRONG_ONCE:
        text = f"{' '.join(once)} were each tried only once, and were wrong."
        doubts.append(Reason(code="hidden_error", text=text))
    return doubts


def _unjudged_phones(responses: Sequence[Response]) -> Counter[str]:
    """In how many of these answers each phone was asked for, and no SLP marked it."""
    counts: Counter[str] = Counter()
    for response in responses:
        marked = {sound.phone for sound in findings.judged_consonants([response.answer])}
        counts.update({phone for word in response.words for phone in word} - marked)
    return counts


def _right_either_way(responses: Sequence[Response]) -> Counter[str]:
    """Tries that would sound right with the usual error too, as "sboon" and "monkey" do."""
    counts: Counter[str] = Counter()
    for response in (response for response in responses if response.answer.sounds):
        for (word, i), sound in zip(places(response.words), response.answer.sounds, strict=True):
            alike = (word[:i][-1:], word[i]) == (("S",), "P") or word[i : i + 2] in _NASAL_AND_STOP
            counts[sound.phone] += alike and sound.verdict == "correct" and sound.judge == "model"
    return counts
