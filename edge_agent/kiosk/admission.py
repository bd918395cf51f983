"""Who may be screened, at what age, and from which picture on."""

import uuid
from typing import Annotated

from pydantic import BaseModel, Field, StrictBool

from edge_agent.errors import InputError
from edge_agent.kept.checkpoints import Checkpoint
from edge_agent.kiosk.station import Station
from edge_agent.mqtt.schemas.base import Age
from edge_agent.mqtt.schemas.codes import new_code, parse_code
from edge_agent.screening.guided_record import Record


class Arrival(BaseModel):
    """With no code, a walk-in. The adult's word counts only where the roster is silent."""

    code: Annotated[str, Field(max_length=100)] | None = None
    age: Age | None = None
    consent: StrictBool = False


def admit(station: Station, arrival: Arrival) -> Checkpoint | list[str]:
    """The screening to begin or resume, or else what the adult must still give."""
    try:
        code = new_code() if arrival.code is None else parse_code(arrival.code)
    except ValueError as error:
        raise InputError(f"{str(error).capitalize()}. Check the card and try again.") from None
    if refusal := station.roster.refusal(code) or station.journal.refusal():
        raise InputError(refusal.text)
    agent = station.agent
    versions = [agent.word_list.version, *agent.panel.versions]
    for unfinished in station.kept.checkpoints.contents(code):
        if unfinished.versions == versions and not station.is_journalled(unfinished):
            return unfinished
        station.kept.checkpoints.erase(unfinished.id)

    made_up = station.demo.children if station.demo else ()
    known = station.roster.lookup(code) or next((c for c in made_up if c.code == code), None)
    age = (known and known.age) or arrival.age
    given = {"age": age, "consent": known or arrival.consent}
    if missing := [name for name, value in given.items() if not value]:
        return missing
    return Checkpoint(
        id=str(uuid.uuid4()),
        child=code,
        age=age,
        walk_in=arrival.code is None,
        versions=versions,
        record=Record.blank(agent.word_list.items),
    )
