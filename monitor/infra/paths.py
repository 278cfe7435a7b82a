"""Where the shipped models are."""

from pathlib import Path

MODELS = Path(__file__).parents[1] / "models"
