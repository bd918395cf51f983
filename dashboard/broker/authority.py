"""The site's certificate authority."""

import ipaddress
import os
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

CA_DAYS = 20 * 365
CERTIFICATE_DAYS = 825
# A board with no clock battery wakes on the date of its last shutdown, or of its system image.
BACKDATED = timedelta(days=2 * 365)
MAX_NAME_LENGTH = 64
"""X.509's limit on a common name."""

_PEM = serialization.Encoding.PEM


class Issued(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    def write(self, certificate: Path, key: Path) -> None:
        form, plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        write_file(key, self.key.private_bytes(_PEM, form, plain))
        write_file(certificate, self.certificate.public_bytes(_PEM), mode=0o644)


def write_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Atomic, and never readable by others on the way."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
        os.fchmod(file.fileno(), mode)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


class Authority:
    """Made on first use, in `folder`. Files that it cannot use raise `ValueError` or `OSError`."""

    def __init__(self, folder: Path) -> None:
        self.certificate_file = folder / "ca.pem"
        key_file = folder / "ca.key"
        if not self.certificate_file.exists():
            _new_root().write(self.certificate_file, key_file)
        key = serialization.load_pem_private_key(key_file.read_bytes(), None)
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise ValueError("not an elliptic-curve key")
        self._root = Issued(x509.load_pem_x509_certificate(self.certificate_file.read_bytes()), key)

    def issue_client(self, username: str, days: int = CERTIFICATE_DAYS) -> Issued:
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        return self._issue(username, days, [usage])

    def issue_server(
        self, hosts: Iterable[str], days: int = CERTIFICATE_DAYS, backdated: timedelta = BACKDATED
    ) -> Issued:
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        names = x509.SubjectAlternativeName([_general_name(host) for host in hosts])
        return self._issue("speechscreen server", days, [usage, names], backdated)

    def revocation_list(self, serials: Iterable[int]) -> bytes:
        now, root = datetime.now(UTC), self._root.certificate
        revoked = [x509.RevokedCertificateBuilder(serial, now).build() for serial in serials]
        builder = x509.CertificateRevocationListBuilder(
            root.subject, now - BACKDATED, root.not_valid_after_utc, [], revoked
        )
        return builder.sign(self._root.key, hashes.SHA256()).public_bytes(_PEM)

    def _issue(
        self,
        name: str,
        days: int,
        extensions: list[x509.ExtensionType],
        backdated: timedelta = BACKDATED,
    ) -> Issued:
        key, root = ec.generate_private_key(ec.SECP256R1()), self._root
        builder = _draft(name, key, days, backdated, is_ca=False).issuer_name(
            root.certificate.subject
        )
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(root.key.public_key())
        for extension in [issuer, *extensions]:
            builder = builder.add_extension(extension, critical=False)
        return Issued(builder.sign(root.key, hashes.SHA256()), key)


def _new_root() -> Issued:
    key, name = ec.generate_private_key(ec.SECP256R1()), f"speechscreen CA {os.urandom(4).hex()}"
    builder = _draft(name, key, CA_DAYS, BACKDATED, is_ca=True).issuer_name(_subject(name))
    return Issued(builder.sign(key, hashes.SHA256()), key)


def _draft(
    name: str, key: ec.EllipticCurvePrivateKey, days: int, backdated: timedelta, is_ca: bool
) -> x509.CertificateBuilder:
    """With the extensions that Python 3.13's strict verification demands."""
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(_subject(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - backdated)
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(is_ca, 0 if is_ca else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
