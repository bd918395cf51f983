import json

import numpy as np
import pytest
import scipy.signal
import soundfile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.cli.landmarks import landmarks
from edge_agent.errors import InputError
from edge_agent.features import Unusable
from edge_agent.features.landmarks import MARK_TYPES, Landmark
from edge_agent.features.landmarks.detector import find_landmarks, syllabic_clusters
from edge_agent.features.sets import feature_set
from tests.support.voices import clips, hiss, silence, vowel

VOWEL = vowel(0.2, 250)
# A nasal: the voice goes on, and all but the lowest band drops.
MURMUR = scipy.signal.sosfilt(scipy.signal.butter(3, 500, fs=16000, output="sos"), VOWEL)[:1920]


def spoken(*sounds, quiet=0.2):
    clip = np.concatenate([silence(quiet), *sounds, silence(quiet)])
    return (clip + np.random.default_rng(1).normal(0, 2e-4, len(clip))).astype(np.float32)


def times(marks, kind):
    return [mark.time for mark in marks if mark.type == kind]


def near(*expected):
    return pytest.approx(list(expected), abs=0.02)


def made_up(text):
    """Marks from text such as "+g@100=80": the type, the millisecond and the strength."""
    parts = (word.replace("=", "@").split("@") for word in text.split())
    return [Landmark(int(ms) / 1000, kind, float(*rest or [50])) for kind, ms, *rest in parts]


@pytest.mark.parametrize("bands", ["child", "adult"])
class TestMarks:
    @pytest.mark.parametrize("f0_hz", [90, 250, 450])
    def test_a_vowel_is_voiced_from_end_to_end(self, bands, f0_hz):
        marks = find_landmarks(spoken(vowel(0.3, f0_hz)), bands)
        assert times(marks, "+g") == near(0.2)
        assert times(marks, "-g") == near(0.5)
        assert all(mark.strength > 70 for mark in marks if mark.type[1] == "g")

    def test_a_burst_before_the_vowel(self, bands):
        marks = find_landmarks(spoken(hiss(0.06), VOWEL), bands)
        assert marks[0].type == "+b"
        assert times(marks, "+b")[:1] == near(0.2)
        assert times(marks, "+g") == near(0.26)

    def test_a_fricative_alone_is_never_voiced(self, bands):
        marks = find_landmarks(spoken(hiss(0.2)), bands)
        assert [mark.type for mark in marks] == ["+b", "-b"]
        assert [mark.time for mark in marks] == near(0.2, 0.4)

    def test_a_nasal_between_vowels_makes_two_syllables(self, bands):
        marks = find_landmarks(spoken(VOWEL, MURMUR, VOWEL), bands)
        assert times(marks, "+g") == near(0.2)
        assert times(marks, "-s") == near(0.4)
        assert times(marks, "+s") == near(0.52)
        assert len(syllabic_clusters(marks)) == 2

    @pytest.mark.parametrize(("letter", "voice"), [("f", 0), ("v", 1)])
    def test_frication_between_vowels(self, bands, letter, voice):
        fricative = hiss(0.12, low_hz=5000) + voice * MURMUR
        marks = find_landmarks(spoken(VOWEL, fricative, VOWEL), bands)
        assert times(marks, "+" + letter) == near(0.4)
        assert times(marks, "-" + letter) == near(0.52)


def test_a_louder_burst_is_stronger():
    weak, strong = (find_landmarks(spoken(hiss(0.1, rms=rms)))[0] for rms in (0.001, 0.01))
    assert 0 < weak.strength < strong.strength - 30


@pytest.mark.parametrize(
    "clip",
    [silence(0), silence(1), silence(1) + 0.5, spoken(silence(5)), np.pad(hiss(2, 100), 8000)],
    ids=["empty", "zeros", "offset", "room", "room between digital silence"],
)
def test_silence_has_no_marks(clip):
    assert find_landmarks(clip) == []


def test_a_tightly_trimmed_vowel_keeps_both_edges():
    marks = find_landmarks(VOWEL)
    assert times(marks, "+g") == near(0)
    assert times(marks, "-g") == near(0.2)


