"""What happens where CUDA is wanted and does not work. Nothing here needs a GPU."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from monitor.infra.onnx_sessions import driver_mismatch
from tests.support.processes import json_lines, parsed
from tests.support.stories import mill

BROKEN_CUDA = """
import onnxruntime, monitor.cli, monitor.infra.onnx_sessions as sessions
sessions.has_gpu_wheel, sessions._driver_version = lambda: True, lambda: 13000
onnxruntime.preload_dlls = lambda: print("Failed to load libcudnn")
real = sessions._session
sessions._session = lambda model, options, providers: real(model, options, providers[-1:])
monitor.cli.main()
"""


@pytest.mark.parametrize(
    ("built_for", "driver", "said"),
    [("12.8", 12000, ""), ("12.8", 13000, ""), ("13.0", 12040, "CUDA 13.0 and the driver runs only 12.4"), ("12.8", None, "no NVIDIA driver")],
)  # fmt: skip
def test_a_driver_that_is_too_old_is_named(built_for, driver, said):
    problem = driver_mismatch(built_for, driver)
    assert said in problem if said else problem is None


@pytest.mark.slow
def test_auto_does_without_a_broken_cuda_and_keeps_standard_output_clean():
    command = [sys.executable, "-c", BROKEN_CUDA, "replay", "-", "--json", "--generator", "bart"]
    result = subprocess.run(command, input=json_lines([mill(1), mill(2, "Six")]), capture_output=True, text=True)
    assert parsed(result.stdout)[0]["proposed_headline"].startswith("Six")
    assert "CUDA cannot be used" in result.stderr


def test_the_image_has_the_extras_gpu_wheel():
    texts = [(Path(__file__).parents[2] / name).read_text() for name in ("Dockerfile", "pyproject.toml")]
    assert len({re.search(r"onnxruntime-gpu\S+==([\d.]+)", text)[1] for text in texts}) == 1
