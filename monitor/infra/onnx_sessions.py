"""Open ONNX Runtime sessions on the device that was asked for."""

from __future__ import annotations

import ctypes
import sys
from contextlib import redirect_stdout, suppress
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
_SPIN_MICROSECONDS = 50
"""Enough to bridge the gap between two products. By default an idle thread spins for milliseconds, and beside a busy
neighbour that uses up the time that it then needs for work."""
_BOUNDED_SPIN_SINCE = (1, 27)


def uses_cuda(device: str) -> bool:
    """It is settled before a model is built, since the GPU's float16 graphs are slow on a CPU."""
    problem = None if device == "cpu" else cuda_problem()
    if problem and device == "cuda":
        raise ModelError(f"--device cuda was asked for, but {problem}, or use --device cpu")
    return device != "cpu" and not problem


def device_for(folder: Path, precision: str, device: str) -> str:
    """CUDA has no kernel for MatMulIntegerToFloat, so each product of an int8 model would go to the CPU and back."""
    if precision != "int8" or not uses_cuda(device):
        return device
    cause = f"{folder} is an int8 model, which CUDA cannot run"
    mend = "export it again with --precision float16, or leave `precision` unset for an adapter"
    if device == "cuda":
        raise ModelError(f"--device cuda was asked for, but {cause}; {mend}, or use --device cpu")
    log.warning("this model runs on the CPU", cause=f"{cause}; {mend}")
    return "cpu"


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


def usable_cores() -> int:
    """Within the container's CPU quota and the process's affinity. ONNX Runtime would count the host's cores."""
    import joblib

    return int(joblib.cpu_count(only_physical_cores=True))


def open_session(path: Path, device: str, threads: int) -> Any:
    options, providers = onnxruntime.SessionOptions(), [_CUDA, _CPU] if uses_cuda(device) else [_CPU]
    options.intra_op_num_threads = 1 if path.stem == "select" else threads or usable_cores()
    _register_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    # The sessions take turns: one's idle threads must not spin on the cores that the next one needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) >= _BOUNDED_SPIN_SINCE:
        options.add_session_config_entry("session.intra_op.spin_duration_us", str(_SPIN_MICROSECONDS))
    else:
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return _session(path, options, providers)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(f"ONNX Runtime cannot load {path}: {error}") from error


@cache
def _register_arena() -> None:
    """One pool of working memory for all sessions. Each would otherwise keep the most that it has ever needed."""
    kind, place = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    with suppress(Exception):  # a program that uses the monitor as a library may have registered one
        onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", kind, 0, place), None)


def _session(model: Path | bytes, options: Any, providers: list[str]) -> Any:
    """Its fallback would print to standard output, and carry on with the CPU."""
    return onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
