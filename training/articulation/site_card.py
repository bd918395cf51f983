"""The card of a bundle that was refitted on a site's own recordings."""

from collections import Counter
from collections.abc import Mapping, Sequence

from edge_agent.inference.bundle import BundleInfo, Metrics
from edge_agent.mqtt.schemas.results import Answer, Verdict
from edge_agent.screening.phones import CONSONANTS
from training.articulation.calibration import WRONG_BELOW
from training.export.card import markdown_table, render_card

Judged = Sequence[tuple[Sequence[float | None], Answer]]
"""For each recording: the site's scores, and the model's answer."""

_VERDICTS: tuple[Verdict, ...] = ("correct", "uncertain", "error")


def site_card(
    info: BundleInfo, evaluations: Mapping[str, Metrics], judged: Judged, about: str
) -> str:
    marks = info.parameters["marks"]
    if info.parameters["refitted"]:
        change = f"Its verdict model was refitted on {marks} consonants marked there."
    elif marks:
        change = f"A refit on the {marks} consonants marked there did worse, so it was not kept."
    else:
        change = "No consonant was marked there, so nothing was refitted."
    summary = (
        f"The articulation model (version {info.parameters['base_version']}), measured on one "
        f"site's children. {change} `review` and `could_not_screen` count as wrong for every class."
    )
    sections = {
        "Results per consonant": _agreement(judged),
        "Limits": "It does not judge vowels, lisps or other distortions. If these recordings are "
        "among the public ones that the shipped model learnt from (see NOTICE.md), the figures "
        "outside the `test` split flatter it.",
    }
    return render_card(info, summary, sections | ({"About": about} if about else {}), evaluations)


def _agreement(judged: Judged) -> str:
    counts = Counter(
        (score < WRONG_BELOW, sound.verdict)
        for scores, answer in judged
        if scores and answer.sounds
        for score, sound in zip(scores, answer.sounds, strict=True)
        if score is not None and sound.phone in CONSONANTS
    )
    table = markdown_table(
        ("The site's mark", *(f"Model: `{verdict}`" for verdict in _VERDICTS)),
        (
            (mark, *(counts[wrong, verdict] for verdict in _VERDICTS))
            for mark, wrong in (("Right", False), ("Wrong", True))
        ),
    )
    rejected = sum(answer.status != "scored" for _, answer in judged)
    return f"{table}\n\n{rejected} of {len(judged)} recordings were rejected."
