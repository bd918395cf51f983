"""Topic names: `speechscreen/v1/{site}/{device}/{kind}`."""

from typing import Literal, NamedTuple, cast, get_args

ROOT = "speechscreen/v1"

Kind = Literal["result", "status", "replay", "receipt", "command", "reply", "roster"]


class Topic(NamedTuple):
    """Give `+` as the site or device for a subscription."""

    site: str
    device: str
    kind: Kind

    def __str__(self) -> str:
        return f"{ROOT}/{self.site}/{self.device}/{self.kind}"

    @classmethod
    def parse(cls, text: str) -> "Topic":
        levels = text.removeprefix(f"{ROOT}/").split("/")
        if not text.startswith(f"{ROOT}/") or len(levels) != 3 or levels[2] not in get_args(Kind):
            raise ValueError("not a speechscreen topic")
        return cls(levels[0], levels[1], cast(Kind, levels[2]))


def discovery_topic(site: str, device: str) -> str:
    """Where a kiosk announces itself to Home Assistant, whose ids may hold no dot."""
    levels = (name.replace("_", "__").replace(".", "_-") for name in (site, device))
    return f"homeassistant/device/speechscreen-{'/'.join(levels)}/config"
