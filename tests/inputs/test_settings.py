import pytest

from edge_agent.errors import InputError
from edge_agent.settings import load_settings


def test_the_file_then_variables_then_flags(tmp_path, monkeypatch):
    (tmp_path / "c.toml").write_text('site = "file"\ndevice = "file"\nmicrophone = "file"')
    monkeypatch.setenv("SPEECHSCREEN_DEVICE", "variable")
    monkeypatch.setenv("SPEECHSCREEN_MICROPHONE", "variable")
    monkeypatch.setenv("SPEECHSCREEN_MODEL", "a, b")
    settings = load_settings(tmp_path / "c.toml", microphone="flag", device=None, model=())
    assert (settings.site, settings.device, settings.microphone) == ("file", "variable", "flag")
    assert settings.model == ("a", "b")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('brocker = "x"', "unknown key 'brocker'; did you mean 'broker'"),
        ('site = "a/#"', "site: "),
        ("silence_timeout_s = 0", "silence_timeout_s: .*greater"),
        ("site = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, line, cause):
    (tmp_path / "c.toml").write_text(line)
    with pytest.raises(InputError, match=cause):
        load_settings(tmp_path / "c.toml")


def test_a_misspelt_variable_names_the_right_one(monkeypatch):
    monkeypatch.setenv("SPEECHSCREEN_STATEDIR", "x")
    with pytest.raises(InputError, match="did you mean SPEECHSCREEN_STATE_DIR"):
        load_settings()
