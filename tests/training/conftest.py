import pytest

from tests.support.corpus import write_corpus, write_csv


@pytest.fixture(scope="session")
def corpus_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("corpus")


@pytest.fixture(scope="session")
def _corpus_rows(corpus_folder):
    return write_corpus(corpus_folder)


@pytest.fixture
def rows(_corpus_rows):
    """The synthetic corpus's manifest rows, for a test to alter."""
    return [dict(row) for row in _corpus_rows]


@pytest.fixture
def manifest(rows, tmp_path):
    return write_csv(tmp_path / "manifest.csv", rows)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("features")
