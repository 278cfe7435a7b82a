"""A floor on what the shipped models do together, so that a worse one cannot land unseen."""

import re
import tomllib
from pathlib import Path

import pytest

from tests.support.stories import decide

BOOK = tomllib.loads((Path(__file__).parent / "made_up_pairs.toml").read_text(encoding="utf-8"))


def revisions(number, headline, lead, news, *_):
    old = f"{lead}\n{BOOK['background']}"
    new = {"+": f"{old}\n{news[1:]}", "^": f"{news[1:]}\n{old}"}.get(news[0], f"{news}\n{BOOK['background']}")
    return [{"article_id": number, "version": n, "headline": headline, "body": b} for n, b in enumerate((old, new))]


@pytest.fixture(scope="module")
def decisions():
    history = [revision for number, pair in enumerate(BOOK["pairs"]) for revision in revisions(number, *pair)]
    return decide(*history, detector="reader", generator="auto")


def labelled(decisions, *labels):
    return [
        (pair, decision) for pair, decision in zip(BOOK["pairs"], decisions[1::2], strict=True) if pair[3] in labels
    ]


def test_no_story_is_flagged_when_first_seen(decisions):
    assert [d.headline for d in decisions[::2] if d.outcome != "first_seen"] == []


def test_wrong_headlines_are_caught_and_called_wrong(decisions):
    missed = [pair[0] for pair, decision in labelled(decisions, "wrong") if decision.kind != "wrong"]
    assert len(missed) <= 1, missed


def test_headlines_that_are_behind_are_caught(decisions):
    missed = [pair[0] for pair, decision in labelled(decisions, "behind") if decision.outcome != "stale"]
    assert len(missed) <= 1, missed


def test_headlines_that_fit_are_left_alone(decisions):
    flagged = [(pair[0], d.reason) for pair, d in labelled(decisions, "fits") if d.outcome != "fits"]
    assert len(flagged) <= 1, flagged


def test_a_reason_names_the_stale_words_and_quotes_the_news(decisions):
    for (headline, _, news, *_), decision in labelled(decisions, "wrong"):
        if decision.kind == "wrong":
            assert decision.stale_words, headline
            assert all(words in headline and f"“{words}”" in decision.reason for words in decision.stale_words)
            assert decision.reason.endswith(f"“{news.removeprefix('+')}”")


def test_proposals_bring_in_the_news(decisions):
    texts = [
        (pair[4], d.proposal and d.proposal.proposed_headline) for pair, d in labelled(decisions, "wrong", "behind")
    ]
    off = [text for pattern, text in texts if text and not re.search(pattern, text, re.IGNORECASE)]
    assert len(off) <= 1, off
    assert sum(bool(text) for _, text in texts) >= 14, texts
