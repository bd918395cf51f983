"""The shipped bundle, on the demo's synthetic children, whose voices it was not trained on."""

import dataclasses

import numpy as np
import onnx
import pytest
import soxr

from demo.children import CHILDREN
from edge_agent.audio.files import read_audio
from edge_agent.audio.quality import prepare
from edge_agent.errors import InputError
from edge_agent.inference.articulation.scorer import ACOUSTIC_FILE, ArticulationScorer
from edge_agent.inference.scoring import Score, load_scorer
from edge_agent.kiosk.media import find_cues
from edge_agent.screening.gate import gate_failures
from edge_agent.screening.lexicon import prompt_from_text
from edge_agent.screening.panel import Panel
from edge_agent.screening.phones import VOWELS, parse_phones
from edge_agent.screening.prompts import Prompt
from edge_agent.screening.wordlist import load_word_list
from tests.support.voices import hiss, silence

PROMPTS = {item.prompt.text: item.prompt for item in load_word_list().items}
ROBIN, WREN = (dict(zip(PROMPTS, child.answers(), strict=True)) for child in CHILDREN)


@pytest.fixture(scope="module")
def scorer():
    return load_scorer()


def asked(phones):
    return Prompt.from_phones(parse_phones(phones))


def verdicts(score):
    return [sound.verdict for sound in score.sounds]


def errors(score):
    return [(s.phone, s.heard) for s in score.sounds if s.verdict == "error"]


def trimmed(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.02 * np.abs(samples).max())
    return samples[loud[0] : loud[-1]]


def test_the_bundle_is_small_and_passes_the_gate_for_both_tasks(scorer):
    assert sum(file.stat().st_size for file in scorer.bundle.folder.iterdir()) <= 12_000_000
    assert gate_failures(scorer.bundle.info, 7, ["words", "sentences"]) == []


def test_no_weight_can_saturate_avx2s_16_bit_sums(scorer):
    tensors = onnx.load(scorer.bundle.file(ACOUSTIC_FILE)).graph.initializer
    weights = [onnx.numpy_helper.to_array(t) for t in tensors if t.data_type == t.INT8]
    assert 2 * 255 * max(int(np.abs(w.astype(int)).max()) for w in weights) < 2**15


@pytest.mark.parametrize("cut", [lambda samples: samples, trimmed], ids=["padded", "trimmed"])
def test_clear_words_have_no_errors(scorer, cut):
    scores = [scorer.score(cut(ROBIN[word]), PROMPTS[word], 8000) for word in PROMPTS]
    assert sum(len(errors(score)) for score in scores) <= 1
    sounds = [sound for score in scores for sound in score.sounds]
    assert all((s.verdict == "unscored") == (s.phone in VOWELS) for s in sounds)
    assert np.median([sound.score for sound in sounds]) > 0.9


def test_a_non_word_is_heard_and_not_repaired(scorer):
    wrong, right = (scorer.score(child["cat"], PROMPTS["cat"], 8000) for child in (WREN, ROBIN))
    assert errors(wrong) in ([("K", "T")], [("K", "D")])  # Fronted, whichever its voicing.
    assert wrong.sounds[0].score < 0.5 < wrong.sounds[2].score
    assert right.risk < 0.2 < 0.5 < wrong.risk


@pytest.mark.parametrize(
    ("said", "prompt", "expected"),
    [
        ("watch", "R AA CH", [("R", "W")]),
        ("ring", "S T R IH NG", [("S", "-"), ("T", "-")]),
        ("zebra", "Z IY B R AH Z", [("Z", "-")]),
        ("duck", "G AH K S", [("G", "D"), ("S", "-")]),
    ],
)
def test_errors_are_named_even_several_at_once(scorer, said, prompt, expected):
    assert errors(scorer.score(ROBIN[said], asked(prompt), 8000)) == expected


