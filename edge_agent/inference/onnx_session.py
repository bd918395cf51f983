"""The one place that starts ONNX Runtime."""

from pathlib import Path
from typing import TypeAlias

import onnxruntime  # edge_agent/__init__.py has already switched its telemetry off

from edge_agent.errors import InputError

Session: TypeAlias = onnxruntime.InferenceSession


def open_session(model: Path | bytes) -> Session:
    """One thread on the CPU, which sleeps when idle and gives its memory back."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = False
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    try:
        return Session(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base class
        name = model if isinstance(model, Path) else "the model"
        raise InputError(f"ONNX Runtime cannot load {name}: {error}") from error
