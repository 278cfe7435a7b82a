"""Forecast, word by word, an editor's next headline: which words stay, and which of the lead's come in.

BART learns only from changes whose words it can see. These trees learn from every change, so they know how little of
an editor's wording can be foreseen, and when a headline is better left nearly alone.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from monitor.detector.trees import Trees
from monitor.generator.brief import Brief
from monitor.generator.stitches import Word, clauses, content_words
from monitor.text.diff import diff_tokens
from monitor.text.facts import find_facts, is_common_word
from monitor.text.lexicon import lemmas
from monitor.text.sentences import Sentence, terms_of
from monitor.text.words import dice, stem

SHIPPED = Path(__file__).parents[1] / "models" / "forecast.npz"

Features = dict[str, dict[str, float]]
"""For each word's stem."""

_SENTENCES, _OPENING_WORDS, _LONGEST_HEADLINE, _TIGHT_EDIT, _FAR = 4, 40, 40, 4, 30


class Chances(NamedTuple):
    kept: dict[str, float]
    added: dict[str, float]


class Forecast(NamedTuple):
    kept: Trees
    added: Trees

    def of(self, brief: Brief) -> Chances:
        return Chances(
            *(
                {word: 0.5 + math.tanh(trees.total(values) / 2) / 2 for word, values in features.items()}
                for trees, features in zip(self, word_features(brief), strict=True)
            )
        )

    def save(self, path: Path) -> None:
        arrays = {f"{part}.{k}": v for part, trees in self._asdict().items() for k, v in trees._asdict().items()}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)


@cache
def load_forecast(path: Path = SHIPPED) -> Forecast:
    with np.load(path, allow_pickle=False) as arrays:
        return Forecast(*(Trees(*(arrays[f"{part}.{name}"] for name in Trees._fields)) for part in Forecast._fields))


def word_features(brief: Brief) -> tuple[Features, Features]:
    """Of the headline's words, and of the other words of the new opening."""
    story = _Story(brief)
    return story.headline_words(), story.opening_words()


class _Story:
    def __init__(self, brief: Brief) -> None:
        change, self._brief = brief.change, brief
        self._title, self._opening = content_words(brief.headline)[:-1][:_LONGEST_HEADLINE], _opening(change.new)
        title, old, new = (frozenset(w.key for w in ws) for ws in (self._title, _opening(change.old), self._opening))
        self._titled, self._old, self._new = title, old, new
        self._old_lead, self._new_lead = terms_of(change.old[:1]), terms_of(change.new[:1])
        sentences = [*change.old[:_SENTENCES], *change.new[:_SENTENCES]]
        self._names = {fact.value for sentence in sentences for fact in find_facts(sentence) if fact.kind == "name"}
        self._replaced = {
            (stem(a), stem(b))
            for i, j in change.rewrites[:_SENTENCES]
            if i is not None and j is not None
            for edit in diff_tokens(change.old[i].values, change.new[j].values)
            if max(len(edit.old), len(edit.new)) <= _TIGHT_EDIT and edit.action == "replace"
            for a in edit.old
            for b in edit.new
        }
        shares = {"old": old, "new": new, "lost": old - new, "gained": new - old}
        self._whole: dict[str, float] = {
            **{f"headline_{name}": len(title & words) / max(1, len(title)) for name, words in shares.items()},
            "headline_words": len(title),
            "opening_words": len(new),
            "fresh_words": len(new - old),
            "opening_likeness": dice(old, new),
            "lead_likeness": dice(self._old_lead, self._new_lead),
            "is_article": len(change.new) > _SENTENCES,
            "swaps": len(brief.swaps),
        }

    def headline_words(self) -> Features:
        found, old, new = Features(), self._old, self._new
        states = [-1, *((word.key in old) + 2 * (word.key in new) for word in self._title), -1]
        parts = clauses(self._title)
        placed = [(number, clause, index) for number, clause in enumerate(parts) for index in range(len(clause))]
        for place, (number, clause, index) in enumerate(placed):
            word, keys = clause[index], {word.key for word in clause}
            found[word.key] = self._word(word, place) | {
                "in_new": word.key in new,
                "in_old_lead": word.key in self._old_lead,
                "in_new_body": word.key in self._brief.change.new_stems,
                "replaced": any(a == word.key for a, _ in self._replaced),
                "share_before": place / len(placed),
                "clause": number,
                "clauses": len(parts),
                "before_in_clause": index,
                "after_in_clause": len(clause) - index,
                "clause_new": len(keys & new) / len(keys),
                "clause_lost": len(keys & old - new) / len(keys),
                "previous": states[place],
                "next": states[place + 2],
                "after_to": word.link[-1:] == ("to",),
            }
        return found

    def opening_words(self) -> Features:
        found, keys = Features(), [word.key for word in self._opening]
        titled = [place for place, key in enumerate(keys) if key in self._titled]
        for place, word in enumerate(self._opening):
            if word.key in self._titled or word.key in found:
                continue
            before, after = keys[max(0, place - 1) : place], keys[place + 1 : place + 2]
            replaces = {a for a, b in self._replaced if b == word.key}
            found[word.key] = self._word(word, place) | {
                "in_old_body": word.key in self._brief.change.old_stems,
                "replaces": bool(replaces),
                "replaces_headline_word": bool(replaces & self._titled - self._new),
                "is_swapped_in": any(swap.new_value == word.key for swap in self._brief.swaps),
                "count": keys.count(word.key),
                "since_headline_word": min((place - other for other in titled if other < place), default=_FAR),
                "until_headline_word": min((other - place for other in titled if other > place), default=_FAR),
                "previous_old": self._old.issuperset(before),
                "next_old": self._old.issuperset(after),
                "previous_name": bool(self._names.intersection(before)),
                "next_name": bool(self._names.intersection(after)),
            }
        return found

    def _word(self, word: Word, place: int) -> dict[str, float]:
        return self._whole | {
            "place": place,
            "in_old": word.key in self._old,
            "in_new_lead": word.key in self._new_lead,
            "is_name": word.key in self._names or (word.token.isalpha() and not is_common_word(word.token)),
            "is_number": word.key[0].isdigit(),
            "letters": len(word.token),
            **{part: part in lemmas(word.token) for part in ("VERB", "NOUN", "ADJ", "ADV")},
            **{f"ends_{ending}": word.token.endswith(ending) for ending in ("s", "ed", "ing")},
        }


def _opening(body: Sequence[Sentence]) -> list[Word]:
    return [word for sentence in body[:_SENTENCES] for word in content_words(sentence)[:-1]][:_OPENING_WORDS]
