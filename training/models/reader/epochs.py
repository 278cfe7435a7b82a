"""Which labelled and made-up pairs the reader sees in each epoch."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from tokenizers import Tokenizer

from monitor.text.passages import Excerpt
from monitor.text.words import dice
from training.corpus.labelled import LabelledPair, read_labelled_split
from training.models.reader.examples import ReaderExample, encode_example
from training.synthetic.mix import SyntheticMix

_WITHOUT_HISTORY = 0.25
"""The share of pairs that are shown as a story is when it is first seen."""


class LabelledEpochs:
    """`share` thins all but the candidates, of which `verdicts` are a real writer's."""

    def __init__(self, data: Path, verdicts: Sequence[LabelledPair] = (), share: float = 1) -> None:
        self._labelled, self._verdicts, self._share = read_labelled_split(data, "train"), verdicts, share
        self._synthetic = SyntheticMix(data, self._labelled)
        texts = (pair.model_dump_json(exclude_defaults=True) for pair in (*self._labelled, *verdicts))
        self.identity = {"data": hashlib.sha256("".join(texts).encode()).hexdigest(), "share": share}

    def examples(self, rng: Random, tokenizer: Tokenizer) -> list[ReaderExample]:
        pairs = [*_shown(self._labelled, rng), *self._synthetic.sample(rng)]
        pairs = rng.sample(pairs, math.ceil(self._share * len(pairs)))
        false, true = ([pair for pair in self._verdicts if pair.needs_alert == is_false] for is_false in (True, False))
        pairs += [*false, *rng.sample(true, min(len(true), 3 * len(false) // 2)), *self._synthetic.candidates(rng)]
        return [encode_example(pair, tokenizer) for pair in pairs]


def _shown(labelled: Sequence[LabelledPair], rng: Random) -> Iterator[LabelledPair]:
    """Each pair that needs an alert, often with its mended headline as one that fits, and most other pairs."""
    for pair in labelled:
        if pair.needs_alert or rng.random() < 0.4 or _lead_changed(pair.excerpt()):
            is_hidden = rng.random() < _WITHOUT_HISTORY
            yield pair.replace(old_body=None) if is_hidden else pair
        if pair.mended and pair.needs_alert and rng.random() < 0.45:
            yield pair.as_mended() if rng.random() < 0.4 else pair.as_mended().replace(old_body=None)


def _lead_changed(excerpt: Excerpt) -> bool:
    lead = excerpt.passages[0]
    return lead.changed and (lead.before is None or dice(lead.before.terms, lead.sentence.terms) < 0.8)
