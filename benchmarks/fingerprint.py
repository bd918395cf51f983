"""Prints what every shipped bundle makes of the demo's children, for comparing two machines.

With the name of a file that holds another machine's output, it compares instead.
"""

import json
import sys
from pathlib import Path

from edge_agent.api import Screener, read_audio
from edge_agent.inference.bundle import shipped_bundles

RISK_TOLERANCE = 0.02
SPEECH = Path(__file__).parents[1] / "demo" / "speech"


def fingerprint() -> dict[str, dict]:
    found = {}
    for name in shipped_bundles():
        screener = Screener(name)
        for path in sorted(SPEECH.iterdir()):
            stream = screener.start(age=7)
            stream.push(read_audio(path).samples)
            result = stream.finish()
            verdicts = [sound.verdict for answer in result.answers for sound in answer.sounds]
            found[f"{name} on {path.stem}"] = {
                "outcome": result.outcome,
                "verdicts": verdicts,
                "risk": result.risk,
            }
    return found


def agrees(here: dict[str, dict], there: dict[str, dict]) -> bool:
    same = here.keys() == there.keys()
    for key, ours in here.items():
        theirs = there[key]
        changed = sum(a != b for a, b in zip(ours["verdicts"], theirs["verdicts"], strict=True))
        gap = abs(ours["risk"] - theirs["risk"])
        print(f"{key}: {ours['outcome']}, {theirs['outcome']}; risks {gap:.4f} apart; ", end="")
        print(f"{changed} of {len(ours['verdicts'])} verdicts differ")
        same &= ours["outcome"] == theirs["outcome"] and not changed and gap <= RISK_TOLERANCE
    return same


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit(not agrees(fingerprint(), json.loads(Path(sys.argv[1]).read_text())))
    print(json.dumps(fingerprint()))
