"""Average an adapter with one that was trained further from it, which undoes some of the second one's overfitting."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from export.checkpoint import ADAPTER_CONFIG, ADAPTER_WEIGHTS, ADDED_TOKENS, TRAINING_CARD, ExportError, read_json
from monitor.errors import InputError

_SHARED = ("representation", "treebank", "max_tokens", "base", "revision", "rank", "beams")


def average_adapters(earlier: Path, later: Path, output: Path) -> None:
    try:
        cards = [read_json(folder / TRAINING_CARD) for folder in (earlier, later)]
        first, second = (load_file(folder / ADAPTER_WEIGHTS) for folder in (earlier, later))
    except (ExportError, OSError, SafetensorError) as error:
        raise InputError(f"only adapters that `train bart` or `train reader` wrote can be averaged: {error}") from error
    if changed := [key for key in _SHARED if cards[0].get(key) != cards[1].get(key)]:
        raise InputError(f"{earlier} and {later} differ in {', '.join(changed)}")
    if not cards[1].get("start_from"):
        raise InputError(f"{later} was not trained with --start-from; the average of two separate runs is no model")
    if output.exists():
        raise InputError(f"{output} already exists; choose a new --output")
    output.mkdir(parents=True)
    mean = {name: ((first[name].astype(np.float32) + second[name]) / 2).astype(np.float16) for name in first}
    save_file(mean, output / ADAPTER_WEIGHTS)
    for name in (name for name in (ADAPTER_CONFIG, ADDED_TOKENS) if (later / name).exists()):
        shutil.copy(later / name, output)
    card = {key: cards[1][key] for key in _SHARED if key in cards[1]} | {"average_of": cards}
    (output / TRAINING_CARD).write_text(json.dumps(card, indent=2) + "\n")
