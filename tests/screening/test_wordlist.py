from collections import Counter

import pytest

from edge_agent.errors import InputError
from edge_agent.screening.phones import CONSONANTS
from edge_agent.screening.wordlist import load_word_list


def load(tmp_path, text, encoding="utf-8", name="ours.toml"):
    (tmp_path / name).write_text(text, encoding=encoding)
    return load_word_list(tmp_path / name)


def test_the_shipped_list_tries_each_commonly_missed_sound_three_times():
    items = load_word_list().items
    assert [item.practice for item in items[:3]] == [True, True, False]
    assert all(item.picture and item.hint for item in items)
    assert not any(item.prompt.text in item.hint.lower() for item in items)
    counts = Counter(p for item in items[2:] for p in item.prompt.words[0][0].phones)
    assert set("K G F V S Z SH CH JH L R TH".split()) <= set(counts)  # noqa: SIM905
    assert min(counts[phone] for phone in CONSONANTS & set(counts)) >= 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_sites_own_list(tmp_path, encoding):
    (tmp_path / "café.png").touch()
    text = """
        [[items]]
        word = "Café"
        picture = "café.png"
        synonyms = { shop = "sh aa1 p" }
        [[items]]
        sentence = "It’s a dog!"
        [[items]]
        vowel = "ah"
        practice = true
    """
    held, cafe, sentence = load(tmp_path, text, encoding).items
    assert [item.prompt.task for item in (held, cafe, sentence)] == ["vowel", "words", "sentences"]
    assert cafe.prompt.words[0][-1].phones == ("SH", "AA", "P")
    assert cafe.picture == tmp_path / "café.png"
    assert len(sentence.prompt.words) == 3


def test_plain_words_typed_or_one_to_a_line(tmp_path):
    typed = load_word_list("cat, dog")
    assert [item.prompt.text for item in typed.items] == ["cat", "dog"]
    assert load(tmp_path, "cat\r\n\r\n dog \r\n", name="ours.txt").items == typed.items


def test_an_edit_changes_the_version(tmp_path):
    versions = {
        load(tmp_path, f'version = 1\n[[items]]\nword = "{word}"').version
        for word in ("cat", "dog")
    }
    assert len(versions) == 2


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ('wrod = "cat"', "item 1: unknown key 'wrod'; did you mean 'word'"),
        ('word = "zzyzxq"', "item 1: 'zzyzxq' is in neither"),
        ('word = "cat"\nphones = "K A T"', "'A' is not an ARPAbet phone"),
        ('word = "cat"\nphones = "K T"', "no vowel"),
        ('word = "cat"\npicture = "cat.png"', "no picture"),
        ('word = "cat"\nvowel = "ah"', "exactly one"),
        ('word = "cat"\npractice = true', "every item is for practice"),
        ("word = cat", "not valid TOML.*line 2"),
        ('word = "cat"\n[[items]]\n' * 200, "at most 100"),
    ],
)
def test_a_mistake_is_named(tmp_path, item, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, f"[[items]]\n{item}")


def test_the_shipped_lists_name_may_be_in_any_case():
    assert load_word_list("en-US") == load_word_list()
