"""A linear layer that reads from BART's decoder, after each token, whether the headline has gone wrong."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from export.checkpoint import VERIFIER
from training.encoding import Judged


class Verifier(torch.nn.Linear):  # type: ignore[misc]
    def __init__(self, width: int, start_from: Path | None = None) -> None:
        """It starts as the one in `start_from`, if that has one."""
        super().__init__(width, 1)
        torch.nn.init.zeros_(self.weight)
        torch.nn.init.zeros_(self.bias)
        if start_from and (start_from / VERIFIER).exists():
            self.load_state_dict(load_file(start_from / VERIFIER))

    def save(self, folder: Path) -> None:
        save_file({name: weight.cpu() for name, weight in self.state_dict().items()}, folder / VERIFIER)

    def loss(self, hidden: torch.Tensor, headlines: Sequence[Judged]) -> torch.Tensor:
        """Serving reads only the end token. Half of the loss is on the tokens before it, which teach where to look."""
        odds, losses = self(hidden)[..., 0], []
        for row, (tokens, false_from) in zip(odds, headlines, strict=True):
            judged_odds = row[false_from or 1 : len(tokens)]
            each = torch.nn.functional.softplus(judged_odds if false_from is None else -judged_odds)
            losses.append((each.mean() + each[-1]) / 2)
        return torch.stack(losses).mean()
