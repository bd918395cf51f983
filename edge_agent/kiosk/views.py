"""What the page is told. Only `marks` and `staff` say how a child did; both need the PIN."""

from collections.abc import Mapping
from typing import Any

from edge_agent import __version__
from edge_agent.kiosk.staff import Staff
from edge_agent.kiosk.station import Station
from edge_agent.kiosk.visit import Visit
from edge_agent.mqtt.schemas.results import EVIDENCE_TEXT, IPA, OMITTED, OUTCOME_TEXT, Result
from edge_agent.screening import guided_cues
from edge_agent.screening.findings import say_age
from edge_agent.screening.guided import GuidedScreening
from edge_agent.screening.guided_record import Entry
from edge_agent.screening.phonology import places

View = dict[str, Any]

RECENT_RESULTS = 40
HEARD = {OMITTED: "left out", **IPA}


def child(visit: Visit) -> View:
    checkpoint = visit.checkpoint
    return {
        "code": checkpoint.child,
        "age": checkpoint.age and say_age(checkpoint.age).split(";")[0],
        "walk_in": checkpoint.walk_in,
        "repeat": visit.is_repeat,
    }


def progress(screening: GuidedScreening, cue_urls: Mapping[str, str]) -> View:
    """The same whatever was said: it never shows whether an answer was scored, or how."""
    index, phase = screening.record.index, screening.phase
    cues = screening.cues if phase in ("presenting", "echo", "listening") else ()
    if phase == "confirming":
        cues = (guided_cues.Cue(guided_cues.FINISHED),)
    return {
        "phase": phase,
        "turn": screening.turn,
        "index": index,
        "total": len(screening.items),
        "practice": index < len(screening.items) and screening.item.practice,
        "pause_cause": screening.pause_cause,
        "cues": [
            {"text": cue.text, "url": cue_urls.get(cue.text), "essential": cue.essential}
            for cue in cues
        ],
        "last": screening.items[index - 1].prompt.text if screening.can_undo else None,
    }


def marks(screening: GuidedScreening) -> list[View]:
    """The consonants of each answer so far, with the model's verdicts and the SLP's."""
    answered = list(zip(screening.record.entries, screening.items, strict=True))
    return [
        {"index": index, "text": item.prompt.text, "sounds": _sounds(entry)}
        for index, (entry, item) in enumerate(answered[: screening.record.index])
        if not item.practice
    ]


def _sounds(entry: Entry) -> list[View]:
    assert entry.response is not None
    judged = entry.response.answer.sounds
    return [
        {
            "place": place,
            "symbol": IPA[word[at]],
            "model": judged[place].verdict if judged else "unscored",
            "model_heard": judged[place].heard if judged else None,
            "mark": entry.marks[place].model_dump() if place in entry.marks else None,
        }
        for place, (word, at) in enumerate(places(entry.response.words))
        if word[at] in IPA
    ]


def staff(station: Station, access: Staff) -> View:
    agent, source = station.agent, station.agent.listener.source
    versions = ", ".join(f"{each.name} {each.version}" for each in agent.panel.versions)
    problems = station.journal.problems() + station.roster.problems()
    return {
        "pin_is_fixed": access.pin_is_fixed,
        "has_speaker": access.has_speaker,
        "facts": {
            "Kiosk": f"{station.settings.device}, speechscreen {__version__}",
            "Microphone": source.problem or getattr(source, "description", "") or "ready",
            "Model": versions,
            "Word list": agent.word_list.version.name,
            "Roster": "none yet" if station.roster.version is None else "received",
            "Not yet at the dashboard": f"{station.journal.backlog()} result(s)",
            **({"Problems": " ".join(each.text for each in problems)} if problems else {}),
        },
        "results": [_result(result) for result in station.journal.recent(RECENT_RESULTS)],
    }


def _result(result: Result) -> View:
    notes = [reason.text for reason in result.reasons]
    if result.outcome == "review" and result.leaning:
        notes.append(f"The model leans to: {OUTCOME_TEXT[result.leaning]}.")
    if result.not_judged:
        notes.append(f"Not judged: {'; '.join(result.not_judged)}.")
    notes.append(f"The model was {EVIDENCE_TEXT[result.evidence]}.")
    return {
        "code": result.child or "no code",
        "time": result.time.isoformat(),
        "outcome": OUTCOME_TEXT[result.outcome],
        "synthetic": result.synthetic,
        "notes": notes,
    }
