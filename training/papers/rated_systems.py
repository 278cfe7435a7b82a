"""The examples and systems that a rating sheet compares."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from monitor.generator.baselines.hmm.model import Hmm
from monitor.generator.baselines.hmm.viterbi import Penalties
from training.corpus.pairs import Pair
from training.models.writer.examples import select
from training.papers.hmm import PENALTIES
from training.papers.ratings import Scheme
from training.papers.runs import Row, Runs
from training.papers.tables import INPUTS

_FILTERED_SHARE = 143 / 200


def rated_systems(runs: Runs, scheme: Scheme, count: int, seed: int) -> tuple[list[Pair], dict[str, list[str]]]:
    rng = Random(seed)
    filtered = select(runs.test, "filtered")
    pairs = rng.sample(filtered, min(len(filtered), round(_FILTERED_SHARE * count))) if scheme == "updates" else []
    others = [pair for pair in runs.test if scheme == "hmm" or not (pair.updated and pair.passed)]
    pairs += rng.sample(others, min(len(others), count - len(pairs)))
    systems = {"The editor": [pair.new_headline for pair in pairs]}
    if scheme == "hmm":
        return pairs, systems | {name: [hmm.headline(p.new_body) for p in pairs] for name, hmm in _hmm_stages().items()}
    systems["Copy H1"] = [pair.old_headline for pair in pairs]
    for name in ("b2", "h1+b2", "h1+changes"):
        # As in the paper's pipeline, a headline that the classifier lets stand is copied.
        written = iter(runs.predictions(Row("bart", name), [pair for pair in pairs if pair.passed]))
        systems[INPUTS[name]] = [next(written) if pair.passed else pair.old_headline for pair in pairs]
    return pairs, systems


def _hmm_stages() -> dict[str, Hmm]:
    """The shipped model's penalties, switched on in turn."""
    full = Hmm.load()
    stages = {"Base": replace(full, penalties=Penalties(), variants="none")}
    for count, name in enumerate(PENALTIES, start=1):
        penalties = Penalties(**{key: getattr(full.penalties, key) for key in PENALTIES[:count]}, limit_length=True)
        stages[f"+ {name} penalty"] = replace(full, penalties=penalties, variants="none")
    return stages | {"+ variants": full}
