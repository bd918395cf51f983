import shutil
from contextlib import closing

import pytest

from dashboard.fleet.link import Link
from dashboard.storage import children
from dashboard.storage.database import Database
from dashboard.web.app import create_app
from dashboard.web.context import Parts
from edge_agent.mqtt.schemas.access import BrokerAccess
from tests.support.postgres import postgres
from tests.support.school import SITE, Records, Visitor


@pytest.fixture(scope="session")
def new_postgres_database():
    with postgres() as new_database:
        yield new_database


@pytest.fixture(scope="session")
def empty_state(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    Database(folder).close()
    return folder


@pytest.fixture
def on_sqlite(tmp_path, empty_state):
    with closing(Database(shutil.copytree(empty_state, tmp_path / "state"))) as database:
        yield Records(database)


@pytest.fixture
def on_postgres(tmp_path, new_postgres_database):
    with closing(Database(tmp_path / "pg-state", new_postgres_database())) as database:
        yield Records(database)


@pytest.fixture(params=["sqlite", "postgres"])
def records(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture
def app(records):
    """The pages alone: this link is never started."""
    with records.database.write() as session:
        children.ensure_site(session, SITE)
    link = Link(records.database, BrokerAccess("mqtt", "127.0.0.1", 0))
    return create_app(Parts(records.database, link, SITE), b"k" * 32, hosts=["localhost"])


@pytest.fixture
def slp(app, records):
    return Visitor(app).sign_in(records.database)
