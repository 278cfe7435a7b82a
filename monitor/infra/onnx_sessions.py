"""Open ONNX Runtime sessions on the device that was asked for."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from monitor.errors import ModelError

Floats = NDArray[np.float32]

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_NO_CUDA = "--device cuda was asked for, but {}; install onnxruntime-gpu in place of onnxruntime, or use --device cpu"


def uses_cuda(device: str) -> bool:
    is_there = _CUDA in onnxruntime.get_available_providers()
    if device == "cuda" and not is_there:
        raise ModelError(_NO_CUDA.format("this ONNX Runtime has no CUDA provider"))
    return is_there and device != "cpu"


def device_of(session: Any) -> str:
    return "cuda" if _CUDA in session.get_providers() else "cpu"


def open_session(path: Path, device: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1 if path.stem == "select" else threads
    # The sessions take turns: one's idle threads must not spin on the cores that the next one needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    providers = [_CPU]
    if uses_cuda(device):
        onnxruntime.preload_dlls()
        providers.insert(0, _CUDA)
    try:
        session = onnxruntime.InferenceSession(path, options, providers)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(f"ONNX Runtime cannot load {path}: {error}") from error
    session.disable_fallback()
    if device == "cuda" and _CUDA not in session.get_providers():
        raise ModelError(_NO_CUDA.format("ONNX Runtime could not start CUDA (see its warning above)"))
    return session
