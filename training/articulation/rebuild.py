"""`train --recipe articulation --base`: both stages, from public corpora and a hub model."""

import importlib.util
import shutil
from pathlib import Path

from edge_agent.errors import InputError
from edge_agent.inference.articulation.acoustic import AcousticModel
from edge_agent.inference.articulation.scorer import ACOUSTIC_FILE
from edge_agent.inference.bundle import DEFAULT_BUNDLE, Bundle, open_bundle
from training.articulation import shipping
from training.articulation.acoustic import prepare
from training.job import Job, Pretraining

NEEDED = (
    "speechocean762/manifest.csv",
    "speechocean762/screenings.csv",
    "librispeech/manifest.csv",
    "words/manifest.csv",
    "noise",
    "rooms",
)


def rebuild(job: Job, request: Pretraining) -> Bundle:
    """Each step leaves its result in the work folder, and a second run goes on from there."""
    corpora, work = job.manifest, request.work
    if missing := [name for name in NEEDED if not (corpora / name).exists()]:
        raise InputError(
            f"{corpora}: with --base this is a folder of corpora, and it lacks {', '.join(missing)}"
        )
    acoustic = work / ACOUSTIC_FILE
    if not acoustic.exists():
        _fit_acoustic(corpora, request, job.seed, acoustic)
    return shipping.ship(shipping.fit_models(corpora, work, acoustic), corpora, work, job.out)


def _fit_acoustic(corpora: Path, request: Pretraining, seed: int, out: Path) -> None:
    if not all(map(importlib.util.find_spec, ("torch", "safetensors", "huggingface_hub"))):
        raise InputError("--base needs the 'acoustic' extra")
    if missing := [name for name in ("flite", "espeak-ng") if not shutil.which(name)]:
        raise InputError(f"--base needs the program {' and '.join(missing)}")
    from training.articulation.acoustic.export import export, restore
    from training.articulation.acoustic.fit import Trainer
    from training.articulation.acoustic.network import from_whisper

    base, work = request.base, request.work
    if base == DEFAULT_BUNDLE or Path(base).is_dir():
        network = restore(open_bundle(base).file(ACOUSTIC_FILE))
    else:
        network = from_whisper(base)
    work.mkdir(parents=True, exist_ok=True)
    aligner = AcousticModel(open_bundle(DEFAULT_BUNDLE).file(ACOUSTIC_FILE))
    prepare.align_corpora(corpora, work, aligner)
    for part, utterances in prepare.UTTERANCES.items():
        prepare.synthesise(work, part, utterances)
    Trainer(network, corpora, work, seed).fit(request.minutes, work / "checkpoint.pt")
    export(network, out)