def test_a_file_that_starts_in_room_noise_starts_with_no_burst():
    marks = find_landmarks(spoken(hiss(0.4, 100, rms=0.001), VOWEL, silence(0.3), quiet=0))
    assert marks[0].time == pytest.approx(0.4, abs=0.02)


def test_a_tightly_trimmed_word_keeps_its_first_burst():
    assert times(find_landmarks(np.append(hiss(0.06), spoken(VOWEL)[3200:])), "+b")[:1] == near(0)


def test_a_loud_bang_does_not_hide_the_voice():
    marks = find_landmarks(spoken(hiss(0.1, 50, rms=0.3), silence(0.3), VOWEL / 50))
    assert times(marks, "+g") == near(0.6)


def test_level_and_offset_do_not_matter():
    clip = spoken(hiss(0.06), VOWEL, MURMUR, VOWEL)
    assert find_landmarks(clip / 64 + np.float32(0.001)) == find_landmarks(clip)


@given(clips(), st.sampled_from(["child", "adult"]))
def test_marks_obey_the_grammar(clip, bands):
    marks = find_landmarks(clip, bands)
    order = [(mark.time, MARK_TYPES.index(mark.type)) for mark in marks]
    assert order == sorted(set(order))
    onset = None
    for mark in marks:
        assert 0 <= mark.strength <= 100
        assert 0 <= mark.time <= len(clip) / 16000 + 0.001
        assert (onset is not None) == (mark.type == "-g" or mark.type[1] in "sv")
        if mark.type == "-g":
            assert mark.time - onset > 0.0295
        onset = {"+g": mark.time, "-g": None}.get(mark.type, onset)
    assert onset is None
    clustered = [mark for cluster in syllabic_clusters(marks) for mark in cluster.marks]
    assert clustered == [mark for mark in marks if mark in clustered or mark.type[1] in "gsv"]


@pytest.mark.parametrize(
    ("marks", "clusters"),
    [
        ("+b@0 -b@50", []),
        ("+b@0 +b@500 +g@560 -g@700 -b@800 +b@1200", ["+b+g-g-b"]),
        ("+g@0 -g@100 -b@100 +b@120 +g@200 -g@300", ["+g-g-b", "+b+g-g"]),
        ("+g@0 -s@100 +s@150 -s@250 -g@300", ["+g", "-s+s-s-g"]),
        ("+g@0 -s@25 +s@150 -g@300", ["+g-s+s-g"]),
        ("+g@0 +s@100 -s@200 -g@300", ["+g+s-s-g"]),
    ],
)
def test_syllabic_clusters(marks, clusters):
    found = syllabic_clusters(made_up(marks))
    assert ["".join(mark.type for mark in cluster.marks) for cluster in found] == clusters


class TestFeatures:
    MARKS = made_up(
        "+b@100=20 +g@150=90 -g@300=70 -b@300=40 +b@500=60 +g@520=80 -s@600=10 -g@900=50"
    )

    def row(self, name):
        features = feature_set({"set": name})
        return dict(zip(features.names, features.from_marks(self.MARKS), strict=True))

    def test_the_raw_21(self):
        row = self.row("landmark-raw")
        assert len(row) == 21
        assert {name: value for name, value in row.items() if value} == {
            **{"count +g": 2, "count -g": 2, "count +b": 2, "count -b": 1, "count -s": 1},
            **{"strength +g": 85, "strength -g": 60, "strength +b": 40, "strength -b": 40},
            **{"strength -s": 10, "count clusters": 2},
        }

    def test_table_2(self):
        expected = {
            "count +b+g": 2,
            "count +g-g-b": 1,
            "strength +b+g": (55 + 70) / 2,
            "strength +g-g-b": 200 / 3,
            "strength +g+s": 0,
            "strength change": (70 + 20 + 30 + 20 + 20 + 70 + 40) / 7,
            "strength bigram": (2 * 420 - 20 - 50) / 14,
            "strength trigram": (180 + 200 + 170 + 180 + 150 + 140) / 18,
            "duration bigram": 0.8 / 7,
            "duration trigram": (0.2 + 0.15 + 0.2 + 0.22 + 0.1 + 0.38) / 6,
            "duration g pair": (0.15 + 0.38) / 2,
            "duration b pair": 0.2,
            "duration s pair": 0,
            "rate unigram": 8 / 0.8,
            "rate bigram": 7 / 0.8,
            "rate trigram": 6 / 0.8,
            "rate clusters": 2 / 0.8,
            "ratio -b/+b": 0.5,
            "ratio +b+g/-s": 2,
            "ratio +g-g-b/+g": 0.5,
            "ratio +g/+v": 0,
        }
        row = self.row("landmark")
        assert {name: row[name] for name in expected} == pytest.approx(expected)

    @pytest.mark.parametrize("ratios_to", ["all", "+g"])
    def test_the_papers_ten_features_are_there(self, ratios_to):
        ratios = ["-g-b", "-s+s-s", "+b+g+s", "-b+g", "-s-g+b", "-g+b-b", "+b+g-v"]
        ten = {"count +b-b+b", "strength +g-g-b", "strength -f", *(f"ratio {r}/+g" for r in ratios)}
        assert ten < set(feature_set({"set": "landmark", "ratios_to": ratios_to}).names)

    @pytest.mark.parametrize("name", ["landmark", "landmark-raw"])
    def test_a_word_with_no_voice_is_rejected(self, name):
        with pytest.raises(Unusable, match="no voiced speech"):
            feature_set({"set": name}).extract(spoken(hiss(0.3)))


