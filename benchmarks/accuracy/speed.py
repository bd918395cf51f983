"""CPU time against wav2vec2-base-960h, the usual model for this job. It needs `acoustic`."""

from benchmarks.accuracy.figures import Figure
from benchmarks.timing import best_cpu_seconds
from edge_agent.inference.onnx_session import open_session
from edge_agent.screening.phones import parse_phones
from edge_agent.screening.prompts import Prompt
from edge_agent.screening.wordlist import load_word_list
from training.articulation import interference, trials

PEER = "facebook/wav2vec2-base-960h"


def _peer(path):
    if not path.exists():
        import torch
        from transformers import Wav2Vec2ForCTC

        path.parent.mkdir(parents=True, exist_ok=True)
        model = Wav2Vec2ForCTC.from_pretrained(PEER, attn_implementation="eager").eval()
        names = {"input_names": ["audio"], "dynamic_axes": {"audio": {1: "samples"}}}
        torch.onnx.export(model, (torch.zeros(1, 16_000),), path, dynamo=False, **names)
    return open_session(path)


def cpu_time(bench):
    """Ours is all the work, from quality check to verdicts. The peer's is its network alone."""
    peer = _peer(bench.cache / "wav2vec2.onnx")
    sentence = trials.learner_rows(bench.corpora, "manifest.csv", bench.split)[0]
    (cat,) = [item.prompt for item in load_word_list().items if item.prompt.text == "cat"]
    for name, file, prompt in (
        ("word", min((bench.corpora / "words" / "cat").iterdir()), cat),
        ("sentence", sentence["path"], Prompt.from_phones(parse_phones(sentence["phones"]))),
    ):
        samples = interference.read(file)
        assert bench.panel.hear(samples, prompt).answer.status == "scored"
        contenders = {
            "ours": lambda samples=samples, prompt=prompt: bench.panel.hear(samples, prompt),
            "peer": lambda samples=samples: peer.run(None, {"audio": samples[None]}),
        }
        ours, theirs = best_cpu_seconds(contenders, rounds=8).values()
        yield Figure(
            f"CPU time for a {name}, against {PEER}",
            f"1/{theirs / ours:.1f}",
            f"{1000 * ours:.1f} ms and {1000 * theirs:.0f} ms, {len(samples) / 16_000:.1f} s clip",
        )
