"""The outcome rule: from a screening's responses to what is published."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from edge_agent.inference.bundle import BundleInfo
from edge_agent.mqtt.schemas.results import (
    Assessment,
    Leaning,
    ModelOpinion,
    Outcome,
    Reason,
    SpeechTask,
)
from edge_agent.screening import findings
from edge_agent.screening.coverage import coverage_doubts
from edge_agent.screening.gate import gate_failures
from edge_agent.screening.responses import DIFFERENT_WORD, Response
from edge_agent.screening.sound_rule import MIN_CONSONANTS, weigh_sounds

MIN_USABLE_SHARE = 0.8
MAX_IMITATED_SHARE = 0.25
MIN_SPEECH_S = 2.0
MIN_BANDWIDTH_HZ = 5000


class Model(NamedTuple):
    info: BundleInfo
    judges_sounds: bool


@dataclass
class _Opinion:
    """One model's view of a screening."""

    info: BundleInfo
    risk: float | None = None
    leaning: Leaning | None = None
    unusable: Reason | None = None
    """Why there is too little to go on."""
    cautions: list[Reason] = field(default_factory=list)
    """Why an SLP must look, whichever way the model leans."""
    doubts: list[Reason] = field(default_factory=list)
    """Why it cannot be `no_concern`."""
    gate: list[Reason] = field(default_factory=list)
    grounds: list[Reason] = field(default_factory=list)


def assess(
    models: Sequence[Model],
    responses: Sequence[Response],
    age: float | None,
    unusable: Reason | None = None,
    cautions: Sequence[Reason] = (),
) -> Assessment:
    """The first model decides. `unusable` forces `could_not_screen`, and a caution `review`."""
    opinions = [_opinion(model, index, responses, age) for index, model in enumerate(models)]
    first, *others = opinions
    first.unusable = unusable or first.unusable
    first.cautions += cautions
    first.doubts += [
        Reason(
            code="second_model",
            text=f"Another model, {other.info.name}, leans to a follow-up or has doubts"
            + ("." if other.risk is None else f" (risk {other.risk:.2f})."),
        )
        for other in others
        if not other.gate and _outcome(other)[0] in ("follow_up", "review")
    ]
    if not first.cautions:
        first.cautions += _unheard_words(responses)
    outcome, reasons = _outcome(first)
    answers = [response.answer for response in responses]
    tallies = findings.tally_sounds(answers, age)
    return Assessment(
        outcome=outcome,
        leaning=None if outcome == "could_not_screen" else first.leaning,
        risk=first.risk,
        reasons=reasons,
        evidence=first.info.evidence,
        models=[_summary(opinion) for opinion in opinions],
        pcc=findings.percent_correct(answers),
        sounds=tallies,
        patterns=findings.tally_patterns(answers),
        not_judged=findings.not_judged(tallies) if tallies else ["Single sounds"],
        answers=answers,
    )


def _outcome(opinion: _Opinion) -> tuple[Outcome, list[Reason]]:
    if opinion.unusable:
        return "could_not_screen", [opinion.unusable]
    doubts = [] if opinion.leaning == "follow_up" else opinion.doubts
    blockers = opinion.cautions + doubts + opinion.gate
    if blockers or opinion.leaning is None:
        return "review", blockers + opinion.grounds
    return opinion.leaning, opinion.grounds


def _unheard_words(responses: Sequence[Response]) -> list[Reason]:
    """A model that listens only to a list's held vowel has not noticed that the words are lost."""
    spoken = [response for response in responses if response.words]
    scored = sum(response.answer.status == "scored" for response in spoken)
    if scored >= MIN_USABLE_SHARE * len(spoken):
        return []
    text = f"Only {scored} of {len(spoken)} words or sentences could be used."
    return [Reason(code="too_few_usable", text=text)]


def _summary(opinion: _Opinion) -> ModelOpinion:
    return ModelOpinion(
        name=opinion.info.name,
        version=opinion.info.version,
        evidence=opinion.info.evidence,
        risk=opinion.risk,
        leaning=opinion.leaning,
        passed_gate=not opinion.gate,
    )


def _opinion(model: Model, index: int, given: Sequence[Response], age: float | None) -> _Opinion:
    responses, tasks = _meant_for(model, given)
    opinion = _Opinion(model.info, gate=gate_failures(model.info, age, tasks or model.info.tasks))
    if model.judges_sounds:
        usable = [response for response in responses if response.answer.status == "scored"]
        _weigh_sounds(opinion, responses, age)
    else:
        usable = [r for r in responses if r.risks and r.risks[index] is not None]
        _weigh_risks(opinion, usable, index, given, age)

    if not usable or len(usable) < MIN_USABLE_SHARE * len(responses):
        _explain_shortfall(opinion, responses, len(usable))
    imitated = sum(response.answer.imitated for response in usable if response.task == "words")
    if imitated > MAX_IMITATED_SHARE * len(usable):
        text = f"{imitated} of {len(usable)} words were said only after a spoken model."
        opinion.doubts.append(Reason(code="many_imitated", text=text))
    return opinion


