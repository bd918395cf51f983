"""The files that make Mosquitto keep the same rules as the embedded broker."""

import shutil
from contextlib import suppress
from pathlib import Path

from dashboard.broker.authority import write_file
from dashboard.broker.guarded import MAX_PACKET_BYTES
from dashboard.broker.registry import Registry
from edge_agent.mqtt.schemas.access import is_loopback

_CONFIG = """\
# Written by `speechscreen enrol`, which overwrites any edit. Link it into mosquitto's conf.d.
listener {port}{bind}
cafile {folder}/ca.pem
crlfile {folder}/crl.pem
certfile {folder}/server.pem
keyfile {folder}/server.key
require_certificate true
use_identity_as_username true
allow_anonymous false
acl_file {folder}/mosquitto.acl
max_packet_size {max_packet_bytes}
set_tcp_nodelay true
"""


def export(registry: Registry, folder: Path, host: str, port: int) -> Path:
    """Copy all that Mosquitto needs, which leaves out the CA's key. Return its configuration."""
    cert, key = registry.server_certificate([host])
    if not folder.exists():
        folder.mkdir(parents=True)
        folder.chmod(0o755)  # whatever the umask: Mosquitto reads as its own user
    for public in (registry.ca_file, registry.crl_file, registry.acl_file, cert):
        write_file(folder / public.name, public.read_bytes(), mode=0o644)
    write_file(folder / key.name, key.read_bytes())
    with suppress(LookupError, PermissionError):  # Mosquitto reads it after it drops root
        shutil.chown(folder / key.name, "mosquitto")
    text = _CONFIG.format(
        port=port,
        bind=f" {host}" if is_loopback(host) else "",
        folder=folder.resolve(),
        max_packet_bytes=MAX_PACKET_BYTES,
    )
    write_file(config := folder / "speechscreen.conf", text.encode(), mode=0o644)
    return config
