"""Greedy and beam search over an exported BART, for a batch of articles at once."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.generator.bart.engine import OnnxBart, Source
from monitor.infra.onnx_sessions import Floats

MAX_OUTPUT_TOKENS = 48

_DRAFT = 8


class Hypothesis(NamedTuple):
    """A finished sequence of tokens."""

    tokens: tuple[int, ...]
    """Without the start and end tokens."""
    log_prob: float


def greedy(model: OnnxBart, source: Source, drafts: Sequence[Sequence[int]] | None = None) -> list[Hypothesis]:
    """The likeliest token at each step.

    A new headline mostly repeats the old one and the lead, so with `drafts` each pass also checks the tokens that
    follow there. The result is the same in fewer passes.
    """
    cache, end = model.start(source), model.manifest.end_token
    active = list(range(len(source.shortlists)))
    written: list[list[int]] = [[] for _ in active]
    totals = [0.0 for _ in active]
    drafts = drafts and [[p for p in s.places(d) if p >= 0] for s, d in zip(source.shortlists, drafts, strict=True)]
    pending = list(model.manifest.start_tokens)
    while active:
        guesses = [_guess(written[a], drafts[a]) if drafts else [] for a in active]
        rows = [(written[a][-1:] or pending) + guess for a, guess in zip(active, guesses, strict=True)]
        tokens, _ = model.pad(rows)
        log_probs = model.decode(cache, tokens[:, None])[:, 0]
        going = []
        for row, (article, guess) in enumerate(zip(active, guesses, strict=True)):
            first = len(rows[row]) - len(guess) - 1
            for position, expected in enumerate([*guess, None], start=first):
                token = int(log_probs[row, position].argmax())
                totals[article] += float(log_probs[row, position, token])
                written[article].append(token)
                finished = token == end or len(written[article]) >= MAX_OUTPUT_TOKENS
                if finished or token != expected:
                    break
            cache.visible[row, 0, cache.visible.shape[2] - tokens.shape[1] + position + 1 :] = False
            if not finished:
                going.append(row)
        if going:
            model.keep(cache, np.array(going, np.int64))
        active = [active[row] for row in going]
    # A headline that was cut off by the length limit is no headline.
    return [
        Hypothesis(tuple(shortlist.tokens(row[:-1])), total) if row[-1] == end else Hypothesis((), -np.inf)
        for shortlist, row, total in zip(source.shortlists, written, totals, strict=True)
    ]


def _guess(written: list[int], draft: Sequence[int]) -> list[int]:
    """What follows in the draft after the longest match with the end of the text so far."""
    if not written:
        return list(draft[:_DRAFT])
    for size in range(min(3, len(written)), 0, -1):
        for start in range(len(draft) - size):
            if list(draft[start : start + size]) == written[-size:]:
                return list(draft[start + size : start + size + _DRAFT])
    return []


def beam_search(
    model: OnnxBart, source: Source, beams: int, repeatable: Sequence[Sequence[int]] | None = None
) -> list[list[Hypothesis]]:
    """Each article's best `beams` finished hypotheses, the likeliest first.

    No bigram of tokens is written twice, unless the article's `repeatable` text (its old headline) has it twice.
    """
    cache, end = model.start(source), model.manifest.end_token
    active = list(range(len(source.shortlists)))
    live = [[Hypothesis((), 0.0)] for _ in active]
    done: list[list[Hypothesis]] = [[] for _ in active]
    exempt = [
        _repeated_bigrams(source.shortlists[article].places(repeatable[article])) if repeatable else set()
        for article in active
    ]
    tokens = np.tile(np.array(model.manifest.start_tokens, np.int64), (len(active), 1, 1))
    for _ in range(MAX_OUTPUT_TOKENS):
        log_probs = model.decode(cache, tokens)[:, :, -1]
        going, parents = [], []
        for row, article in enumerate(active):
            ranked = extend(live[article], log_probs[row], beams, exempt[article])
            done[article] += [Hypothesis(h.tokens[:-1], h.log_prob) for _, h in ranked[:beams] if h.tokens[-1] == end]
            done[article] = sorted(done[article], key=lambda h: -h.log_prob)[:beams]
            chosen = [(parent, h) for parent, h in ranked if h.tokens[-1] != end][:beams]
            live[article] = [hypothesis for _, hypothesis in chosen]
            # A log-probability only falls, so nothing can displace a full list that is ahead of the best live beam.
            if len(done[article]) < beams or done[article][-1].log_prob < live[article][0].log_prob:
                going.append(row)
                parents.append([parent for parent, _ in chosen])
        if not going:
            break
        model.keep(cache, np.array(going, np.int64), np.array(parents, np.int64))
        active = [active[row] for row in going]
        tokens = np.array([[h.tokens[-1:] for h in live[article]] for article in active], np.int64)
    return [
        [Hypothesis(tuple(shortlist.tokens(h.tokens)), h.log_prob) for h in found]
        for shortlist, found in zip(source.shortlists, done, strict=True)
    ]


def extend(
    live: Sequence[Hypothesis], log_probs: Floats, beams: int, exempt: set[tuple[int, int]]
) -> list[tuple[int, Hypothesis]]:
    """The best 2 × `beams` continuations, so that `beams` remain even if every hypothesis also ends here."""
    for parent, (tokens, _) in enumerate(live):
        seen = [b for a, b in pairwise(tokens) if a == tokens[-1] and (a, b) not in exempt]
        log_probs[parent, seen] = -np.inf
    totals = (log_probs + np.array([[h.log_prob] for h in live], np.float32)).ravel()
    # The first beam alone gives a floor, which spares a partial sort of every beam's vocabulary.
    floor = np.partition(totals[: log_probs.shape[1]], -2 * beams)[-2 * beams]
    above = np.flatnonzero(totals >= floor)
    best = above[np.argsort(-totals[above], kind="stable")[: 2 * beams]]
    steps = (divmod(int(index), log_probs.shape[1]) for index in best)
    return [
        (parent, Hypothesis((*live[parent].tokens, token), float(totals[index])))
        for index, (parent, token) in zip(best, steps, strict=True)
    ]


def _repeated_bigrams(tokens: Sequence[int]) -> set[tuple[int, int]]:
    bigrams = list(pairwise(tokens))
    return {bigram for bigram in bigrams if bigrams.count(bigram) > 1}
