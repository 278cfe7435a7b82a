"""Mine pairs from a publisher's successive articles on one event: the second reads like an update of the first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from sklearn.feature_extraction.text import TfidfVectorizer

from monitor.text.words import text_stems
from training.corpus.pairs import Pair, Story

_DAYS_APART = 4
_ALIKE = 0.34
_COPY = 0.97


def successive_pairs(stories: Sequence[Story]) -> Iterator[Pair]:
    """Pair each story with the same publisher's most similar headline of the days before."""
    stories = sorted(stories, key=lambda story: story.day)
    vectors = TfidfVectorizer(analyzer=text_stems, binary=True).fit_transform(story.headline for story in stories)
    days = defaultdict(list)
    for index, story in enumerate(stories):
        days[story.source, date.fromisoformat(story.day).toordinal()].append(index)
    for (source, day), today in days.items():
        recent = [index for back in range(_DAYS_APART, -1, -1) for index in days.get((source, day - back), ())]
        likeness = (vectors[today] @ vectors[recent].T).toarray()
        for row, index in zip(likeness, today, strict=True):
            row[recent.index(index) :] = 0
            row[row > _COPY] = 0
            if row.max() >= _ALIKE:
                old, new = stories[recent[row.argmax()]], stories[index]
                yield Pair(source, old.headline, old.body, new.headline, new.body)
