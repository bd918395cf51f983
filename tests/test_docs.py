import doctest
import re
from pathlib import Path

import pytest

from edge_agent.screening.wordlist import load_word_list
from edge_agent.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "models/README.md"]


def test_the_api_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, tried = doctest.testfile(str(ROOT / "docs/api.md"), module_relative=False)
    assert (failed, tried > 10) == (0, True)


def test_every_setting_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    table = page.partition("## Settings")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", table, re.M)
    assert set(re.findall(r"`(\w+)`", " ".join(cells))) == set(Settings.model_fields)


def test_the_example_word_list_loads(tmp_path):
    page = (ROOT / "docs/configuration.md").read_text().partition("## Word lists")[2]
    (tmp_path / "list.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.S)[1])
    tasks = {item.prompt.task for item in load_word_list(tmp_path / "list.toml").items}
    assert tasks == {"words", "sentences", "vowel"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
