"""What every generator is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from monitor.detector.swaps import Swap, find_swaps
from monitor.text.diff import Change
from monitor.text.sentences import Sentence


class Brief:
    def __init__(self, headline: str, old_body: str, new_body: str) -> None:
        self.headline, self.change = Sentence(headline), Change(old_body, new_body)

    @cached_property
    def swaps(self) -> list[Swap]:
        return find_swaps(self.headline, self.change)


@dataclass(frozen=True)
class Candidate:
    text: str
    generator: str
    log_prob: float | None = None
    """BART's, where it wrote the candidate."""
    exact: bool = False
    """A replaced fact was carried over, and nothing else in the headline has lost its support."""
    afresh: bool = False
    """Written from the new lead alone, so its `log_prob` cannot be compared with an edit's."""
    doubt: float | None = None
    """The verifier's log-odds that it is false, where the model has a verifier."""


class Generator(Protocol):
    def write(self, briefs: Sequence[Brief]) -> list[list[Candidate]]: ...
