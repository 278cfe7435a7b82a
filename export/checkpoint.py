"""Read a checkpoint's weights as plain arrays, with its adapter merged in."""

from __future__ import annotations

import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, deserialize

Weights = dict[str, NDArray[np.float32]]

ADAPTER_CONFIG, ADAPTER_WEIGHTS, TRAINING_CARD = "adapter_config.json", "adapter_model.safetensors", "training.json"
ADDED_TOKENS = "added_tokens.safetensors"
_TRAINED_WHOLE = ("classifier.", "token_head.", "token_types.")
"""The reader's small layers, which its adapter holds in full."""
_FILES = ["config.json", "tokenizer.json", "model.safetensors"]


class ExportError(Exception):
    """The checkpoint is missing, is of another kind, or does not match its export."""


@dataclass(frozen=True)
class Checkpoint:
    """A base model, with or without an adapter."""

    base: str
    """A folder, or a name on the Hugging Face hub."""
    revision: str | None = None
    adapter: Path | None = None

    @classmethod
    def at(cls, name: str, revision: str | None = None) -> Checkpoint:
        """An adapter's folder names its own base; anything else is a whole checkpoint."""
        if not (Path(name) / ADAPTER_CONFIG).exists():
            return cls(name, revision)
        config = read_json(Path(name) / ADAPTER_CONFIG)
        return cls(config["base_model_name_or_path"], revision or config.get("revision"), Path(name))

    def folder(self) -> Path:
        """The base checkpoint's files, downloaded if the hub's cache lacks them."""
        folder = Path(self.base) if Path(self.base).is_dir() else self._download()
        if missing := [name for name in _FILES if not (folder / name).exists()]:
            raise ExportError(f"{self.base} has no {' or '.join(missing)}; give a checkpoint saved as safetensors")
        return folder

    def is_reader(self) -> bool:
        return read_json(self.folder() / "config.json").get("model_type") == "deberta-v2"

    def training_card(self) -> dict[str, Any]:
        path = (self.adapter or Path(self.base)) / TRAINING_CARD
        return read_json(path) if path.exists() else {}

    def added_tokens(self) -> Weights:
        """The embeddings of the tokens that an adapter reads and its base lacks."""
        return _load(self.adapter / ADDED_TOKENS) if self.adapter and (self.adapter / ADDED_TOKENS).exists() else {}

    def weights(self) -> Weights:
        weights = {name.removeprefix("model."): w for name, w in _load(self.folder() / "model.safetensors").items()}
        if self.adapter:
            _merge(weights, self.adapter)
        return weights

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            if not try_to_load_from_cache(self.base, _FILES[-1], revision=self.revision):
                print(f"Downloading {self.base} from Hugging Face. This happens once.", file=sys.stderr)
            paths = [hf_hub_download(self.base, name, revision=self.revision) for name in _FILES]
            return Path(paths[0]).parent
        except Exception as error:  # the hub's client raises its own errors, its HTTP library's and OSError
            cause = str(error).strip().partition("\n")[0]
            raise ExportError(
                f"{self.base} is no folder and cannot be downloaded ({cause}); connect once, "
                "or give --model or --reader a folder that `headline-monitor export` wrote on another machine"
            ) from error


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ExportError(f"cannot read {path}: {error}") from error


def _load(path: Path) -> Weights:
    try:
        tensors = deserialize(path.read_bytes())
    except (OSError, SafetensorError) as error:
        raise ExportError(f"cannot read {path}: {error}") from error
    weights = {}
    for name, tensor in tensors:
        if name.endswith("position_ids"):
            continue  # a counter that older checkpoints saved among their weights
        if tensor["dtype"] == "BF16":  # numpy has no bfloat16; it is the upper half of a float32
            flat = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
        elif tensor["dtype"] in ("F16", "F32"):
            flat = np.frombuffer(tensor["data"], "<f2" if tensor["dtype"] == "F16" else "<f4")
        else:
            raise ExportError(f"{path}: {name} is {tensor['dtype']}; only F32, F16 and BF16 weights can be exported")
        weights[name] = flat.astype(np.float32, copy=False).reshape(tensor["shape"])
    return weights


def _merge(weights: Weights, adapter: Path) -> None:
    config, lora = read_json(adapter / ADAPTER_CONFIG), _load(adapter / ADAPTER_WEIGHTS)
    whole = {name: weight for name, weight in lora.items() if name.startswith(_TRAINED_WHOLE)}
    weights |= whole
    odd = [name for name in lora if name not in whole and not name.endswith((".lora_A.weight", ".lora_B.weight"))]
    if odd or config.get("alpha_pattern") or config.get("rank_pattern"):
        raise ExportError(f"{adapter} is not a plain LoRA adapter; merge it with peft and export the result")
    scale = config["lora_alpha"] / (math.sqrt(config["r"]) if config.get("use_rslora") else config["r"])
    for name in (name for name in lora if ".lora_A." in name):
        target = name.removeprefix("base_model.model.").removeprefix("model.").replace(".lora_A", "")
        update = lora[name.replace("lora_A", "lora_B")] @ lora[name]
        if target not in weights or weights[target].shape != update.shape:
            raise ExportError(f"{adapter} was trained on another base model: {target} does not match")
        weights[target] = weights[target] + np.float32(scale) * update
