"""The paper's analyses: figures 2 to 4, the classifier's weights, and what it passes and rejects."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from monitor.detector.classifier import Classifier
from monitor.generator.paper.treebank import treebank_tokens
from monitor.text.diff import Change
from monitor.text.sentences import Sentence
from training.corpus.pairs import Pair
from training.evaluation import metrics
from training.evaluation.tables import Table
from training.models.writer.examples import select
from training.papers.attention import SPANS, measure_attention
from training.papers.runs import Row, Runs
from training.papers.tables import BART_INPUTS, INPUTS, scores

_BUCKETS = 5
_WEIGHTS_SHOWN = 12


def jaccard_gain(runs: Runs, output: Path) -> Table:
    """Figure 2: each input's GLEU less that of B2, by how much of the headline the editor kept."""
    pairs = select(runs.test, "filtered")
    sets = [(set(treebank_tokens(p.old_headline)), set(treebank_tokens(p.new_headline))) for p in pairs]
    buckets = np.array([min(_BUCKETS - 1, int(_BUCKETS * len(a & b) / len(a | b))) for a, b in sets])
    column = metrics.NAMES.index("GLEU")
    gleu = {name: scores(pairs, runs.predictions(Row("bart", name), pairs))[:, column] for name in BART_INPUTS}
    used = sorted(set(buckets))
    labels = [f"{b / _BUCKETS:.1f}–{(b + 1) / _BUCKETS:.1f} ({(buckets == b).sum()})" for b in used]
    gains = {INPUTS[n]: [float((gleu[n] - gleu["b2"])[buckets == b].mean()) for b in used] for n in gleu if n != "b2"}
    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    for place, (name, values) in enumerate(gains.items()):
        axes.bar(np.arange(len(used)) + 0.2 * place - 0.3, values, 0.2, label=name)
    axes.set(
        xticks=range(len(used)),
        xticklabels=labels,
        ylabel="GLEU less that of B2",
        xlabel="Jaccard similarity of H1 and H2 (pairs)",
    )
    axes.legend()
    note = _save(figure, output / "jaccard.png")
    return Table(
        "Gain over B2 by Jaccard bucket (figure 2)", ["", *labels], [[n, *v] for n, v in gains.items()], [note]
    )


def attention_by_span(runs: Runs, output: Path) -> Table:
    """Figures 3 and 4, for the model that reads only the changes."""
    found = list(measure_attention(runs.model(Row("bart", "h1+changes")), select(runs.test, "filtered")))
    by_layer = 100 * np.array([attention.shares.mean(axis=1) for attention in found])
    figure = Figure((8, 4), layout="constrained")
    axes, layers = figure.subplots(), range(1, by_layer.shape[1] + 1)
    for index, span in enumerate(SPANS):
        values = by_layer[:, :, index]
        axes.errorbar(
            layers, values.mean(axis=0), 1.96 * values.std(axis=0) / len(values) ** 0.5, label=span, capsize=3
        )
    axes.set(xlabel="Decoder layer", ylabel="Attention, % (mean and 95% interval)")
    axes.legend()
    notes = [_save(figure, output / "attention-by-layer.png")]

    one, figure = found[0], Figure((9, 3), layout="constrained")
    excess, axes = (one.shares.mean(axis=0) - one.uniform).T, figure.subplots()
    figure.colorbar(
        axes.imshow(excess, cmap="RdBu_r", vmin=-abs(excess).max(), vmax=abs(excess).max()), label="Above uniform"
    )
    axes.set_xticks(range(len(one.written)), one.written, rotation=60, ha="right", parse_math=False)
    axes.set_yticks(range(len(SPANS)), SPANS)
    notes.append(_save(figure, output / "attention-one-headline.png"))
    tokens = 100 * np.mean([attention.uniform for attention in found], axis=0)
    means = by_layer.mean(axis=0)
    rows = [[span, tokens[i], means[:, i].mean(), means[0, i], means[-1, i]] for i, span in enumerate(SPANS)]
    return Table(
        "Decoder attention, % (figure 3)",
        ["Span", "Of tokens", "Of attention", "First layer", "Last layer"],
        rows,
        notes,
    )


def classifier_weights(classifier: Classifier, pairs: Sequence[Pair], output: Path) -> Table:
    """Appendix A.1. A weight is multiplied by its feature's standard deviation, so that weights can be compared."""
    rows = [classifier.features.of(Sentence(p.old_headline), Change(p.old_body, p.new_body), p.source) for p in pairs]
    weights = {name: weight * float(np.std([row[name] for row in rows])) for name, weight in classifier.weights.items()}
    ordered = sorted(weights, key=weights.__getitem__, reverse=True)
    shown = list(dict.fromkeys(ordered[:_WEIGHTS_SHOWN] + ordered[-_WEIGHTS_SHOWN:]))
    figure = Figure((8, 6), layout="constrained")
    figure.subplots().barh(shown[::-1], [weights[name] for name in shown[::-1]])
    notes = [f"{len(weights)} of {len(rows[0]):,} features have a weight.", _save(figure, output / "weights.png")]
    table = [[name, f"{weights[name]:+.3f}", _meaning(name, classifier)] for name in shown]
    return Table("The classifier's weights (appendix A.1)", ["Feature", "Weight", "Topic or wire"], table, notes)


def _meaning(name: str, classifier: Classifier) -> str:
    kind, number, topics = name.partition(".")[0], name.rpartition(".")[2], classifier.features.topics
    if kind == "topic" and topics:
        return ", ".join(topics.vocabulary[index] for index in np.argsort(-topics.components[int(number)])[:10])
    return classifier.features.wires[int(number)] if kind == "wire" else ""


def filter_samples(pairs: Sequence[Pair], count: int, seed: int) -> Table:
    """Table A.7. It quotes publishers' headlines, so it is printed and never saved."""
    changed, rng = [pair for pair in pairs if pair.updated], Random(seed)
    groups = {
        "Passed": [p for p in changed if p.passed],
        "Rejected": [p for p in changed if not p.passed],
        "Random": changed,
    }
    rows = [
        [name, p.old_headline, p.new_headline]
        for name, of in groups.items()
        for p in rng.sample(of, min(count, len(of)))
    ]
    return Table("What the filter passes and rejects (table A.7)", ["", "Old headline", "New headline"], rows)


def _save(figure: Any, path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    return f"Plotted in {path}."
