import pytest

from tests.support.messages import Tap
from tests.support.mosquitto import Mosquitto


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as running:
        yield running


@pytest.fixture
def tap(broker):
    with Tap(broker.access) as connected:
        yield connected


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"
