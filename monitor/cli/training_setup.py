"""What the commands that train and evaluate models share."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from monitor.errors import ModelError

DATA = Path("../shared/data")

TorchDevice = Literal["auto", "cpu", "cuda"]


def require_extra(extra: Literal["train", "research"]) -> None:
    modules = ("torch", "transformers", "peft") if extra == "train" else ("matplotlib", "statsmodels")
    if not all(map(find_spec, modules)):
        raise ModelError(f"this needs the {extra} extra: run `make install-train`")


def given_flags(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def checkpoint_name(base: str) -> str:
    """A folder's absolute path, or a hub name as it is."""
    return str(Path(base).resolve()) if Path(base).is_dir() else base
