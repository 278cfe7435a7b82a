"""Beam search over an exported BART, best first and with drafts, for a batch of articles at once.

Plain beam search reads all of the decoder's weights once for each token. But a new headline mostly repeats the old one,
the story and the other beams. So each pass here scores the likeliest prefixes, of any length, each with a guess at how
it goes on. A wrong guess costs only time, and a prefix that is below the worst finished hypothesis is never scored.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.generator.bart.engine import OnnxBart, Source
from monitor.infra.onnx_sessions import Floats

MAX_OUTPUT_TOKENS = 48

_ROWS = 12
"""Tokens in one pass. It is the same for every pass, so that no sum depends on what else is in the batch."""
_GUESS_COST = 0.6
"""What a guessed token is taken to cost, in choosing what to score."""

Prefix = tuple[int, ...]


class Hypothesis(NamedTuple):
    """A finished sequence of tokens."""

    tokens: tuple[int, ...]
    """Without the start and end tokens."""
    log_prob: float


def beam_search(
    model: OnnxBart, source: Source, beams: int, headlines: Sequence[Sequence[int]]
) -> list[list[Hypothesis]]:
    """Each article's best `beams` finished hypotheses, the likeliest first. One beam is greedy decoding.

    With more, no bigram of tokens is written twice, unless the article's old headline has it twice.
    """
    start, end = model.manifest.start_tokens, model.manifest.end_token
    searches = [
        _Search(beams, start, end, shortlist.places(headline), shortlist.places(prompt))
        for shortlist, headline, prompt in zip(source.shortlists, headlines, source.prompts, strict=True)
    ]
    cache, active = model.start(source), searches
    while going := [(row, search, wanted) for row, search in enumerate(active) if (wanted := search.wanted())]:
        model.keep(cache, [row for row, _, _ in going])
        active, first = [search for _, search, _ in going], cache.length
        places = np.full((len(going), _ROWS), model.manifest.pad_token)
        visible = np.zeros((*places.shape, first + _ROWS), np.bool_)
        for article, (_, search, wanted) in enumerate(going):
            for row, prefix in enumerate(wanted):
                search.slots[prefix] = slots = [*search.slots[prefix[:-1]], first + row]
                places[article, row], visible[article, row, slots] = prefix[-1], True
        for (_, search, wanted), log_probs in zip(going, model.decode(cache, places, visible), strict=True):
            search.scored |= zip(wanted, log_probs, strict=False)
    return [
        [Hypothesis(tuple(shortlist.tokens(prefix[len(start) : -1])), -cost) for cost, prefix in search.finished]
        for shortlist, search in zip(source.shortlists, searches, strict=True)
    ]


class _Search:
    """One article's tree of prefixes, as places in its shortlist. A cost is a negated log-probability."""

    def __init__(self, beams: int, start: Prefix, end: int, headline: list[int], prompt: list[int]) -> None:
        self._beams, self._start, self._end = beams, start, end
        self.slots: dict[Prefix, list[int]] = {(): []}
        """Where the decoder's cache has each token of a prefix."""
        self.scored: dict[Prefix, Floats] = {}
        self.finished: list[tuple[float, Prefix]] = []
        self._frontier = [(0.0, start)]
        self._costs_by_length: dict[int, list[float]] = defaultdict(list)
        bigrams = list(pairwise(headline))
        self._repeatable = {bigram for bigram in bigrams if bigrams.count(bigram) > 1}
        self._guesses: dict[Prefix, int] = {}
        for text in (prompt, headline):
            for length in range(len(text) - 1, 0, -1):
                self._learn(tuple(text[max(0, length - 2) : length]), text[length])

    def wanted(self) -> list[Prefix]:
        """Go as far as the scores allow, and name the prefixes to score next, each after its parent."""
        waiting: list[tuple[float, Prefix]] = []
        while self._frontier and len(waiting) < _ROWS and self._frontier[0][0] < self._worst_cost():
            cost, prefix = item = heappop(self._frontier)
            rivals = self._costs_by_length[len(prefix)]
            if bisect_left(rivals, cost) >= self._beams:
                continue
            if prefix[-1] == self._end and len(prefix) > len(self._start):
                self.finished = sorted([*self.finished, item])[: self._beams]
            elif prefix in self.scored:
                insort(rivals, cost)
                self._expand(cost, prefix)
            elif len(prefix) < len(self._start) + MAX_OUTPUT_TOKENS:
                waiting.append(item)
        for item in waiting:
            heappush(self._frontier, item)
        return self._with_guesses(waiting)

    def _with_guesses(self, queue: list[tuple[float, Prefix]]) -> list[Prefix]:
        rows = [] if self.scored else [self._start[:-1]]
        while queue and len(rows) < _ROWS:
            cost, prefix = heappop(queue)
            rows.append(prefix)
            guess = self._guesses.get(prefix[-2:], self._guesses.get(prefix[-1:], -1))
            if guess not in (-1, self._end) and cost + _GUESS_COST < self._worst_cost():
                heappush(queue, (cost + _GUESS_COST, (*prefix, guess)))
        return rows

    def _worst_cost(self) -> float:
        """A cost only rises, so nothing from here on can displace a finished hypothesis."""
        return self.finished[-1][0] if len(self.finished) == self._beams else np.inf

    def _expand(self, cost: float, prefix: Prefix) -> None:
        log_probs, written = self.scored[prefix], prefix[len(self._start) :]
        if self._beams > 1 and prefix[-1] in written[:-1]:
            repeats = [b for a, b in pairwise(written) if a == written[-1] and (a, b) not in self._repeatable]
            log_probs[repeats] = -np.inf
        places, worst = log_probs.argpartition(-self._beams)[-self._beams :], self._worst_cost()
        best = list(zip(log_probs[places].tolist(), places.tolist(), strict=True))
        for log_prob, token in best:
            if cost - log_prob < worst:
                heappush(self._frontier, (cost - log_prob, (*prefix, token)))
        self._learn(prefix[-2:], max(best)[1])

    def _learn(self, context: Prefix, token: int) -> None:
        self._guesses[context] = self._guesses[context[-1:]] = token
