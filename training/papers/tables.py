"""Tables 3, A.3, A.5 and A.6 of "Updated Headline Generation", on our data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np

from monitor.detector.classifier import Classifier
from monitor.generator.bart.representations import Representation
from monitor.generator.paper.treebank import treebank_tokens
from monitor.settings import Settings
from monitor.text.diff import Change, diff_tokens
from monitor.text.sentences import Sentence, split_sentences
from training.corpus.pairs import Pair, read_split
from training.corpus.update_filter import UpdateFilter
from training.evaluation import metrics
from training.evaluation.tables import Table
from training.models.classifier import train_classifier
from training.models.writer.examples import Selection, select
from training.papers.runs import Row, Runs

INPUTS: dict[Representation, str] = {
    "h1": "H1",
    "b2": "B2",
    "h1+b2": "H1 + B2",
    "h1+b2+b1": "H1 + B2 + B1",
    "h1+edits": "H1 + B edits",
    "h1+changes": "H1 + B edits (change only)",
}
BART_INPUTS = [name for name in INPUTS if name != "h1+b2+b1"]

_TRAINED_ON: dict[Selection, str] = {
    "all": "Positives and negatives",
    "positive": "All positives",
    "filtered": "Filtered positives",
}
_CLASSIFICATION = ["Precision", "Recall", "F1", "Accuracy"]

Tokenise = Callable[[str], Sequence[str]]


def scores(pairs: Sequence[Pair], guesses: Sequence[str], tokenise: Tokenise = treebank_tokens) -> Any:
    rows = [(pair.old_headline, guess, pair.new_headline) for pair, guess in zip(pairs, guesses, strict=True)]
    return metrics.score_all(rows, tokenise)


def substitution(pair: Pair) -> str:
    """The paper's rule: where the body replaced one token by one, and the headline has it, so does the headline."""
    edits = diff_tokens(treebank_tokens(pair.old_body), treebank_tokens(pair.new_body))
    swaps = {e.old[0]: e.new[0] for e in reversed(edits) if e.action == "replace" and len(e.old) == len(e.new) == 1}
    headline = Sentence(pair.old_headline)
    text = headline.text
    for token, (start, end) in reversed(list(zip(headline.tokens, headline.offsets, strict=True))):
        if token in swaps and Sentence(token).stems:
            text = text[:start] + swaps[token] + text[end:]
    return text


def generation_table(runs: Runs, tokenise: Tokenise) -> Table:
    pairs = select(runs.test, "filtered")
    systems = {
        ("Rule", "Copy H1"): [pair.old_headline for pair in pairs],
        ("Rule", "Lead-1"): [split_sentences(pair.new_body)[0].text for pair in pairs],
        ("Rule", "Substitution"): [substitution(pair) for pair in pairs],
    }
    systems |= {("Pointer", INPUTS[name]): runs.predictions(Row("pointer", name), pairs) for name in INPUTS}
    systems |= {("BART", INPUTS[name]): runs.predictions(Row("bart", name), pairs) for name in BART_INPUTS}
    scored = {key: scores(pairs, guesses, tokenise) for key, guesses in systems.items()}
    rows = [[*key, *(_marked(key, scored, metric) for metric in range(len(metrics.NAMES)))] for key in scored]
    notes = [
        f"{len(pairs):,} filtered positives; at most {runs.minutes:g} processor minutes of training for each model.",
        "Bold is the best of its class. † is not significantly below that (paired bootstrap, p ≥ 0.05).",
    ]
    return Table("Updating the headline (table 3)", ["Model", "Input", *metrics.NAMES], rows, notes)


def _marked(key: tuple[str, str], scored: dict[tuple[str, str], Any], metric: int) -> str:
    best = max((other for other in scored if other[0] == key[0]), key=lambda other: scored[other][:, metric].mean())
    mine = scored[key][:, metric]
    if key == best:
        return f"**{mine.mean():.1f}**"
    return f"{mine.mean():.1f}" + "†" * (metrics.paired_bootstrap(scored[best][:, metric], mine) >= 0.05)


def filtering_table(runs: Runs, tokenise: Tokenise) -> Table:
    rows = []
    for tested in ("filtered", "positive"):
        pairs = select(runs.test, tested)
        for trained, label in _TRAINED_ON.items():
            guesses = runs.predictions(Row("bart", "h1+changes", trained), pairs)
            rows.append(
                [f"{_TRAINED_ON[tested]} ({len(pairs)})", label, *scores(pairs, guesses, tokenise).mean(axis=0)]
            )
    return Table("Filtering the training data (table A.5)", ["Tested on", "Trained on", *metrics.NAMES], rows)


def pipeline_table(runs: Runs, tokenise: Tokenise) -> Table:
    pairs = runs.test
    systems = {label: runs.predictions(Row("bart", "h1+changes", kind), pairs) for kind, label in _TRAINED_ON.items()}
    filtered = systems[_TRAINED_ON["filtered"]]
    systems["Pipeline"] = [guess if p.passed else p.old_headline for p, guess in zip(pairs, filtered, strict=True)]
    rows = []
    for label, guesses in systems.items():
        changed = [tokenise(guess) != tokenise(p.old_headline) for p, guess in zip(pairs, guesses, strict=True)]
        flags = metrics.classification(changed, [pair.updated for pair in pairs])
        rows.append([label, *scores(pairs, guesses, tokenise).mean(axis=0), *flags])
    columns = ["Trained on", *metrics.NAMES, *_CLASSIFICATION]
    return Table("The whole pipeline (table A.6)", columns, rows, [f"{len(pairs):,} positives and negatives."])


def paper_classifier(runs: Runs) -> Classifier:
    path = runs.folder / "paper-classifier.npz"
    if not path.exists():
        train_classifier(runs.data, ["paper"], 0, 0, runs.report).save(path)
    return Classifier.load(path)


def classifier_table(runs: Runs) -> Table:
    pairs, paper, shipped = runs.test, paper_classifier(runs), UpdateFilter.of(Settings())
    updated, changes = [pair.updated for pair in pairs], [Change(pair.old_body, pair.new_body) for pair in pairs]
    share = float(np.mean([pair.updated for pair in read_split(runs.data, "train")]))
    draws = [metrics.classification([rng.random() < share for _ in pairs], updated) for rng in map(Random, range(3))]
    flags = {
        **{f"Change in lead-{n}": [_lead(c.old, n) != _lead(c.new, n) for c in changes] for n in (1, 3, 5)},
        "Logistic regression, the paper's features": [
            paper.score(Sentence(pair.old_headline), change, pair.source) >= paper.threshold
            for pair, change in zip(pairs, changes, strict=True)
        ],
        "The shipped filter": [shipped.passes(pair) for pair in pairs],
    }
    rows = [
        ["Majority label", *metrics.classification([share > 0.5] * len(pairs), updated)],
        ["Random", *np.mean(draws, axis=0)],
        *([name, *metrics.classification(flagged, updated)] for name, flagged in flags.items()),
    ]
    notes = [f"{len(pairs):,} pairs, of which {sum(updated):,} are positive."]
    return Table("Is the headline stale? (table A.3)", ["", *_CLASSIFICATION], rows, notes)


def _lead(sentences: Sequence[Sentence], count: int) -> list[str]:
    return [sentence.key for sentence in sentences[:count]]
