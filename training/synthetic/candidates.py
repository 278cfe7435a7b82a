"""Headlines as a writer might propose them, right and wrong, for the reader to learn to check."""

from __future__ import annotations

import re
from random import Random

from monitor.text.diff import diff_tokens
from monitor.text.sentences import Sentence
from training.corpus.labelled import LabelledPair
from training.synthetic.corruptions import Corrupter

_LAST_CLAUSE = re.compile(r"(?:,| after| as| amid| in| on| over| with) (?:(?!,| as | after ).)*$", re.IGNORECASE)


def mended(pair: LabelledPair) -> LabelledPair | None:
    return pair.proposing(pair.mended, "fits") if pair.mended and pair.needs_alert else None


def half_mended(pair: LabelledPair) -> LabelledPair | None:
    """The mended headline with one of its edits undone, so that stale words stay beside the news."""
    old, new = Sentence(pair.headline), Sentence(pair.mended or "")
    edits = [edit for edit in diff_tokens(old.tokens, new.tokens) if edit.action != "keep"]
    for edit in edits if len(edits) > 1 else ():
        was, end = old.span(edit.old_start, edit.old_start + len(edit.old)), edit.new_start + len(edit.new)
        if stale := tuple(words for words in pair.stale_words if words in was):
            parts = new.span(0, edit.new_start), was, new.span(end, len(new.tokens))
            return pair.proposing(" ".join(filter(None, parts)), "wrong", stale)
    return None


def only_cut(pair: LabelledPair) -> LabelledPair | None:
    """Shorter, and as stale as it was."""
    text = _LAST_CLAUSE.sub("", pair.headline)
    is_kept = text != pair.headline and len(text.split()) > 3 and all(words in text for words in pair.stale_words)
    return pair.proposing(text, pair.label, pair.stale_words) if pair.needs_alert and is_kept else None


def corrupted(pair: LabelledPair, rng: Random) -> LabelledPair | None:
    if not pair.mended or "\n" in pair.new_body:
        return None
    variant = Corrupter(pair.headline, " ".join(pair.stale_words), pair.new_body, pair.mended).variant(rng)
    return None if variant is None or variant.false_from is None else pair.proposing(variant.text, "wrong")
