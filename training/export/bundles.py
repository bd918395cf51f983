"""Writes a bundle, and proves that the agent's own code loads it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edge_agent.inference.bundle import (
    CARD_FILE,
    INFO_FILE,
    Bundle,
    BundleInfo,
    SelfTest,
    open_bundle,
    sha256,
)
from edge_agent.inference.scoring import build_scorer, load_scorer, probe_signal
from training.export.folders import check_replaceable, replacing

EVALUATION_FILE = "evaluation.json"
"""What `train` writes in place of a bundle, given ready-made features."""

_DECIMALS = 6


def check_destination(out: Path) -> None:
    """Call before training: `out` must be new, empty, or hold only an earlier bundle."""
    check_replaceable(out, training_output)


def write_bundle(
    out: Path,
    fields: Mapping[str, Any],
    files: Mapping[str, bytes],
    card: Callable[[BundleInfo], str],
    tolerance: float = 0.02,
) -> Bundle:
    """`fields` are those of `BundleInfo` but `files` and `self_test`.

    `name` defaults to the folder's and `version` to a digest of the model. `tolerance` is how far
    the self-test may move on another processor.
    """
    with replacing(out, training_output) as folder:
        for name, content in files.items():
            (folder / name).write_bytes(content)
        hashes = {name: sha256(folder / name) for name in files}
        identity = json.dumps([hashes, fields["features"], fields["threshold"]], sort_keys=True)
        defaults = {
            "name": out.resolve().name[:200],
            "version": hashlib.sha256(identity.encode()).hexdigest()[:12],
        }
        untested = SelfTest(expected=[0], tolerance=tolerance)
        info = BundleInfo(**{**defaults, **fields}, files=hashes, self_test=untested)
        found = np.ravel(build_scorer(Bundle(folder, info)).self_test(probe_signal()))
        tested = SelfTest(
            expected=found.astype(float).round(_DECIMALS).tolist(), tolerance=tolerance
        )
        (folder / CARD_FILE).write_text(card(info), encoding="utf-8", newline="\n")
        hashes[CARD_FILE] = sha256(folder / CARD_FILE)
        info = info.model_copy(update={"self_test": tested, "files": hashes})
        (folder / INFO_FILE).write_text(info.model_dump_json(indent=2) + "\n", encoding="utf-8")
        load_scorer(folder)
    return open_bundle(out)


def training_output(folder: Path) -> set[str]:
    for name in (INFO_FILE, EVALUATION_FILE):
        try:
            values = json.loads((folder / name).read_bytes())
            if {"format_version", "recipe"} <= set(values):
                return {name, *values.get("files", ())}
        except (OSError, ValueError, TypeError, AttributeError):
            continue
    return set()
