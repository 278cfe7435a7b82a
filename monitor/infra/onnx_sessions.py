"""Open ONNX Runtime sessions on the device that was asked for."""

from __future__ import annotations

import ctypes
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from monitor.errors import ModelError
from monitor.infra.logs import log

Floats = NDArray[np.float32]

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_NO_PROVIDER = "this ONNX Runtime has no CUDA provider; run `make install-gpu`, which installs onnxruntime-gpu"


def uses_cuda(device: str) -> bool:
    """It is settled before a model is built, since the GPU's float16 graphs are slow on a CPU."""
    problem = None if device == "cpu" else cuda_problem()
    if problem and device == "cuda":
        raise ModelError(f"--device cuda was asked for, but {problem}, or use --device cpu")
    return device != "cpu" and not problem


def has_gpu_wheel() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


@cache
def cuda_problem() -> str | None:
    """Why CUDA cannot be used, with the mend."""
    if not has_gpu_wheel():
        return _NO_PROVIDER
    problem = driver_mismatch(onnxruntime.cuda_version, _driver_version()) or _trial_failure()
    if problem:
        log.warning("CUDA cannot be used", cause=problem)
    return problem


def driver_mismatch(built_for: str, driver: int | None) -> str | None:
    """`driver` is the newest CUDA that it runs, as 12040 for 12.4. Within a major version any build works."""
    if driver is None:
        return "there is no NVIDIA driver; install one"
    if driver // 1000 < int(built_for.partition(".")[0] or 0):
        needs = f"onnxruntime-gpu {onnxruntime.__version__} is built for CUDA {built_for}"
        runs = f"{driver // 1000}.{driver % 1000 // 10}"
        return f"{needs} and the driver runs only {runs}; upgrade it, or run `make install-gpu`"
    return None


def _driver_version() -> int | None:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    driver.cuDriverGetVersion(ctypes.byref(version := ctypes.c_int()))
    return version.value


def _trial_failure() -> str | None:
    from export.layers import Graph

    graph = Graph({}, {"activation_function": "relu"}, "float32")
    graph.output(graph.op("Softmax", graph.input("x", [1, 2])), [1, 2])
    try:
        with redirect_stdout(sys.stderr):  # it prints its complaints, and standard output may be JSON
            onnxruntime.preload_dlls()
        session = _session(graph.model("trial").SerializeToString(), onnxruntime.SessionOptions(), [_CUDA, _CPU])
        session.run(None, {"x": np.zeros((1, 2), np.float32)})
    except Exception as error:
        return f"CUDA failed to start ({str(error).strip().splitlines()[0]}); run `make install-gpu`"
    return None if device_of(session) == "cuda" else "CUDA's libraries could not be loaded; run `make install-gpu`"


def device_of(session: Any) -> str:
    return "cuda" if _CUDA in session.get_providers() else "cpu"


def open_session(path: Path, device: str, threads: int) -> Any:
    options, providers = onnxruntime.SessionOptions(), [_CUDA, _CPU] if uses_cuda(device) else [_CPU]
    options.intra_op_num_threads = 1 if path.stem == "select" else threads
    # The sessions take turns: one's idle threads must not spin on the cores that the next one needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return _session(path, options, providers)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(f"ONNX Runtime cannot load {path}: {error}") from error


def _session(model: Path | bytes, options: Any, providers: list[str]) -> Any:
    """Its fallback would print to standard output, and carry on with the CPU."""
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
