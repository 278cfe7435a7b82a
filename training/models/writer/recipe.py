"""Everything that decides how a BART run goes, apart from its examples."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from monitor.generator.bart.representations import InputFormat


@dataclass(frozen=True)
class Recipe:
    """How BART is trained."""

    base: str
    revision: str | None
    input: InputFormat = field(default_factory=InputFormat)
    rank: int = 16
    """Of the LoRA adapter; 0 trains every weight."""
    learning_rate: float = 6e-4
    batch_size: int = 16
    epochs: float = 1.5
    warm_up_steps: int | None = None
    """None warms up over the first 4% of the run."""
    max_steps: int | None = None
    minutes: float | None = None
    """A budget of processor time for the steps, which the learning rate's schedule follows."""
    beams: int | None = None
    seed: int = 0
    start_from: str | None = None
    """The folder of an adapter to train further, in the place of a new one."""

    def card(self) -> dict[str, Any]:
        """As it is recorded beside the weights."""
        return asdict(self.input) | {key: value for key, value in asdict(self).items() if key != "input"}
