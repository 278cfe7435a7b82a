"""Make revisions in which a headline gains or changes a whole phrase, by taking it out of a real story.

The real headline is the answer, so the phrase is always joined to the right words.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from monitor.text.words import text_stems
from training.corpus.pairs import Pair, Story, lead_stems

_CLAUSE_JOINS = ("as", "after", "amid", "while", "but", "despite", "following")
_PHRASE_JOINS = ("over", "in", "at", "on", "for", "with", "to", "before", "during", "from", "against", "near")
_JOIN = re.compile(rf",? ({'|'.join(_CLAUSE_JOINS + _PHRASE_JOINS)}) |[,;] ", re.IGNORECASE)
_SHORTEST_PART = 4


def phrase_pairs(stories: Sequence[Story], rng: Random) -> Iterator[Pair]:
    """One pair from each story that suits, in a random order."""
    endings = defaultdict(list)
    for story in stories:
        for join in _joins(story.headline):
            endings[story.source, _kind(join)].append(story.headline[join.start() :])
    for story in rng.sample(stories, len(stories)):
        if not (joins := _joins(story.headline)):
            continue
        join = rng.choice([join for join in joins if _kind(join) in _CLAUSE_JOINS] or joins)
        start, end = story.headline[: join.start()], story.headline[join.end() :]
        if _kind(join) in ("as", "after") and len(end.split()) >= _SHORTEST_PART and rng.random() < 0.5:
            kept, other = end[0].upper() + end[1:], ""  # what was the news has become the background
        else:
            kept, other = start, rng.choice(endings[story.source, _kind(join)]) * (rng.random() < 0.7)
        news = text_stems(story.headline) - text_stems(kept + other)
        if news and news <= lead_stems(story.body):
            yield Pair(story.source, kept + other, _without(story.body, news, other), story.headline, story.body)


def _joins(headline: str) -> list[re.Match[str]]:
    if re.search(r"""(?:^|\s)['"‘“]""", headline):
        return []  # a cut could leave half a quotation
    return [join for join in _JOIN.finditer(headline) if len(headline[: join.start()].split()) >= _SHORTEST_PART]


def _kind(join: re.Match[str]) -> str:
    return (join[1] or ",").lower()


def _without(body: str, news: frozenset[str], other: str) -> str:
    """The body less the words that tell the news and those just before them, with `other` in their place."""
    words = body.split(" ")
    news_places = [index for index, word in enumerate(words) if text_stems(word) & news]
    cut = {index - back for index in news_places for back in range(3)}
    return " ".join(
        other.strip() if i == news_places[0] else word
        for i, word in enumerate(words)
        if i == news_places[0] or i not in cut
    )
