"""Which pairs and candidates the reader sees in each epoch."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from tokenizers import Tokenizer

from monitor.detector.tracking_features import is_summary
from monitor.text.passages import Excerpt
from monitor.text.words import dice
from training.corpus.labelled import LabelledPair, is_held_out, read_labelled_split, read_own_pairs, read_written
from training.models.reader.examples import ReaderExample, encode_example
from training.synthetic import candidates, placement

_WITHOUT_HISTORY = 0.17
"""The share of pairs that are shown as a story is when it is first seen."""
_EASY_FITS, _MENDED, _MOVED = 0.3, 0.12, 0.06
"""The shares of the pairs with an unchanged lead that are shown, and of those that are shown again: under their mended
headline, and with their news moved."""
_DETAILED = 0.4
"""The share of the longer stories that are shown again with a harmless update."""
_SCREEN_WITHOUT_HISTORY, _AS_PUBLISHED = 0.5, 0.2
"""For a screen: a further share of pairs that are shown with no earlier version, and the share whose earlier version is
also shown alone, under the headline that was written for it."""


class LabelledEpochs:
    """`share` thins all but the `verdicts`, which are a real writer's candidates and pairs that were hard to judge.

    Each epoch has the next `written_share` of the written pairs in `data`, and `repeats` times the real pairs and the
    project's own.
    """

    def __init__(
        self,
        data: Path,
        verdicts: Sequence[LabelledPair] = (),
        share: float = 1,
        written_share: float = 1,
        repeats: int = 1,
    ) -> None:
        self._labelled, self._verdicts, self._own = read_labelled_split(data, "train"), verdicts, read_own_pairs(data)
        self._written = [pair for pair in read_written(data) if not is_held_out(pair)]
        self._written.sort(key=lambda pair: hashlib.sha256((pair.story or pair.headline).encode()).digest()[1:])
        self._share, self._written_share, self._repeats = share, written_share, repeats
        pairs = (*self._labelled, *self._written, *self._own, *verdicts)
        digest = hashlib.sha256("".join(pair.model_dump_json(exclude_defaults=True) for pair in pairs).encode())
        self.identity = {"data": digest.hexdigest(), "share": share, "written_share": written_share, "repeats": repeats}

    def examples(self, number: int, rng: Random, tokenizer: Tokenizer) -> list[ReaderExample]:
        count = round(self._written_share * len(self._written))
        written = [self._written[(number * count + index) % len(self._written)] for index in range(count)]
        real = [p for p in self._labelled if p.needs_alert or rng.random() < _EASY_FITS or _lead_changed(p.excerpt())]
        # Whole articles are what the product is for, and few of them need an alert.
        real += [pair for pair in self._labelled if pair.needs_alert and not is_summary(pair.new_body)]
        pairs = [shown for pair in (*self._repeats * [*real, *self._own], *written) for shown in self._shown(pair, rng)]
        pairs = rng.sample(pairs, math.ceil(self._share * len(pairs)))
        pairs += [shown for pair in self._verdicts if not pair.replaces for shown in self._shown(pair, rng)]
        proposed = [pair for pair in self._verdicts if pair.replaces]
        bad, good = ([pair for pair in proposed if pair.needs_alert == is_bad] for is_bad in (True, False))
        pairs += [*bad, *rng.sample(good, min(len(good), len(bad)))]
        return [encode_example(pair, tokenizer) for pair in pairs]

    def _shown(self, pair: LabelledPair, rng: Random) -> Iterator[LabelledPair]:
        return _variants(pair, rng)


class ScreenEpochs(LabelledEpochs):
    """A screen reads no candidates, and most of what it reads is a story with no earlier version."""

    def _shown(self, pair: LabelledPair, rng: Random) -> Iterator[LabelledPair]:
        for shown in _variants(pair, rng):
            if not shown.replaces:
                yield shown.replace(old_body=None) if rng.random() < _SCREEN_WITHOUT_HISTORY else shown
        if pair.old_body and rng.random() < _AS_PUBLISHED:
            yield LabelledPair(headline=pair.headline, new_body=pair.old_body, label="fits", may_be_behind=True)


def _variants(pair: LabelledPair, rng: Random) -> Iterator[LabelledPair]:
    yield pair.replace(old_body=None) if rng.random() < _WITHOUT_HISTORY else pair
    fitting = pair.as_mended() if pair.mended and pair.needs_alert and not is_held_out(pair) else pair
    if rng.random() < _DETAILED and (detailed := placement.detail_appended(fitting, rng)):
        yield detailed
    if placement.has_new_lead(pair) and rng.random() < _MOVED * (1 + pair.needs_alert):
        pair = rng.choice((placement.appended, placement.appended, placement.stacked))(pair, rng)
        yield pair
    if pair.mended and pair.needs_alert and not is_held_out(pair):
        if rng.random() < _MENDED:
            yield pair.as_mended() if rng.random() < 0.4 else pair.as_mended().replace(old_body=None)
        yield from candidates.some_candidates(pair, rng)


def _lead_changed(excerpt: Excerpt) -> bool:
    lead = excerpt.passages[0]
    return lead.changed and (lead.before is None or dice(lead.before.terms, lead.sentence.terms) < 0.8)
