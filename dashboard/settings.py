"""The dashboard's settings: a TOML file, then `SPEECHSCREEN_DASHBOARD_*` variables, then flags."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self

import click
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from edge_agent.mqtt.schemas.base import Name

PREFIX = "SPEECHSCREEN_DASHBOARD_"
MAX_FILE_BYTES = 1_000_000

UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Port = Annotated[int, Field(ge=0, le=65535)]


def _default_state_dir() -> Path:
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return home / "speechscreen" / "dashboard"


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        str_min_length=1,
    )

    state_dir: UserPath = Field(
        default_factory=_default_state_dir,
        description="Holds the SQLite database, the list of erasures and the site's CA.",
    )
    site: Name = Field("school", description="The site shown first, as named in topics.")
    database: str | None = Field(
        None, repr=False, description="A PostgreSQL URL. By default, SQLite in the state directory."
    )

    host: str = Field("127.0.0.1", description="Where pages are served; off loopback, over HTTPS.")
    port: Port = Field(8750, description="The pages' port; 0 picks a free one.")
    public_name: str | None = Field(
        None, description="The name by which browsers reach this computer. By default, its own."
    )
    tls_cert: UserPath | None = Field(
        None, description="The pages' certificate. By default, one from the site's CA."
    )
    tls_key: UserPath | None = Field(None, description="That certificate's key.")

    broker: str | None = Field(
        None, repr=False, description="An outside broker's URL. By default, the embedded one runs."
    )
    broker_credentials: UserPath | None = Field(
        None, description="The folder that `enrol --role dashboard` wrote, for an outside broker."
    )
    broker_plaintext: bool = Field(
        False, description="Allow an outside broker without TLS, as inside a VPN."
    )
    broker_host: str | None = Field(
        None, description="Where the embedded broker takes kiosks, over TLS. By default, `host`."
    )
    broker_port: Port = Field(8883, description="The embedded broker's port for TLS.")

    @model_validator(mode="after")
    def _pairs(self) -> Self:
        if self.tls_key and not self.tls_cert:
            raise ValueError("tls_key needs tls_cert")
        if self.broker_credentials and not self.broker:
            raise ValueError("broker_credentials needs broker")
        return self


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given."""
    variables = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(PREFIX) and value
    }
    named = variables.pop("config", None)
    config = config or (Path(named) if named else None)
    values = (_read(config) if config else {}) | variables
    values |= {name: value for name, value in flags.items() if value is not None}
    for name in values.keys() - Settings.model_fields.keys():
        close = get_close_matches(name.lower(), Settings.model_fields, n=1, cutoff=0.5)
        hint = f"did you mean {close[0]}?" if close else f"use {', '.join(Settings.model_fields)}"
        where = PREFIX + name.upper() if name in variables else f"{name} in {config}"
        raise click.UsageError(f"unknown setting {where}; {hint}")
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise click.UsageError(": ".join(["settings", *map(str, first["loc"]), cause])) from None


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise click.UsageError(f"{path}: larger than the limit of 1 MB")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise click.UsageError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise click.UsageError(f"{path}: not valid TOML in UTF-8: {error}") from error
