"""Makes the demo's recordings: `python -m demo.make_speech`, with the `acoustic` extra.

The voices are Kokoro-82M's (Apache-2.0), raised to a child's pitch. Run it again whenever the
shipped word list changes.
"""

from pathlib import Path

import numpy as np
import soundfile

from demo.children import CHILDREN, HELLO_RECORDING, LEAD_IN, ROOM_RMS, SLOT, SyntheticChild
from edge_agent.audio import SAMPLE_RATE, Samples
from edge_agent.kiosk.demo import HELLO
from edge_agent.screening.prompts import Prompt
from edge_agent.screening.wordlist import load_word_list
from training.synthesis import say


def answer(child: SyntheticChild, prompt: Prompt) -> Samples:
    phones = " ".join(child.says.get(phone, phone) for phone in prompt.words[0][0].phones)
    sound = say(f"{{{phones}}}", child.voice, child=1.2, slowness=1.1)
    audible = np.flatnonzero(np.abs(sound) > 0.002)
    word = sound[audible[0] : audible[-1]]
    return np.pad(word, (LEAD_IN, SLOT - LEAD_IN - len(word)))


def record(path: Path, child: SyntheticChild, prompts: list[Prompt]) -> None:
    speech = np.concatenate([answer(child, prompt) for prompt in prompts])
    speech += np.random.default_rng(0).normal(0, ROOM_RMS, len(speech))
    soundfile.write(path, speech, SAMPLE_RATE, "OPUS", format="OGG", compression_level=0.9)


if __name__ == "__main__":
    record(HELLO_RECORDING, CHILDREN[0], [HELLO])
    for each in CHILDREN:
        record(each.recording, each, [item.prompt for item in load_word_list().items])
