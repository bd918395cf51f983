"""Who may use which topic. Mosquitto's file and the embedded broker's checks come from here."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from paho.mqtt.client import topic_matches_sub

from edge_agent.mqtt.schemas.topics import Kind, Topic, discovery_topic

Role = Literal["kiosk", "dashboard", "subscriber"]
Use = Literal["read", "write"]

ANY_SITE = "+"

GRANTS: dict[Role, dict[Use, tuple[Kind, ...]]] = {
    # A kiosk reads its own status to notice a stale last will, or a twin.
    "kiosk": {
        "read": ("roster", "receipt", "replay", "command", "status"),
        "write": ("result", "status", "reply"),
    },
    "dashboard": {
        "read": ("result", "status", "reply"),
        "write": ("roster", "receipt", "replay", "command"),
    },
    "subscriber": {"read": ("result", "status"), "write": ("replay",)},
}


class Client(NamedTuple):
    """A kiosk is held to its own topics; the other roles to their site's, or to all sites'."""

    role: Role
    site: str
    name: str

    @property
    def username(self) -> str:
        """Unique, because no name holds an @. A kiosk has one set of topics, so one login."""
        place = self.name if self.site == ANY_SITE else f"{self.name}@{self.site}"
        return place if self.role == "kiosk" else f"{place}@@{self.role}"

    def topics(self, use: Use) -> list[str]:
        device = self.name if self.role == "kiosk" else "+"
        topics = [str(Topic(self.site, device, kind)) for kind in GRANTS[self.role][use]]
        if (self.role, use) == ("kiosk", "write"):
            topics.append(discovery_topic(self.site, self.name))
        return topics

    def may(self, use: Use, topic: str) -> bool:
        return any(topic_matches_sub(granted, topic) for granted in self.topics(use))


def mosquitto_acl(clients: Iterable[Client]) -> str:
    lines = ["# Written by `speechscreen enrol`, which overwrites any edit."]
    for client in clients:
        lines += ["", f"user {client.username}"]
        lines += [f"topic {use} {t}" for use in GRANTS[client.role] for t in client.topics(use)]
    return "\n".join(lines) + "\n"
