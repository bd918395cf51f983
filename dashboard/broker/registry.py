"""The enrolled clients of a site, and the broker's files that follow from them."""

import fcntl
import hashlib
import os
import secrets
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
from cryptography import x509
from pydantic import AwareDatetime, BaseModel, ValidationError

from dashboard.broker.acl import Client, mosquitto_acl
from dashboard.broker.authority import CERTIFICATE_DAYS, Authority, write_file
from edge_agent.mqtt.schemas import access

FORMAT_VERSION = 1
RENEW_SERVER_WITHIN = timedelta(days=400)


class Credential(BaseModel):
    serial: str
    password_sha256: str
    """A plain hash is enough: the password is 192 random bits."""
    expires: AwareDatetime


class Enrolment(BaseModel):
    client: Client
    credentials: list[Credential] = []
    """A renewal adds one, so that the kiosk works until the new files reach it."""


class Records(BaseModel):
    format_version: int = FORMAT_VERSION
    clients: dict[str, Enrolment] = {}
    revoked_serials: list[str] = []
    hosts: list[str] = []
    """The names in the server's certificate."""


def new_password() -> str:
    return secrets.token_urlsafe(24)


def password_hash(password: str) -> str:
    return hashlib.sha256(password.encode()).hexdigest()


def hand_over(folder: Path, uid: int, gid: int) -> None:
    for path in [folder, *folder.iterdir()]:
        os.chown(path, uid, gid, follow_symlinks=False)


class Registry:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.ca_file = self.folder / "ca.pem"
        self.server_cert, self.server_key = self.folder / "server.pem", self.folder / "server.key"
        self.acl_file, self.crl_file = self.folder / "mosquitto.acl", self.folder / "crl.pem"
        self._path = self.folder / "clients.json"

    def owner(self) -> tuple[int, int]:
        """The dashboard's user and group."""
        state_dir = self.folder.parent.stat()
        return state_dir.st_uid, state_dir.st_gid

    def read(self) -> Records:
        try:
            records = Records.model_validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return Records()
        except (NotADirectoryError, PermissionError) as error:
            raise click.UsageError(f"{self.folder}: {error.strerror}") from error
        except ValidationError as error:
            raise click.UsageError(f"{self._path} is damaged; restore it from a backup") from error
        if records.format_version > FORMAT_VERSION:
            raise click.UsageError(f"{self._path} is from a newer speechscreen; upgrade")
        return records

    def enrol(self, client: Client, out: Path, days: int = CERTIFICATE_DAYS) -> Credential:
        """Issue or renew, and write a credentials folder."""
        with self._changing() as (records, authority):
            issued, password = authority.issue_client(client.username, days), new_password()
            out.mkdir(mode=0o700, parents=True, exist_ok=True)
            issued.write(out / access.CERT, out / access.KEY)
            write_file(out / access.CA, self.ca_file.read_bytes(), mode=0o644)
            write_file(out / access.USERNAME, client.username.encode())
            write_file(out / access.PASSWORD, password.encode())
            credential = Credential(
                serial=f"{issued.certificate.serial_number:x}",
                password_sha256=password_hash(password),
                expires=issued.certificate.not_valid_after_utc,
            )
            enrolment = records.clients.setdefault(client.username, Enrolment(client=client))
            enrolment.credentials.append(credential)
        return credential

    def revoke(self, client: Client) -> bool:
        """End every credential that this client was ever given."""
        with self._changing() as (records, _):
            enrolment = records.clients.pop(client.username, None)
            if enrolment:
                records.revoked_serials += [old.serial for old in enrolment.credentials]
        return enrolment is not None

    def server_certificate(self, hosts: Iterable[str] = ()) -> tuple[Path, Path]:
        """The certificate and key, issued anew for a new name or well before they expire."""
        with self._changing() as (records, authority):
            own = socket.gethostname()
            names = {*records.hosts, *hosts, own, f"{own}.local", "localhost", "127.0.0.1"}
            if sorted(names) != records.hosts or self._server_is_due():
                records.hosts = sorted(names)
                authority.issue_server(records.hosts).write(self.server_cert, self.server_key)
        return self.server_cert, self.server_key

    def page_certificate(self, hosts: Iterable[str] = ()) -> tuple[Path, Path]:
        """A new one for the same names, for browsers: Apple's refuse a span of over 825 days."""
        self.server_certificate(hosts)
        files = self.folder / "pages.pem", self.folder / "pages.key"
        with self._changing() as (records, authority):
            authority.issue_server(records.hosts, 800, timedelta(days=1)).write(*files)
        return files

    def _server_is_due(self) -> bool:
        if not self.server_cert.exists():
            return True
        expires = x509.load_pem_x509_certificate(self.server_cert.read_bytes()).not_valid_after_utc
        return expires - datetime.now(UTC) < RENEW_SERVER_WITHIN

    def _authority(self) -> Authority:
        """A lost CA is never replaced unasked: no enrolled kiosk would trust the new one."""
        with suppress(ValueError, FileNotFoundError):
            if self.ca_file.exists() or not self._path.exists():
                return Authority(self.folder)
        raise click.UsageError(
            f"the site's CA in {self.folder} is missing or damaged; restore that folder from a "
            "backup, or delete it and enrol every kiosk again"
        )

    @contextmanager
    def _changing(self) -> Iterator[tuple[Records, Authority]]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.folder / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            records, authority = self.read(), self._authority()
            yield records, authority
            write_file(self._path, records.model_dump_json(indent=1).encode())
            acl = mosquitto_acl(enrolment.client for enrolment in records.clients.values())
            write_file(self.acl_file, acl.encode(), mode=0o644)
            revoked = authority.revocation_list(int(old, 16) for old in records.revoked_serials)
            write_file(self.crl_file, revoked, mode=0o644)
            if os.geteuid() == 0:  # under sudo, leave it all to the dashboard's own user
                hand_over(self.folder, *self.owner())
