"""Where a broker is, and how to log in to it."""

import ipaddress
import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
_OTHER_SPELLINGS = {"tcp": "mqtt", "ssl": "mqtts", "tls": "mqtts"}

# The files of a credentials folder.
USERNAME, PASSWORD, CA, CERT, KEY = "username", "password", "ca.pem", "cert.pem", "key.pem"
SYSTEMD_PREFIX = "broker_"
"""`LoadCredential=broker:FOLDER` hands the folder's files over under this prefix."""


class AccessError(ValueError):
    """A URL or credential that cannot work. The message never holds a password."""


@dataclass(frozen=True)
class BrokerAccess:
    scheme: str
    host: str
    port: int
    path: str = ""
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca: Path | None = None
    cert: Path | None = None
    key: Path | None = None

    @classmethod
    def from_url(
        cls,
        url: str,
        *,
        credentials: Path | None = None,
        username: str | None = None,
        password: str | None = None,
        ca: Path | None = None,
        cert: Path | None = None,
        key: Path | None = None,
        plaintext: bool = False,
    ) -> Self:
        """What is given by name wins over the URL's login, and that over the folder's files."""
        url = url.strip()
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            scheme = _OTHER_SPELLINGS.get(parts.scheme, parts.scheme)
            port = DEFAULT_PORTS[scheme] if parts.port is None else parts.port
            host = (parts.hostname or "").encode("idna").decode()
            # A raw / ? or # in a password would turn the login into the host, and into the logs.
            split_login = "@" in url and "@" not in parts.netloc
            if not host or " " in host or not port or split_login:
                raise ValueError
        except (KeyError, ValueError):
            raise AccessError(
                "the broker's URL must look like mqtts://HOST:PORT, with mqtt, mqtts, ws or wss; "
                "percent-encode any @ / ? or # in a password or a query"
            ) from None
        files = _credential_files(credentials)
        access = cls(
            scheme,
            host,
            port,
            parts.path + (f"?{parts.query}" if parts.query else ""),
            username or unquote(parts.username or "") or _first_line(files.get(USERNAME)),
            password or unquote(parts.password or "") or _first_line(files.get(PASSWORD)),
            ca or files.get(CA),
            cert or files.get(CERT),
            key or (None if cert else files.get(KEY)),
        )
        if not access.tls and not is_loopback(host) and not plaintext:
            raise AccessError(
                f"{access.url} would send children's results over the network unencrypted; "
                "use mqtts:// or wss://, or set broker_plaintext = true inside a VPN"
            )
        if not access.tls and (ca or cert):
            raise AccessError(f"a certificate is set, but {access.url} has no TLS; use mqtts://")
        if access.tls:
            access.tls_context()
        return access

    @property
    def tls(self) -> bool:
        return self.scheme in ("mqtts", "wss")

    @property
    def url(self) -> str:
        """Without the login, so safe to show."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}{self.path.partition('?')[0]}"

    def tls_context(self) -> ssl.SSLContext:
        """Reads the files anew, so that a renewed certificate is used at the next connection."""
        try:
            context = ssl.create_default_context(cafile=self.ca)
        except OSError as error:
            raise AccessError(f"{self.ca}: not a readable CA certificate ({error})") from error
        if self.cert:
            try:
                # With no password given, OpenSSL would wait for one on the terminal.
                context.load_cert_chain(self.cert, self.key, password="")
            except OSError as error:
                raise AccessError(
                    f"{self.cert}: not a readable certificate with its unencrypted key ({error})"
                ) from error
        return context

    def as_settings(self) -> dict[str, str]:
        """The agent's settings that give this access."""
        names = ("username", "password", "ca", "cert", "key")
        given = {f"broker_{name}": getattr(self, name) for name in names}
        return {"broker": self.url} | {name: str(value) for name, value in given.items() if value}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _credential_files(folder: Path | None) -> dict[str, Path]:
    names = (USERNAME, PASSWORD, CA, CERT, KEY)
    if folder is None:
        if not (handed := os.environ.get("CREDENTIALS_DIRECTORY")):
            return {}
        paths = {name: Path(handed, SYSTEMD_PREFIX + name) for name in names}
        return {name: path for name, path in paths.items() if path.is_file()}
    try:
        found = {path.name: path for path in folder.iterdir() if path.name in names}
    except OSError as error:
        raise AccessError(f"{folder}: {error.strerror}") from error
    if not found:
        raise AccessError(f"{folder}: holds none of the credentials {', '.join(names)}")
    return found


def _first_line(path: Path | None) -> str | None:
    try:
        return path.read_text("utf-8-sig").partition("\n")[0] if path else None
    except (OSError, UnicodeError) as error:
        raise AccessError(f"{path}: not a readable UTF-8 text file") from error
