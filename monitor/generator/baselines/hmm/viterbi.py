"""Find the likeliest headline: a path through H states, with the G states between them summed into its edges.

A G state can only be left for a later H state, so the stretch between two H states has one score, and the search
is over H states alone. Scores are relative to the path on which G states emit the whole story.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

SHORTEST, LONGEST = 5, 15

_TRIES = 12


@dataclass(frozen=True)
class Penalties:
    """The logarithms of the paper's factors, so that zero is no penalty."""

    length: float = 0
    """On each step from a G state to itself. Above zero it shortens the headline."""
    position: float = 0
    """On a headline word, times its position in the story."""
    string: float = 0
    """On each step from an H state to its G state."""
    gap: float = 0
    """On each step from a G state to an H state, times the logarithm of one more than the gap."""
    limit_length: bool = False
    """Move `length` until the headline has 5 to 15 words."""


@dataclass(frozen=True)
class Lattice:
    """One story's H states in story order, between a start state (the first) and an end state (the last)."""

    words: list[str]
    positions: Any
    emissions: Any
    """[state]: log P(the H state emits its story word) − log P(a G state does)."""
    transitions: Any
    """log P(headline word | those before): [from, to], or [before, from, to] with trigrams."""


def decode(lattice: Lattice, penalties: Penalties) -> list[int]:
    """The states of the headline's words."""
    path, step, direction, growth = best_path(lattice, penalties), 0.5, 0, 2.0
    for _ in range(_TRIES if penalties.limit_length else 0):
        wanted = int(len(path) > LONGEST) - int(len(path) < min(SHORTEST, lattice.positions[-1]))
        if not wanted:
            break
        # The step doubles until the range is overshot, and halves from then on.
        growth = 0.5 if wanted == -direction else growth
        step, direction = step * growth, wanted
        penalties = replace(penalties, length=penalties.length + wanted * step)
        path = best_path(lattice, penalties)
    return path[:LONGEST] if penalties.limit_length else path


def edge_scores(lattice: Lattice, penalties: Penalties) -> Any:
    """[from, to]: all of a step's score except the headline model's part."""
    positions = lattice.positions
    gaps = positions[None, :] - positions[:, None] - 1
    skipped = np.maximum(gaps, 0)
    string, gap = penalties.string * (gaps > 0), penalties.gap * np.log1p(skipped)
    string[0] = gap[0] = gap[:, -1] = 0  # the start and the end are not headline words
    placed = lattice.emissions + penalties.position * positions * (positions < positions[-1])
    return np.where(gaps < 0, -np.inf, penalties.length * np.maximum(gaps - 1, 0) + string + gap + placed)


def best_path(lattice: Lattice, penalties: Penalties) -> list[int]:
    edges, count = edge_scores(lattice, penalties), len(lattice.positions)
    if lattice.transitions.ndim == 3:
        return _best_trigram_path(lattice.transitions, edges)
    edges = (edges + lattice.transitions).T.copy()
    best, came_from = np.zeros(count), [0] * count
    for state in range(1, count):
        totals = best[:state] + edges[state, :state]
        came_from[state] = int(totals.argmax())
        best[state] = totals[came_from[state]]
    path = [came_from[-1]]
    while path[-1]:
        path.append(came_from[path[-1]])
    return path[-2::-1]


def _best_trigram_path(transitions: Any, edges: Any) -> list[int]:
    """The same search over pairs of states."""
    count = len(edges)
    best, came_from = np.full((count, count), -np.inf), np.zeros((count, count), np.int64)
    best[0] = edges[0] + transitions[0, 0]
    for state in range(1, count - 1):
        totals = best[:state, state, None] + transitions[:state, state]
        best[state], came_from[state] = totals.max(axis=0) + edges[state], totals.argmax(axis=0)
    path = [count - 1, int(best[:, -1].argmax())]
    while path[-1]:
        path.append(int(came_from[path[-1], path[-2]]))
    return path[-2:0:-1]
