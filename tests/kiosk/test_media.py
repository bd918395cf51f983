import pytest

from edge_agent.audio.files import read_audio
from edge_agent.errors import InputError
from edge_agent.kiosk.media import SHIPPED_CUES, cue_texts, find_cues, find_picture, read_media
from edge_agent.screening.wordlist import load_word_list
from tests.support import require_program, run_cli

OWN_LIST = """
[[items]]
word = "cat"
picture = "cat.PNG"
[[items]]
word = "snorf"
phones = "S N AO R F"
hint = "It's a big one!"
"""


@pytest.fixture
def own_list(tmp_path):
    (tmp_path / "cat.PNG").write_bytes(b"picture")
    (tmp_path / "own.toml").write_text(OWN_LIST)
    return tmp_path / "own.toml"


def test_the_shipped_list_has_all_its_pictures_and_just_its_cues():
    """After a change to a word or a hint, run `speechscreen cues`."""
    word_list = load_word_list()
    cues = find_cues(word_list)
    assert list(cues) == cue_texts(word_list)
    assert set(cues.values()) == set(SHIPPED_CUES.iterdir())
    for item in word_list.items:
        content, kind = read_media(find_picture(item))
        assert (b"<svg" in content, kind) == (True, "image/svg+xml")


def test_a_sites_recording_and_picture_win(own_list):
    (own_list.parent / "cues").mkdir()
    (own_list.parent / "cues/Cat.WAV").touch()
    word_list = load_word_list(own_list)
    assert find_cues(word_list)["cat"].name == "Cat.WAV"
    assert read_media(find_picture(word_list.items[0])) == (b"picture", "image/png")


def test_a_picture_that_is_no_emoji_is_named(own_list):
    own_list.write_text(OWN_LIST.replace("cat.PNG", "kitten"))
    with pytest.raises(InputError, match="'kitten', is neither"):
        find_picture(load_word_list(own_list).items[0])


def test_the_command_lists_and_makes_the_missing_cues(own_list):
    listed = run_cli("cues", "--words", own_list, "--list").stdout.splitlines()
    assert [line.rpartition("/")[2] for line in listed] == [
        "its-a-big-one.wav\tIt's a big one!",
        "snorf.wav\tsnorf",
    ]
    require_program("flite")
    run_cli("cues", "--words", own_list, "--voice", "flite:slt")
    cues = find_cues(load_word_list(own_list))
    assert list(cues) == cue_texts(load_word_list(own_list))
    assert 0.3 < len(read_audio(cues["snorf"]).samples) / 16_000 < 2
