"""Headline Monitor. `check(old, new)` says whether a story has outgrown its headline; see docs/api.md."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.api import Checker, check
    from monitor.errors import InputError, MonitorError
    from monitor.messages import Decision, Proposal

__all__ = ["Checker", "Decision", "InputError", "MonitorError", "Proposal", "check"]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that the command line starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    module = "errors" if name.endswith("Error") else "api" if name.lower().startswith("check") else "messages"
    return getattr(import_module(f"monitor.{module}"), name)
