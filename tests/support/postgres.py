"""A real, private PostgreSQL that listens only on a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from tests.support import require, wait_for


@contextmanager
def postgres():
    """Yields a function that makes an empty database and returns its URL."""
    require(find_spec("psycopg"), "psycopg")
    import psycopg

    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    programs = Path(require(found, "PostgreSQL")).resolve().parent
    # PostgreSQL refuses to run as root, and nobody else may enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        setup = ["-A", "trust", "-U", "tester", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs / "initdb", "data", *setup], check=True, **options)
        server = subprocess.Popen(
            [programs / "postgres", "-D", "data", "-k", folder, "-h", "", "-F"],
            stderr=subprocess.DEVNULL,
            **options,
        )

        def connect():
            assert server.poll() is None, "PostgreSQL stopped"
            try:
                return psycopg.connect(
                    host=folder, user="tester", dbname="postgres", autocommit=True
                )
            except psycopg.OperationalError:
                return None

        def new_database():
            name = f"test_{uuid.uuid4().hex}"
            with wait_for(connect) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"postgresql://tester@/{name}?host={folder}"

        try:
            yield new_database
        finally:
            server.send_signal(2)  # a fast shutdown, which does not wait for clients
            server.wait()
