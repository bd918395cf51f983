"""The agent's settings: a TOML file, then `SPEECHSCREEN_*` variables, then flags."""

import os
import re
import socket
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from edge_agent.errors import InputError
from edge_agent.mqtt.schemas.base import Name
from edge_agent.textfiles import read_toml
from edge_agent.validation import validate

PREFIX = "SPEECHSCREEN_"

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
CommaList = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda v: [part.strip() for part in v.split(",")] if isinstance(v, str) else v),
]


def default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "speechscreen"


def _default_device() -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", socket.gethostname()).strip("-")[:64] or "kiosk"


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    # The agent
    site: Name = Field("school", description="The school's name in topics.")
    device: Name = Field(
        default_factory=_default_device,
        description="This kiosk's name in topics. By default, the host name.",
    )
    state_dir: UserPath = Field(
        default_factory=default_state_dir,
        description="Where the journal, roster, installed models and kept audio live.",
    )
    model: CommaList = Field(
        (),
        description="Bundles, by shipped name or folder; the first decides. "
        "By default, the installed one, or else articulation-en.",
    )
    words: str | None = Field(
        None, description="A word list: a file or a shipped list's name. By default, en-us."
    )
    microphone: str | None = Field(
        None, description="Part of the input device's name. By default, the system's default."
    )
    silence_timeout_s: float = Field(
        8.0, ge=1, le=120, description="With no screen, this much silence ends a screening."
    )

    # The broker
    broker: str = Field(
        "mqtt://127.0.0.1:1883", description="The broker's URL: mqtt, mqtts, ws or wss.", repr=False
    )
    broker_credentials: UserPath | None = Field(
        None, description="The folder that `enrol` wrote. By default, systemd's credentials."
    )
    broker_username: str | None = Field(None, description="The login, if not in that folder.")
    broker_password: str | None = Field(None, description="The login's password.", repr=False)
    broker_ca: UserPath | None = Field(
        None, description="The CA that signed the broker's certificate. By default, the system's."
    )
    broker_cert: UserPath | None = Field(None, description="This kiosk's certificate, as PEM.")
    broker_key: UserPath | None = Field(None, description="That certificate's private key.")
    broker_plaintext: bool = Field(
        False, description="Allow a broker on another computer without TLS, as inside a VPN."
    )
    publish_timeout_s: float = Field(
        20.0, gt=0, le=86_400, description="How long a single screening waits for the broker."
    )
    journal_days: float = Field(
        30.0, ge=1, le=3650, description="Days of running time that a result outlives its receipt."
    )
    metrics_port: int | None = Field(
        None, ge=1, le=65_535, description="Serve device health to Prometheus on loopback."
    )
    home_assistant: bool = Field(False, description="Announce device health to Home Assistant.")

    # The kiosk's page
    kiosk: bool | None = Field(
        None, description="Serve the page. By default, if the kiosk extra is installed."
    )
    kiosk_port: int = Field(8470, ge=0, le=65_535, description="The page's port on loopback.")
    kiosk_pin: str | None = Field(
        None,
        pattern=r"^[0-9]{4,8}$",
        description="The staff PIN, 4 to 8 digits. By default, it is chosen on the page.",
        repr=False,
    )
    kiosk_wait_s: float = Field(
        6.0, ge=1, le=60, description="How long a child may think before the next cue."
    )
    resume_hours: float = Field(
        24.0, gt=0, le=336, description="How long an interrupted screening can be resumed."
    )
    keep_audio_days: float = Field(
        90.0, gt=0, le=730, description="How long words are kept, where there is consent to."
    )


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None or empty were not given."""
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    if config is None and os.environ.get(f"{PREFIX}CONFIG"):
        config = Path(os.environ[f"{PREFIX}CONFIG"])
    values = read_toml(config) if config else {}
    values |= _from_environment() | given
    return validate(Settings, values, f"settings from {config}" if config else "settings")


def _from_environment() -> dict[str, str]:
    values = {}
    for variable, value in os.environ.items():
        name = variable.removeprefix(PREFIX).lower()
        if not variable.startswith(PREFIX) or not value:
            continue
        if name in Settings.model_fields:
            values[name] = value
        # The dashboard's variables share the prefix, so only a near miss is an error.
        elif close := get_close_matches(name, Settings.model_fields, n=1, cutoff=0.8):
            raise InputError(
                f"unknown variable {variable}; did you mean {PREFIX}{close[0].upper()}?"
            )
    return values
