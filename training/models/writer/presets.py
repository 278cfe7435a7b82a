"""The recipes that `train bart --preset` starts from, each with the pairs that it learns from."""

from __future__ import annotations

from monitor.generator.bart.representations import InputFormat
from training.models.writer.examples import Selection
from training.models.writer.train import Recipe

PRESETS: dict[str, tuple[Recipe, Selection]] = {
    "mended": (
        Recipe(
            "facebook/bart-base",
            "aadd2ab0ae0c8268c7c9693540e9904811f36177",
            InputFormat("stale-words"),
            rank=32,
            learning_rate=4e-4,
            epochs=1,
        ),
        "mended",
    ),
    "ours": (
        Recipe(
            "facebook/bart-base",
            "aadd2ab0ae0c8268c7c9693540e9904811f36177",
            InputFormat("lead-changes-2"),
            rank=32,
            learning_rate=4e-4,
            epochs=1,
        ),
        "grounded",
    ),
    # The paper gives no learning rate; this is the default of the library that it used.
    "paper": (
        Recipe(
            "facebook/bart-large-cnn",
            None,
            InputFormat("h1+changes", treebank=True, max_tokens=1024),
            rank=0,
            learning_rate=5e-5,
            batch_size=8,
            epochs=5,
            warm_up_steps=50,
            beams=20,
        ),
        "filtered",
    ),
}