class TestCommand:
    @pytest.fixture
    def word(self, tmp_path):
        path = tmp_path / "$word_{.wav"
        soundfile.write(path, spoken(hiss(0.06), VOWEL, MURMUR, VOWEL), 16000)
        return path

    def run(self, *arguments):
        result = CliRunner().invoke(landmarks, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0
        return result.stdout

    def test_json_lines_and_the_table_agree(self, word):
        lines = [json.loads(line) for line in self.run(word, "--json").splitlines()]
        assert list(lines[0]) == ["time", "type", "strength"]
        *table, summary = self.run(word).splitlines()[1:]
        assert [row.split()[:2] for row in table] == [
            [f"{x['time']:.3f}", x["type"]] for x in lines
        ]
        assert summary == f"Landmarks: {len(lines)}. Syllabic clusters: 2."
        assert self.run(word, "--adult", "--json") != self.run(word, "--json")

    def test_praat_reads_every_mark_even_simultaneous_ones(self, word):
        praat = pytest.importorskip("parselmouth").praat
        path = word.with_suffix(".TextGrid")
        lines = [json.loads(x) for x in self.run(word, "--json", "--textgrid", path).splitlines()]
        assert len({line["time"] for line in lines}) < len(lines)
        grid = praat.call("Read from file", str(path))[0]
        assert praat.call(grid, "Get number of points", 1) == len(lines)
        for n, line in enumerate(lines, 1):
            assert praat.call(grid, "Get label of point", 1, n) == line["type"]
            time = praat.call(grid, "Get time of point", 1, n)
            assert time == pytest.approx(line["time"], abs=1e-4)
        assert praat.call(grid, "Get label of interval", 3, 3).startswith("-s+s")

    def test_somebodys_own_textgrid_is_kept(self, word):
        path = word.with_suffix(".TextGrid")
        self.run(word, "--textgrid", path)
        self.run(word, "--textgrid", path)
        path.write_text("hours of work")
        with pytest.raises(InputError, match="different TextGrid exists"):
            self.run(word, "--textgrid", path)
        assert path.read_text() == "hours of work"

    def test_the_plot_labels_the_marks(self, word):
        self.run(word, "--plot", word.with_suffix(".svg"))
        assert "<!-- +s -->" in word.with_suffix(".svg").read_text()

    @pytest.mark.parametrize(
        ("option", "name", "cause"),
        [
            ("--plot", "a.wav", "must end in"),
            ("--textgrid", "a.wav", "must end in"),
            ("--textgrid", "absent/a.TextGrid", "No such file"),
        ],
    )
    def test_a_bad_destination_is_named(self, word, option, name, cause):
        with pytest.raises(InputError, match=cause):
            self.run(word, option, word.parent / name)
