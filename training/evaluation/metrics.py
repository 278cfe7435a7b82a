"""The paper's five metrics, each from 0 to 1 for one headline, and its significance test."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import mean
from typing import Any

import numpy as np
from nltk.translate import bleu_score, meteor_score
from rapidfuzz.distance import Indel

from monitor.generator.paper.treebank import treebank_tokens

Tokens = Sequence[str]

NAMES = ("METEOR", "ROUGE-L", "BLEU-4", "GLEU", "SARI")
_RESAMPLES = 10_000


class _NoSynonyms:
    """WordNet is a separate download, and a score must not depend on whether it is there."""

    def synsets(self, _: str) -> list[Any]:
        return []


def meteor(guess: Tokens, gold: Tokens) -> float:
    """Banerjee and Lavie's, with exact and stemmed matches."""
    return float(meteor_score.single_meteor_score(gold, guess, wordnet=_NoSynonyms()))


def rouge_l(guess: Tokens, gold: Tokens) -> float:
    """The F1 of the longest common subsequence."""
    return Indel.normalized_similarity(list(guess), list(gold))


def bleu(guess: Tokens, gold: Tokens) -> float:
    """For one sentence, with Lin and Och's add-one smoothing."""
    return float(bleu_score.sentence_bleu([gold], guess, smoothing_function=bleu_score.SmoothingFunction().method2))


def corpus_bleu(guesses: Sequence[Tokens], golds: Sequence[Tokens]) -> float:
    smoothing = bleu_score.SmoothingFunction().method3
    return float(bleu_score.corpus_bleu([[gold] for gold in golds], guesses, smoothing_function=smoothing))


def gleu(old: Tokens, guess: Tokens, gold: Tokens) -> float:
    """Napoles et al.'s: BLEU less the n-grams that the guess kept and the editor removed. Zero counts as one."""
    if not guess:
        return 0.0
    logs = []
    for n in range(1, 5):
        before, guessed, wanted = (_ngrams(tokens, n) for tokens in (old, guess, gold))
        removed = Counter({gram: count for gram, count in before.items() if gram not in wanted})
        logs.append(
            math.log(max(1, (guessed & wanted).total() - (guessed & removed).total()) / max(1, guessed.total()))
        )
    return math.exp(min(0, 1 - len(gold) / len(guess)) + mean(logs))


def sari(old: Tokens, guess: Tokens, gold: Tokens) -> float:
    """The mean F1 of the added, kept and deleted n-grams, for n from 1 to 4."""
    scores = []
    for n in range(1, 5):
        before, guessed, wanted = (set(_ngrams(tokens, n)) for tokens in (old, guess, gold))
        for found, right in (
            (guessed - before, wanted - before),
            (guessed & before, wanted & before),
            (before - guessed, before - wanted),
        ):
            scores.append(set_f1(found, right))
    return mean(scores)


def set_f1(found: set[Any] | frozenset[Any], right: set[Any] | frozenset[Any]) -> float:
    return 2 * len(found & right) / (len(found) + len(right)) if found or right else 1.0


def score_all(rows: Sequence[tuple[str, str, str]], tokenise: Callable[[str], Tokens] = treebank_tokens) -> Any:
    """[headline, metric] in percent, for rows of (old, guess, gold)."""
    scores = [
        (meteor(guess, gold), rouge_l(guess, gold), bleu(guess, gold), gleu(old, guess, gold), sari(old, guess, gold))
        for old, guess, gold in (map(tokenise, row) for row in rows)
    ]
    return 100 * np.array(scores).reshape(-1, len(NAMES))


def paired_bootstrap(better: Any, worse: Any, seed: int = 0) -> float:
    """Berg-Kirkpatrick et al.'s p: how often a resampled lead is at least twice the observed one."""
    lead = np.asarray(better) - np.asarray(worse)
    return float((_resampled_means(lead, seed) >= 2 * lead.mean()).mean())


def interval(values: Any, seed: int = 0) -> tuple[float, float]:
    """The 95% bootstrap interval of a mean."""
    low, high = np.percentile(_resampled_means(np.asarray(values), seed), [2.5, 97.5])
    return float(low), float(high)


def classification(flagged: Any, updated: Any) -> list[float]:
    """Precision, recall, F1 and accuracy, in percent."""
    flagged, updated = np.asarray(flagged, bool), np.asarray(updated, bool)
    hits, found, wanted = int((flagged & updated).sum()), int(flagged.sum()), int(updated.sum())
    shares = hits / max(1, found), hits / max(1, wanted), 2 * hits / max(1, found + wanted), (flagged == updated).mean()
    return [100 * float(share) for share in shares]


def _resampled_means(values: Any, seed: int) -> Any:
    rng = np.random.default_rng(seed)
    return np.array([values[rng.integers(len(values), size=len(values))].mean() for _ in range(_RESAMPLES)])


def _ngrams(tokens: Tokens, n: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(tokens[start : start + n]) for start in range(len(tokens) - n + 1))
