"""Measures on the kiosk's word list, said rightly and wrongly by synthetic child-like voices."""

# ruff: noqa: SIM905 (these read better as text than as lists)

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
    real = {phones for forms in dictionary().values() for phones in forms}
    right, wrong, garbled = [], [], []
    for voice in bench.voices:
        for word in _words().values():

            def row(changes, voice=voice, word=word):
                path = _recording(bench, voice, word, changes)
                return {"path": path, "speaker": voice, "phones": " ".join(word)}

            right.append(row({}))
            wrong += [
                row({at: heard}) | {"at": at}
                for at, heard in _errors(word)
                if tuple(phone.rstrip("012") for phone in _said(word, {at: heard})) not in real
            ]
            garbled.append(row({i: ERRORS[p] for i, p in enumerate(word) if p in ERRORS}))
    yield caught(bench, "non-words", "Synthetic non-word errors caught", wrong)
    yield from false_alarms(bench, "synthetic-right", "Synthetic words", right)
    responses, _ = bench.screen("garbled", garbled)
    scored = [response.answer.status == "scored" for response in responses]
    people = [row["speaker"] for row in garbled]
    yield share("Synthetic words with every consonant wrong: scored", scored, people, "words")


def one_sound_wrong(bench):
    words = _words()
    sounds = sorted({phone for word in words.values() for phone in word} & CONSONANTS)
    rows = [
        {
            "path": _recording(
                bench, voice, word, {i: ERRORS[p] for i, p in enumerate(word) if p == sound}
            ),
            "speaker": f"{voice} {sound}",
            "age": AGE,
            "text": text,
        }
        for voice in bench.voices
        for sound in ("none", *sounds)
        for text, word in words.items()
    ]
    _, assessments = bench.screen("one-sound", rows)
    outcomes = {tuple(speaker.split()): found.outcome for speaker, found in assessments.items()}
    for measure, affected, outcome in (
        ("Synthetic screenings with one due sound wrong throughout", True, "no_concern"),
        ("The same", True, "follow_up"),
        ("Synthetic screenings with no error", False, "no_concern"),
    ):
        chosen = [(voice, sound) for voice, sound in outcomes if (sound != "none") == affected]
        hits = [outcomes[key] == outcome for key in chosen]
        yield share(f"{measure}: `{outcome}`", hits, [voice for voice, _ in chosen], "screenings")
