"""`speechscreen cues`: the kiosk's spoken hints and models, in a synthetic voice."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_agent.cli.options import words_option
from edge_agent.cli.output import printable
from edge_agent.errors import InputError

if TYPE_CHECKING:
    from edge_agent.audio import Samples
    from edge_agent.screening.wordlist import Item

VOICE = "kokoro:af_heart"
_SLOWNESS = 1.12
_PEAK = 0.8
_AUDIBLE = 0.004
_MARGIN_S = 0.08
_HELD_VOWEL = "{AA}"
_OPUS_COMPRESSION = 0.88  # about 36 kbit/s, at which /s/, /f/ and /θ/ stay distinct


@click.command()
@words_option
@click.option("--voice", default=VOICE, show_default=True, help="FAMILY:NAME of a synthetic voice.")
@click.option("--list", "only_list", is_flag=True, help="Only print what to record, and where.")
def cues(words: str | None, voice: str, only_list: bool) -> None:
    """Make the cues that a word list lacks, in the folder `cues` beside it."""
    from edge_agent.kiosk.media import SHIPPED_CUES, cue_name, cue_texts, find_cues
    from edge_agent.screening.phonology import DATA
    from edge_agent.screening.wordlist import load_word_list

    word_list = load_word_list(words)
    folder = SHIPPED_CUES if word_list.folder == DATA else word_list.folder / "cues"
    found = find_cues(word_list)
    spellings = {item.prompt.text: _pronounced(item) for item in word_list.items}
    for text in cue_texts(word_list):
        if text in found:
            continue
        path = folder / f"{cue_name(text)}{'.wav' if only_list else '.ogg'}"
        if not only_list:
            _write(path, _speak(spellings.get(text, text), voice))
        click.echo(f"{path}\t{printable(text)}")


def _pronounced(item: "Item") -> str:
    """A word is said as the list spells its sounds, which the dictionary may not know."""
    prompt = item.prompt
    if prompt.task == "vowel":
        return _HELD_VOWEL
    if prompt.task == "words" and not _in_dictionary(prompt.text, prompt.words[0][0].phones):
        return f"{{{' '.join(prompt.words[0][0].phones)}}}"
    return prompt.text


def _in_dictionary(word: str, phones: tuple[str, ...]) -> bool:
    from training.synthesis.notation import dictionary

    return dictionary().get(word.lower(), [()])[0] == phones


def _speak(text: str, voice: str) -> "Samples":
    """Trimmed, since the child may answer only once the cue has ended."""
    import numpy as np

    from edge_agent.audio import SAMPLE_RATE
    from training.synthesis import say

    try:
        samples = say(text, voice, slowness=_SLOWNESS)
    except InputError as error:
        raise InputError(f"cannot say {text!r}: {error}; or record it yourself") from error
    samples = samples * (_PEAK / np.abs(samples).max())
    first, last = np.flatnonzero(np.abs(samples) > _AUDIBLE)[[0, -1]]
    margin = int(_MARGIN_S * SAMPLE_RATE)
    return samples[max(first - margin, 0) : last + margin]


def _write(path: Path, samples: "Samples") -> None:
    import soundfile

    from edge_agent.audio import SAMPLE_RATE

    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, SAMPLE_RATE, "OPUS", compression_level=_OPUS_COMPRESSION)
