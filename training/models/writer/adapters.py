"""Give a model a LoRA adapter, new or trained before, and write it to a folder."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from export.checkpoint import ADAPTER_CONFIG, ADAPTER_WEIGHTS, ADDED_TOKENS, TRAINING_CARD, ExportError, read_json
from monitor.errors import InputError
from monitor.generator.bart.representations import InputFormat
from training.models.writer.recipe import Recipe


def with_adapter(model: Any, recipe: Recipe) -> Any:
    earlier = _earlier_weights(Path(recipe.start_from), recipe) if recipe.start_from else None
    model = get_peft_model(model, LoraConfig(**_shape(recipe)))
    if earlier:
        set_peft_model_state_dict(model, earlier)
    return model


def save_adapter(model: Any, added_tokens: dict[str, Any], recipe: Recipe, folder: Path) -> None:
    trained = get_peft_model_state_dict(model, save_embedding_layers=False)
    save_file({name: weight.half().cpu() for name, weight in trained.items()}, folder / "adapter_model.part")
    (folder / "adapter_model.part").replace(folder / ADAPTER_WEIGHTS)
    if added_tokens:
        save_file(added_tokens, folder / ADDED_TOKENS)
    config = {"peft_type": "LORA", "base_model_name_or_path": recipe.base, "revision": recipe.revision}
    (folder / ADAPTER_CONFIG).write_text(json.dumps(config | _shape(recipe), indent=2) + "\n")


def _shape(recipe: Recipe) -> dict[str, Any]:
    return {"r": recipe.rank, "lora_alpha": 2 * recipe.rank, "target_modules": ["q_proj", "v_proj", "out_proj", "fc1"]}


def _earlier_weights(folder: Path, recipe: Recipe) -> dict[str, Any]:
    try:
        card, weights = read_json(folder / TRAINING_CARD), load_file(folder / ADAPTER_WEIGHTS)
    except (ExportError, OSError, SafetensorError) as error:
        raise InputError(
            f"{folder} is not an adapter that `train bart` wrote ({error}); a whole checkpoint goes in --base"
        ) from error
    wanted = {"base": recipe.base, "rank": recipe.rank} | asdict(recipe.input)
    if not recipe.input.tags and not InputFormat(card.get("representation", "h1")).tags:
        del wanted["representation"]  # our own inputs are alike, and add no tokens
    if changed := [key for key in wanted if card.get(key) != wanted[key]]:
        raise InputError(f"{folder} was trained with another {', '.join(changed)}; give the same flags")
    return dict(weights)
