"""Fine-tune the reader. A run can be stopped at any time and resumed."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch.nn import functional

from export.checkpoint import ADAPTER_CONFIG, ADAPTER_WEIGHTS, TRAINING_CARD, Checkpoint, read_json
from export.deberta import TOKEN_TYPES
from monitor.errors import InputError
from training.models.batches import shuffled_batches
from training.models.devices import has_bfloat16
from training.models.reader.deberta import ADAPTED, Deberta
from training.models.reader.distillation import TaughtEpochs
from training.models.reader.epochs import LabelledEpochs
from training.models.reader.examples import IGNORED, ReaderExample

_WARM_UP, _AVERAGED_STEPS, _CHECKPOINT_STEPS = 0.04, 100, 50
_FEWEST_MARKS = 50
"""Keeps a batch with one marked headline from counting as much as a batch with many."""
_TOKEN_TYPE_RATE = 10
"""The token types start at zero, and are added to states that are far larger than any weight."""


@dataclass(frozen=True)
class ReaderRecipe:
    base: str = "cross-encoder/nli-deberta-v3-base"
    revision: str | None = "6c749ce3425cd33b46d187e45b92bbf96ee12ec7"
    rank: int = 16
    layers: int = 8
    """How many of the top layers are adapted."""
    learning_rate: float = 5e-4
    batch_size: int = 16
    epochs: int = 2
    seed: int = 0
    start_from: str | None = None


SCREEN_RECIPE = ReaderRecipe(
    "cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24", layers=10, learning_rate=1e-3
)


def train_reader(
    recipe: ReaderRecipe,
    epochs: LabelledEpochs | TaughtEpochs,
    output: Path,
    device: str,
    report: Callable[[str], None],
) -> None:
    """Write the running average of the weights to `output`/adapter after each epoch."""
    trainer, identity = _Trainer(recipe, device), asdict(recipe) | epochs.identity
    output.mkdir(parents=True, exist_ok=True)
    first_epoch, done = trainer.resume(output / "checkpoint.pt", identity)
    for epoch in range(first_epoch, recipe.epochs):
        rng = Random(f"{recipe.seed}.{epoch}")
        examples = epochs.examples(recipe.seed + epoch, rng, trainer.tokenizer)
        batches = shuffled_batches(examples, recipe.batch_size, lambda example: len(example.ids), rng)
        report(f"epoch {epoch + 1}: {len(examples)} examples, {sum(len(example.ids) for example in examples)} tokens")
        losses = []
        for step in range(done, len(batches)):
            share = (epoch + (step + 0.5) / len(batches)) / recipe.epochs
            losses.append(trainer.step(batches[step], min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP))))
            if (step + 1) % _CHECKPOINT_STEPS == 0:
                trainer.checkpoint(output / "checkpoint.pt", identity, (epoch, step + 1))
                report(f"step {step + 1} of {len(batches)}: loss {sum(losses) / len(losses):.3f}")
                losses = []
        done = 0
        trainer.publish(output / "adapter", identity | {"epochs_done": epoch + 1})
        trainer.checkpoint(output / "checkpoint.pt", identity, (epoch + 1, 0))


class _Trainer:
    def __init__(self, recipe: ReaderRecipe, device: str) -> None:
        torch.manual_seed(recipe.seed)
        base = Checkpoint(recipe.base, recipe.revision)
        config = read_json(base.folder() / "config.json")
        self._recipe, self._device, layers = recipe, device, config["num_hidden_layers"]
        self._layers = range(max(0, layers - recipe.layers), layers)
        self._model = Deberta(base, recipe.rank, self._layers[0], device, half=has_bfloat16(torch.device(device)))
        self.tokenizer = Tokenizer.from_file(str(base.folder() / "tokenizer.json"))
        trained = self._model.trained
        if recipe.start_from:
            self._model.load(_earlier_weights(Path(recipe.start_from), trained))
        self._average = {name: weight.detach().clone() for name, weight in trained.items()}
        self._steps = 0
        groups = [
            {"params": [weight for name, weight in trained.items() if name != TOKEN_TYPES], "scale": 1},
            {"params": [trained[TOKEN_TYPES]], "scale": _TOKEN_TYPE_RATE},
        ]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)

    def step(self, batch: Sequence[ReaderExample], rate: float) -> float:
        for group in self._optimiser.param_groups:
            group["lr"] = self._recipe.learning_rate * rate * group["scale"]
        labels, tokens = self._model.read(batch)
        answers, logs = (
            torch.tensor([example.answers for example in batch], device=self._device),
            labels.log_softmax(-1),
        )
        # Where two labels may be right, either will do.
        either = logs.masked_fill(answers == 0, -torch.inf).logsumexp(-1)
        losses = -torch.where(answers.sum(-1) > 1.5, either, (answers * logs).sum(-1))
        marks = self._model.padded([example.marks for example in batch], IGNORED)
        ids = self._model.padded([example.ids for example in batch], -1)
        in_headline = (ids == self.tokenizer.token_to_id("[SEP]")).cumsum(-1) > 0
        # Averaged apart, since the story's many tokens would drown the headline's few.
        marking = sum(
            functional.binary_cross_entropy_with_logits(tokens[known], marks[known], reduction="sum")
            / known.sum().clamp(min=_FEWEST_MARKS)
            for known in ((marks != IGNORED) & part for part in (in_headline, ~in_headline))
        )
        (losses.mean() + marking).backward()
        torch.nn.utils.clip_grad_norm_(self._model.trained.values(), 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._steps += 1
        weights = [self._model.trained[name].detach() for name in self._average]
        torch._foreach_lerp_(list(self._average.values()), weights, max(1 / _AVERAGED_STEPS, min(1, 5 / self._steps)))
        return float(losses.mean().item())

    def checkpoint(self, path: Path, identity: dict[str, Any], progress: tuple[int, int]) -> None:
        state = {"identity": identity, "progress": progress, "steps": self._steps, "average": self._average}
        state |= {"weights": self._model.trained, "optimiser": self._optimiser.state_dict()}
        torch.save(state, path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)

    def resume(self, path: Path, identity: dict[str, Any]) -> tuple[int, int]:
        """The epochs done, and the steps done of the next."""
        if not path.exists():
            return 0, 0
        state = torch.load(path, map_location=self._device, weights_only=True)
        if changed := [key for key in identity if state["identity"].get(key) != identity[key]]:
            raise InputError(f"{path} is from a run with another {', '.join(changed)}; choose a new --output")
        self._model.load(state["weights"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._average, self._steps = state["average"], state["steps"]
        epoch, step = state["progress"]
        return epoch, step

    def publish(self, folder: Path, card: dict[str, Any]) -> None:
        folder.mkdir(exist_ok=True)
        save_file({name: weight.half().cpu() for name, weight in self._average.items()}, folder / ADAPTER_WEIGHTS)
        recipe = self._recipe
        config: dict[str, Any] = {"base_model_name_or_path": recipe.base, "revision": recipe.revision, "r": recipe.rank}
        config |= {"lora_alpha": 2 * recipe.rank, "target_modules": ADAPTED, "layers_to_transform": list(self._layers)}
        for name, fields in ((ADAPTER_CONFIG, config), (TRAINING_CARD, card)):
            (folder / name).write_text(json.dumps(fields, indent=2) + "\n")


def _earlier_weights(folder: Path, wanted: dict[str, Any]) -> dict[str, Any]:
    """Layers that the earlier adapter left alone start as they do in a new one."""
    weights = load_file(folder / ADAPTER_WEIGHTS) if (folder / ADAPTER_WEIGHTS).is_file() else {}
    if TOKEN_TYPES not in weights or any(n not in wanted or w.shape != wanted[n].shape for n, w in weights.items()):
        raise InputError(f"{folder} is not a reader's adapter with this --base and --rank, and no more than --layers")
    return wanted | weights