def _meant_for(
    model: Model, responses: Sequence[Response]
) -> tuple[Sequence[Response], set[SpeechTask]]:
    """A word list may mix tasks, each for another model."""
    if not any(response.prompted for response in responses):
        guesses = Counter(response.task for response in responses if response.task)
        return responses, {task for task, _ in guesses.most_common(1)}
    if model.judges_sounds:
        meant = [response for response in responses if response.task != "vowel"]
    else:
        meant = [response for response in responses if response.task in (*model.info.tasks, None)]
    chosen = meant or responses
    return chosen, {response.task for response in chosen if response.task}


def _weigh_sounds(opinion: _Opinion, responses: Sequence[Response], age: float | None) -> None:
    answers = [response.answer for response in responses]
    consonants = len(findings.judged_consonants(answers))
    if consonants < MIN_CONSONANTS:
        text = f"Only {consonants} consonants were judged; at least {MIN_CONSONANTS} are needed."
        opinion.unusable = Reason(code="too_few_sounds", text=text)
    if not consonants:
        return
    evidence = weigh_sounds(answers, age)
    opinion.risk = round(evidence.risk, 4)
    opinion.leaning = "follow_up" if evidence.concerns else "no_concern"
    narrow = [r for r in responses if r.bandwidth_hz and r.bandwidth_hz < MIN_BANDWIDTH_HZ]
    if 2 * len(narrow) > len(responses):
        text = (
            "The recordings lack the high frequencies of sounds such as /s/ and /f/, as a "
            "telephone's do, so an error there could pass unheard. Record at 16 kHz or more."
        )
        opinion.doubts.append(Reason(code="narrow_band", text=text))
    opinion.doubts += evidence.doubts + coverage_doubts(responses, age)
    text = f"No consistent error on a sound expected at this age, in {consonants} consonants."
    opinion.grounds = (evidence.concerns or [Reason(code="no_pattern", text=text)]) + evidence.notes


def _weigh_risks(
    opinion: _Opinion,
    usable: Sequence[Response],
    index: int,
    everything: Sequence[Response],
    age: float | None,
) -> None:
    # Sounds judged by an SLP or by another bundle outrank a classifier's one figure.
    sounds = weigh_sounds([response.answer for response in everything], age)
    opinion.doubts += sounds.concerns + sounds.doubts
    if not usable:
        return
    risk = fmean(risk for response in usable if (risk := response.risks[index]) is not None)
    opinion.risk = round(risk, 4)
    opinion.leaning = "follow_up" if risk >= opinion.info.threshold else "no_concern"
    side = "at or above" if opinion.leaning == "follow_up" else "below"
    text = f"The model's risk, {risk:.2f}, is {side} its threshold of {opinion.info.threshold:.2f}."
    opinion.grounds.append(Reason(code="risk", text=text))
    seconds = sum(response.speech_s for response in usable)
    if seconds < MIN_SPEECH_S:
        text = f"Only {seconds:.1f} s of speech were heard."
        opinion.cautions.append(Reason(code="little_speech", text=text))
    if all(response.task == "vowel" and not response.prompted for response in usable):
        text = (
            "No held vowel was asked for, and a machine or an animal can sound like one. "
            "Name it in a word list, or with --task."
        )
        opinion.cautions.append(Reason(code="unasked_vowel", text=text))


def _explain_shortfall(opinion: _Opinion, responses: Sequence[Response], usable: int) -> None:
    """A child whose words are not recognised needs an SLP, not another try."""
    reasons = [response.answer.reason for response in responses if response.answer.reason]
    unrecognised = sum(reason.code == DIFFERENT_WORD for reason in reasons)
    if unrecognised >= 2 and 2 * unrecognised >= len(responses) - usable:
        text = (
            f"{unrecognised} of {len(responses)} answers were not recognised as what was asked. "
            "The child may have said other words, or may be hard to understand."
        )
        opinion.unusable = None
        opinion.cautions.append(Reason(code="many_rejected", text=text))
    elif not responses:
        opinion.unusable = Reason(code="no_speech", text="No speech was heard.")
    else:
        commonest = Counter(reason.code for reason in reasons).most_common(1)
        cause = next((r.text for r in reasons if r.code == commonest[0][0]), "")
        text = f"Only {usable} of {len(responses)} answers could be used. {cause}"
        opinion.unusable = Reason(code="too_few_usable", text=text.strip())
