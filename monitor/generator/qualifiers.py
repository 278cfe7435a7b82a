"""Find a candidate that changes what qualifies a claim: a hedge, a limit, the speaker, or the label before a colon."""

from __future__ import annotations

import re
from itertools import pairwise

from monitor.generator.base import StaleStory
from monitor.text.bounds import bound_of, bounds_on
from monitor.text.lexicon import verb_forms
from monitor.text.sentences import OPENING_SENTENCES, Sentence
from monitor.text.words import stem

_HEDGES = frozenset("alleged allegedly suspected reportedly feared".split())
_SEEMING = _HEDGES | frozenset("appear appears appeared appearing apparent apparently seems seemed seemingly".split())
_LEGAL = frozenset("accused charged charges trial suspect suspects".split())
_MAYBE = frozenset("may might could nearly almost".split())
_SAYS = frozenset("say says claim claims allege alleges call calls".split())
_ATTRIBUTING = frozenset("say says said according claim claims claimed alleged alleges reported reports told".split())
_CLOSING_SOURCE = re.compile(
    r"[,-] (?:according to .+|(?:\S+ ){1,5}"
    r"(?P<verb>told|(?:believe|estimate|fear|find|hear|predict|project|report|show|suggest|think|warn)s?))$"
)
"""Most of these verbs are nouns too, so they count only at the end of a headline."""
_KICKER = 4

GUARDED_SENTENCES = OPENING_SENTENCES + 1
"""The guard looks one sentence past the opening for the hedges, negations and deaths that a candidate must keep."""


def lost_qualifier(story: StaleStory, candidate: Sentence) -> str | None:
    """The kind that the candidate has dropped or changed with no ground in the story, if any."""
    checks = (_hedge, _hedged_news, _possibility, _limit, _attribution, _speaker, _kicker)
    return next(filter(None, (check(story, candidate) for check in checks)), None)


def _hedge(story: StaleStory, candidate: Sentence) -> str | None:
    """ "Alleged killer" may not become "killer" while the story still hedges."""
    guarded = {token for sentence in story.change.new[:GUARDED_SENTENCES] for token in sentence.tokens}
    for hedge, word in zip(story.headline.tokens, story.headline.tokens[1:], strict=False):
        dropped = hedge in _HEDGES and word in candidate.tokens and not _HEDGES.intersection(candidate.tokens)
        if dropped and guarded & _HEDGES:
            return "hedge"
    return None


def _hedged_news(story: StaleStory, candidate: Sentence) -> str | None:
    """A claim that the story hedges, as with "appears to show" or "allegedly took", may not be added as a fact."""
    hedged, plain = set[str](), set[str]()
    for sentence in story.change.new[:GUARDED_SENTENCES]:
        words = [token for token in sentence.tokens if stem(token)]
        for before, word in pairwise(["", *words]):
            (hedged if before in _SEEMING else plain).add(stem(word))
    is_qualified = (_SEEMING | _ATTRIBUTING | _LEGAL).intersection(candidate.tokens)
    return "hedge" if (candidate.stems - story.headline.stems) & (hedged - plain) and not is_qualified else None


def _possibility(story: StaleStory, candidate: Sentence) -> str | None:
    """ "May close" becomes "closes", and "nearly 40" becomes "40", only if the story drops the hedge too."""
    tokens, guarded = story.headline.tokens, story.change.new[:GUARDED_SENTENCES]
    for index in (index for index, token in enumerate(tokens) if token in _MAYBE and index):
        word = next(filter(None, map(stem, tokens[index + 1 :])), "")
        is_stated = any(word in sentence.stems and not _MAYBE.intersection(sentence.tokens) for sentence in guarded)
        if word in candidate.stems and not _MAYBE.intersection(candidate.tokens) and not is_stated:
            return "hedge"
    return None


def _limit(story: StaleStory, candidate: Sentence) -> str | None:
    """ "More than 20" may not become "more than 27" when the story says "27", nor "at least" stand for "up to"."""
    for number in candidate.numbers:
        bound = bound_of(candidate, number.start)
        if not (bound.is_plain or bound.words in story.limits):
            continue
        stated, kept = bounds_on(number.value, story.change.new), bounds_on(number.value, [story.headline])
        if stated and not any(map(bound.follows_from, stated + kept)):
            return "limit"
    return None


def _attribution(story: StaleStory, candidate: Sentence) -> str | None:
    """What "police say" or "a study finds" does not become a plain fact while the lead still has someone saying it."""
    headline, lead = story.headline, story.change.new[:1]
    closing = _CLOSING_SOURCE.search(headline.key)
    verbs = _ATTRIBUTING.union(verb_forms(closing["verb"]).values() if closing and closing["verb"] else ())
    is_attributed = (_SAYS | verbs).intersection(candidate.tokens) or _CLOSING_SOURCE.search(candidate.key)
    is_dropped = (closing or _SAYS.intersection(headline.tokens)) and not is_attributed
    is_same_claim = len(candidate.stems - headline.stems) < 2
    is_still_said = any(verbs.intersection(sentence.tokens) for sentence in lead)
    return "attribution" if is_dropped and is_same_claim and is_still_said else None


def _speaker(story: StaleStory, candidate: Sentence) -> str | None:
    """A closing ", the mayor says" needs a sentence in which the mayor has to do with most of the claim."""
    claim, _, speaker = map(Sentence, candidate.text.rpartition(", "))
    newcomers = speaker.stems - story.headline.stems
    if not claim.stems or not newcomers or not _ATTRIBUTING.intersection(speaker.tokens[-1:]):
        return None
    spoken = (s.stems & claim.stems for s in story.change.new if newcomers & s.stems)
    return None if any(2 * len(words) >= len(claim.stems) for words in spoken) else "attribution"


def _kicker(story: StaleStory, candidate: Sentence) -> str | None:
    """The words before a colon say whom the rest is about. Others may not stand before the same claim."""
    before, after = (Sentence(s.text.partition(": ")[0] if ": " in s.text else "") for s in (story.headline, candidate))
    added = candidate.stems - story.headline.stems
    is_swapped = before.stems - after.stems and added and added <= after.stems
    return "kicker" if is_swapped and len(before.words) <= _KICKER and not story.swaps else None
