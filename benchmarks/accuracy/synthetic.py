"""Measures on the kiosk's word list, said rightly and wrongly by synthetic child-like voices."""

# ruff: noqa: SIM905 (these read better as text than as lists)

import numpy as np

from benchmarks.accuracy.figures import share
from benchmarks.accuracy.words import caught, false_alarms
from edge_agent.mqtt.schemas.results import OMITTED
from edge_agent.screening.phones import CONSONANTS
from edge_agent.screening.phonology import name_change
from edge_agent.screening.wordlist import load_word_list
from training.synthesis import say
from training.synthesis.notation import dictionary, with_stress

AGE = 7
CHILD = 1.22
ERRORS = dict(
    pair.split(">")
    for pair in (
        "P>B B>P T>K D>G K>T G>D F>P V>B TH>S DH>Z S>T Z>D SH>S CH>T JH>D M>B N>D NG>N L>W R>W "
        "W>V Y>L HH>T"
    ).split()
)
"""How each consonant goes wrong: in a way that no dialect explains."""


UNLISTED = "cake chair goat guitar lamp plane rabbit shoe snake sun train van web zipper".split()
"""Training has heard the list's words mangled, in other voices. It has not heard these so."""


def _words():
    items = [item for item in load_word_list().items if not item.practice]
    return {item.prompt.text: item.prompt.words[0][0].phones for item in items}


def _said(word, changes):
    return [changes.get(i, p) for i, p in enumerate(with_stress(word)) if changes.get(i) != OMITTED]


def _recording(bench, voice, word, changes):
    said = _said(word, changes)
    name = f"synthetic/{voice.replace(':', '-')}/{'_'.join(said)}.flac"
    return bench.derived(name, lambda: say(f"{{{' '.join(said)}}}", voice, child=CHILD))


def _errors(word):
    """Each consonant replaced, and each last or clustered one left out."""
    for at, phone in enumerate(word):
        if phone in CONSONANTS:
            for heard in (ERRORS[phone], OMITTED):
                left_out_first = name_change("error", word, at, heard) in ("initial deletion", None)
                if not name_change("dialect", word, at, heard) and not (
                    heard == OMITTED and left_out_first
                ):
                    yield at, heard


def non_words(bench):
    yield from _non_words(bench, "the word list", _words().values())
    yield from _non_words(bench, "other words", [dictionary()[word][0] for word in UNLISTED])


def _non_words(bench, what, words):
    real = {phones for forms in dictionary().values() for phones in forms}
    right, wrong, garbled = [], [], []
    for voice in bench.voices:
        for word in words:

            def row(changes, voice=voice, word=word):
                path = _recording(bench, voice, word, changes)
                return {"path": path, "speaker": voice, "phones": " ".join(word)}

            right.append(row({}))
            wrong += [
                row({at: heard}) | {"at": at, "heard": heard}
                for at, heard in _errors(word)
                if tuple(phone.rstrip("012") for phone in _said(word, {at: heard})) not in real
            ]
            garbled.append(row({i: ERRORS[p] for i, p in enumerate(word) if p in ERRORS}))
    title = f"Synthetic, {what}"
    yield from caught(bench, f"{what}/wrong", f"{title}: non-word errors caught", wrong)
    yield from false_alarms(bench, f"{what}/right", title, right)
    responses, _ = bench.screen(f"{what}/garbled", garbled)
    scored = [response.answer.status == "scored" for response in responses]
    people = [row["speaker"] for row in garbled]
    yield share(f"{title}: scored with every consonant wrong", scored, people, "words")


def _screenings(bench, name, changes_by_child):
    """Each voice names every picture as each child would. Gives the outcomes, and whose voices."""
    rows = [
        {
            "path": _recording(
                bench, voice, word, {i: changes[p] for i, p in enumerate(word) if p in changes}
            ),
            "speaker": f"{voice} {' '.join(changes) or 'none'}",
            "age": AGE,
            "text": text,
        }
        for voice in bench.voices
        for changes in changes_by_child
        for text, word in _words().items()
    ]
    _, assessments = bench.screen(name, rows)
    outcomes = np.array([found.outcome for found in assessments.values()])
    return outcomes, [speaker.split()[0] for speaker in assessments]


def one_sound_wrong(bench):
    sounds = sorted({phone for word in _words().values() for phone in word} & CONSONANTS)
    for how, children in (
        ("replaced", [{sound: ERRORS[sound]} for sound in sounds]),
        ("left out", [{sound: OMITTED} for sound in sounds]),
    ):
        outcomes, voices = _screenings(bench, f"one-sound-{how}", children)
        measure = f"Synthetic screenings with one due sound {how} throughout: `no_concern`"
        yield share(measure, outcomes == "no_concern", voices, "screenings")
        yield share("The same: `follow_up`", outcomes == "follow_up", voices, "screenings")
    outcomes, voices = _screenings(bench, "no-sound-wrong", [{}])
    measure = "Synthetic screenings with no error: `no_concern`"
    yield share(measure, outcomes == "no_concern", voices, "screenings")
