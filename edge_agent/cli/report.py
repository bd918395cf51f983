"""Recordings and outcomes, printed for a person or as JSON Lines."""

from typing import TYPE_CHECKING

import click

from edge_agent.cli.output import print_json, printable
from edge_agent.mqtt.schemas.results import EVIDENCE_TEXT, OUTCOME_TEXT, Assessment
from edge_agent.screening.findings import say_change

if TYPE_CHECKING:
    from edge_agent.screening.batch import Take
    from edge_agent.screening.responses import Response

_LEANING_TEXT = {"no_concern": "no concern", "follow_up": "a follow-up"}


def print_recording(take: "Take", response: "Response", as_json: bool) -> None:
    answer = response.answer
    if as_json:
        line = {"type": "recording", "path": take.path, "speaker": take.speaker}
        line |= answer.model_dump(mode="json", exclude_none=True, exclude={"imitated", "reason"})
        if answer.reason:
            line |= {"reason": answer.reason.code, "detail": answer.reason.text}
        print_json(line)
    elif answer.reason:
        click.echo(printable(f"{take.path}: rejected. {answer.reason.text}"))
    else:
        remarks = [
            f"{'perhaps ' * (sound.verdict == 'uncertain')}{say_change(sound)}"
            + (f" ({name})" if (name := sound.dialect or sound.pattern) else "")
            for sound in answer.sounds
            if sound.verdict in ("error", "uncertain")
        ]
        click.echo(printable("; ".join([f"{take.path}: risk {answer.risk:.2f}", *remarks])))


def print_screening(speaker: str, assessment: Assessment, as_json: bool) -> None:
    if as_json:
        fields = assessment.model_dump(mode="json", exclude={"answers"})
        print_json({"type": "screening", "speaker": speaker, **fields})
    else:
        click.echo()
        print_assessment(speaker, assessment)


def print_assessment(title: str, assessment: Assessment) -> None:
    click.secho(printable(f"{title}: {OUTCOME_TEXT[assessment.outcome]}"), bold=True)
    lines = [reason.text for reason in assessment.reasons]
    if assessment.outcome == "review" and assessment.leaning:
        lines.append(f"The model leans to {_LEANING_TEXT[assessment.leaning]}.")
    if pcc := assessment.pcc:
        lines.append(
            f"Consonants correct: {pcc.value:.0f}% of {pcc.consonants} "
            f"(95% interval {pcc.low:.0f} to {pcc.high:.0f})."
        )
    if assessment.outcome != "could_not_screen":
        lines.append(f"Not judged: {'; '.join(assessment.not_judged)}.")
    for model in assessment.models:
        risk = "no risk given" if model.risk is None else f"risk {model.risk:.2f}"
        lines.append(f"Model {model.name}: {risk}; {EVIDENCE_TEXT[model.evidence]}.")
    for line in lines:
        click.echo(printable(f"  {line}"))
