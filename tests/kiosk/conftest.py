import pytest

from tests.support.browser import browser, page  # noqa: F401
from tests.support.kiosk import Booth
from tests.support.pulse import microphone  # noqa: F401


@pytest.fixture
def booth(tmp_path):
    with Booth(tmp_path) as made:
        yield made
