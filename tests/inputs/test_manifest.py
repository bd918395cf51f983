import csv
import gzip
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.errors import InputError
from edge_agent.manifest import read_manifest
from edge_agent.textfiles import read_table

CLEAN = "path,speaker,label,age\nzoë/a.wav,Zoë,typical,6.5\nb.wav,b,affected,\n"


def read(folder, text, encoding="utf-8"):
    (folder / "m.csv").write_bytes(text.encode(encoding))
    return read_manifest(folder / "m.csv")


def facts(rows):
    return [(row.file, row.speaker, row.label, row.age) for row in rows]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", ";").replace("6.5", "6,5"), "utf-8"),
        (CLEAN.replace(",", " , "), "utf-8"),
        (CLEAN.replace("\n", ",,\n,,,,,\n"), "utf-8"),
        (CLEAN.replace("/", "\\"), "utf-8"),
        (CLEAN.replace("path,speaker", "Path,SPEAKER").replace("typical", "Typical"), "utf-8"),
        (CLEAN.replace("typical", "typical."), "utf-8"),
        (CLEAN.replace("affected,", "affected,N/A"), "utf-8"),
        (unicodedata.normalize("NFD", CLEAN), "utf-8"),
        ("Spring screening\n\n" + CLEAN, "utf-8"),
    ],
)
def test_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "zoë").mkdir()
    (tmp_path / "zoë/a.wav").touch()
    assert facts(read(tmp_path, text, encoding)) == [
        (tmp_path / "zoë/a.wav", "Zoë", "typical", 6.5),
        (tmp_path / "b.wav", "b", "affected", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,speaker\na,b", "no header row with the columns path and speaker"),
        ("path,speaker\n", "no rows"),
        ("path,speaker,age,age\na,b,1,2", "'age' appears twice"),
        ("path,speaker\na,\n", "line 2: the speaker is empty"),
        ("path,speaker,age\na,b,six", "line 2: age is 'six'"),
        ("path,speaker,age\na,b,2019", "give years"),
        ("path,speaker,age\na,b,6,5", "line 2: more cells"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_phones_win_over_text_and_an_unknown_word_is_named(tmp_path):
    text = "path,speaker,text,phones,scores\na,b,zzq dog,k ae1 t|D AO G,2 - 0.5|2 2 2\nc,d,a zzq,,"
    given_phones, unknown = read(tmp_path, text)
    assert [w[0].phones for w in given_phones.prompt({}).words] == [
        ("K", "AE", "T"),
        ("D", "AO", "G"),
    ]
    assert given_phones.scores() == (2, None, 0.5, 2, 2, 2)
    with pytest.raises(InputError, match="line 3: 'zzq' is in neither"):
        unknown.prompt({})


@given(
    st.lists(st.text("aé ,;\t\"'\n", min_size=1).map(lambda text: f"x{text}y"), min_size=2),
    st.sampled_from(",;\t"),
)
def test_any_cells_survive(tmp_path_factory, cells, delimiter):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("a", "b"), *((c, c) for c in cells)])
    assert [row.text("b") for row in read_table(path, ["a", "b"])] == cells


def test_a_damaged_gzip_is_bad_input(tmp_path):
    path = tmp_path / "manifest.csv.gz"
    path.write_bytes(gzip.compress(b"path,speaker\n")[:10] + b"\xff" * 20)
    with pytest.raises(InputError, match="decompressing"):
        read_manifest(path)
