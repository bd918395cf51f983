"""Measures on speechocean762: screenings of real children, and agreement with its experts."""

from benchmarks.accuracy.figures import correlation, recalls, share
from edge_agent.manifest import read_manifest
from edge_agent.screening.phones import CONSONANTS
from training.articulation import trials

BABBLE_DB = 20


def _screenings(bench, name, measure, rows):
    manifest = bench.manifest(name, rows)
    _, assessments = trials.screen(bench.panel, manifest)
    metrics = trials.screening_metrics(read_manifest(manifest), assessments)
    return recalls(f"{measure}: sensitivity / specificity", metrics, len(assessments))


def _sentence_rows(bench):
    return trials.learner_rows(bench.corpora, "screenings.csv", bench.split)


def sentences(bench):
    rows = _sentence_rows(bench)
    yield _screenings(bench, "sentences", "Screenings of sentences", rows)
    measure = f"The same in a room, with babble {BABBLE_DB} dB down"
    yield _screenings(bench, "sentences-room", measure, bench.in_classroom(rows, BABBLE_DB))


def cut_words(bench):
    rows = trials.word_screenings(_sentence_rows(bench), bench.folder("cut-words"))
    yield _screenings(bench, "words", "Screenings of words cut from those sentences", rows)
    measure = f"The same in a room, with babble {BABBLE_DB} dB down"
    yield _screenings(bench, "words-room", measure, bench.in_classroom(rows, BABBLE_DB))


def experts(bench):
    rows = trials.learner_rows(bench.corpora, "manifest.csv", bench.split)
    responses, _ = bench.screen("experts", rows)
    rejected = [response.answer.status != "scored" for response in responses]
    pairs = [
        (sound.score, float(rating), row["speaker"], sound.phone)
        for row, response in zip(rows, responses, strict=True)
        if response.answer.status == "scored"
        for sound, rating in zip(response.answer.sounds, row["scores"].split(), strict=True)
    ]
    for kind, chosen in ("phones", pairs), ("consonants", [p for p in pairs if p[3] in CONSONANTS]):
        ours, theirs, people, _ = zip(*chosen, strict=True)
        yield correlation(f"Pearson r with the experts' scores, {kind}", ours, theirs, people, kind)
    speakers = [row["speaker"] for row in rows]
    yield share("Sentences rejected, and so left out of r", rejected, speakers, "sentences")
