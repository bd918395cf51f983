import json
import shutil

import pytest

from edge_agent.errors import InputError
from edge_agent.inference.bundle import CARD_FILE, sha256, shipped_bundles
from edge_agent.inference.scoring import load_scorer


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(shipped_bundles()["cepstral-en"], tmp_path / "bundle")


def edit(folder, **changes):
    info = json.loads((folder / "bundle.json").read_text())
    (folder / "bundle.json").write_text(json.dumps(info | changes))


@pytest.mark.parametrize("name", shipped_bundles())
def test_each_shipped_bundle_loads_and_says_that_it_is_not_validated(name):
    bundle = load_scorer(name).bundle
    assert bundle.info.name == name
    assert {path.name for path in bundle.folder.iterdir()} == {"bundle.json", *bundle.info.files}
    assert (bundle.folder / CARD_FILE).read_text().count("clinically validated") == 1
    assert sum(path.stat().st_size for path in bundle.folder.iterdir()) <= 12e6


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2, "threshold": "new"}, "format 2 is newer"),
        ({"threshold": 7}, "damaged bundle.*threshold"),
        ({"negative": "other"}, "not among the classes"),
        ({"recipe": "unheard-of"}, "unknown recipe"),
        ({"files": {"../outside": "0"}}, "damaged bundle.*files"),
        ({"files": {}}, "does not list"),
        ({"self_test": {"expected": [9], "tolerance": 0.1}}, "self-test"),
    ],
)
def test_a_wrong_description_is_refused(folder, changes, cause):
    edit(folder, **changes)
    with pytest.raises(InputError, match=cause):
        load_scorer(folder)


def test_damaged_files_are_refused(folder):
    model = next(folder.glob("*.onnx"))
    model.write_bytes(model.read_bytes()[:-100])
    with pytest.raises(InputError, match=f"{model.name} does not match"):
        load_scorer(folder)
    edit(folder, files={model.name: sha256(model)})
    with pytest.raises(InputError, match="cannot load"):
        load_scorer(folder)
    model.unlink()
    with pytest.raises(InputError, match=f"{model.name} is missing"):
        load_scorer(folder)
    (folder / "bundle.json").write_text("{")
    with pytest.raises(InputError, match="damaged bundle: cannot read"):
        load_scorer(folder)


def test_an_unknown_name_lists_the_shipped_bundles():
    with pytest.raises(InputError, match="shipped ones are articulation-en"):
        load_scorer("articulation")
