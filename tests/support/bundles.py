"""Bundle descriptions and answers made to order, for testing the outcome rule."""

from edge_agent.inference.bundle import BundleInfo
from edge_agent.mqtt.schemas.results import Answer
from edge_agent.screening.phones import CONSONANTS
from edge_agent.screening.phonology import describe, places
from edge_agent.screening.responses import Response

METRICS = {
    "uar": 0.9,
    "sensitivity": 0.9,
    "specificity": 0.9,
    "auc": 0.95,
    "speakers": {"typical": 20, "affected": 20},
}


def bundle_info(**changes):
    """One that passes the gate for children of 5 to 9."""
    fields = {
        "name": "made-up",
        "version": "1",
        "recipe": "articulation",
        "features": {},
        "classes": ["typical", "affected"],
        "threshold": 0.5,
        "ages": {"min": 5, "max": 9},
        "tasks": ["words"],
        "evidence": "simulated",
        "metrics": {"speaker": METRICS},
        "audit": {"passed": True},
        "files": {},
        "self_test": {"expected": [0], "tolerance": 1},
    }
    return BundleInfo(**fields | changes)


def said(prompt, changes=None, verdict="error", risks=(0.1,)):
    """The response of a child who says each phone in `changes` as the other."""
    words = tuple(forms[0].phones for forms in prompt.words)
    sounds = []
    for word, index in places(words):
        if word[index] not in CONSONANTS:
            sounds.append(describe(word, index, "unscored", score=0.9))
        elif heard := (changes or {}).get(word[index]):
            score = 0.01 if verdict == "error" else 0.4
            sounds.append(describe(word, index, verdict, score=score, heard=heard))
        else:
            sounds.append(describe(word, index, "correct", score=0.99))
    answer = Answer(text=prompt.text, status="scored", risk=risks[0], sounds=sounds)
    return Response(answer=answer, task=prompt.task, words=words, risks=risks, speech_s=0.5)