def test_a_synonym_is_judged_as_itself(scorer):
    prompt = Prompt("sheep", (PROMPTS["sheep"].words[0] + PROMPTS["zebra"].words[0],))
    score = scorer.score(ROBIN["zebra"], prompt, 8000)
    assert (score.forms[0].spelling, errors(score)) == ("zebra", [])
    assert Panel([scorer]).hear(ROBIN["zebra"], prompt).avoided == {"SH", "P"}


def test_a_pictures_synonyms_stay_with_that_picture():
    known = load_word_list().known_words
    in_a_sentence = prompt_from_text("watch sheep", known).words
    on_a_sites_list = [item.prompt.words[0] for item in load_word_list("watch,sheep").items]
    for words in in_a_sentence, on_a_sites_list:
        assert {form.spelling for forms in words for form in forms} == {"watch", "sheep"}
    assert prompt_from_text("sheep", known).words[0][-1].spelling == "lamb"


@pytest.mark.parametrize("word", PROMPTS)
def test_each_spoken_model_says_its_word_rightly(scorer, word):
    samples = read_audio(find_cues(load_word_list())[word]).samples
    assert errors(scorer.score(samples, PROMPTS[word], 8000)) == []


@pytest.mark.parametrize(
    ("said", "prompt"),
    [("sandwich", "cat"), ("fish", "spoon"), ("ring", "zebra"), ("pig", "juice")],
)
def test_a_different_word_is_rejected(scorer, said, prompt):
    assert scorer.score(ROBIN[said], PROMPTS[prompt], 8000).code == "different_word"


@pytest.mark.parametrize(
    "samples",
    [silence(1), silence(0), hiss(1), hiss(0.3, low_hz=200) * np.geomspace(1, 0.01, 4800)],
    ids=["silence", "empty", "hiss", "cough-like"],
)
def test_what_is_not_speech_is_rejected(scorer, samples):
    samples = samples.astype(np.float32)
    assert scorer.score(samples, PROMPTS["fish"], 8000).code == "no_speech"
    assert not scorer.hears_speech(samples)


@pytest.mark.parametrize("gain", [1e-5, 300])
def test_level_does_not_matter(scorer, gain):
    for word in ("cat", "frog", "cloud"):
        usual, scaled = (scorer.score(WREN[word] * g, PROMPTS[word], 8000) for g in (1, gain))
        assert verdicts(usual) == verdicts(scaled)


def test_a_telephone_line_gets_no_fricative_marked_wrong(scorer):
    for word in ("spoon", "juice", "seven", "fish", "cheese", "zebra", "thumb"):
        clip = prepare(
            soxr.resample(soxr.resample(ROBIN[word], 16_000, 8000), 8000, 16_000), "words"
        )
        assert errors(scorer.score(clip.samples, PROMPTS[word], clip.quality.bandwidth_hz)) == []
    doubted = scorer.score(ROBIN["watch"], asked("V AA CH"), 4000)
    assert (doubted.sounds[0].verdict, doubted.sounds[0].heard) == ("uncertain", "W")


def test_half_a_minute_is_scored_across_its_windows(scorer):
    samples = np.concatenate([answer[8000:28_000] for answer in ROBIN.values()])
    words = [prompt.words[0] for prompt in PROMPTS.values()]
    words[list(PROMPTS).index("watch")] = asked("R AA CH").words[0]
    score = scorer.score(samples, Prompt("all", tuple(words)), 8000)
    assert isinstance(score, Score)
    assert ("R", "W") in errors(score)
    assert len(errors(score)) <= 3


def test_an_endless_prompt_is_rejected_without_aligning_it(scorer):
    prompt = Prompt.from_phones((("K", "AE", "T"),) * 100_000)
    assert scorer.score(ROBIN["cat"], prompt, 8000).code == "different_word"


@pytest.mark.parametrize(
    ("change", "message"),
    [({"features": {"set": "logmel"}}, "other features"), ({"parameters": {}}, "damaged bundle")],
)
def test_a_bundle_for_other_code_is_refused(scorer, change, message):
    bundle = dataclasses.replace(scorer.bundle, info=scorer.bundle.info.model_copy(update=change))
    with pytest.raises(InputError, match=message):
        ArticulationScorer(bundle)
