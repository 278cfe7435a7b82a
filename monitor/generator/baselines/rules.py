"""The generators that need no model: copy, lead and substitution."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from monitor.generator.base import Candidate, StaleStory
from monitor.text.bounds import bound_of
from monitor.text.diff import diff_tokens
from monitor.text.facts import is_casualty_unit, is_common_word, unit_of
from monitor.text.lexicon import verb_forms
from monitor.text.numbers import VAGUE, find_numbers
from monitor.text.sentences import OPENING_SENTENCES, Sentence
from monitor.text.swaps import Swap
from monitor.text.words import is_negation, stem, stems

_AUXILIARIES = frozenset("will would can could should must may might is are was were has have had".split())
_POSITIVE = {"won't": "will", "can't": "can", "cannot": "can", "shan't": "shall"}

Patch = tuple[int, int, str]
"""A span of the headline's characters, and the text that takes its place."""


@dataclass(frozen=True)
class Rule:
    """A function over one story, as a generator."""

    candidates: Callable[[StaleStory], Iterator[Candidate]]

    def write(self, stories: Sequence[StaleStory]) -> list[list[Candidate]]:
        return [list(self.candidates(story)) for story in stories]


def copy(story: StaleStory) -> Iterator[Candidate]:
    """A baseline. The guard always drops it, which leaves the flag and its evidence with no text."""
    yield Candidate(story.headline.text, "copy")


def lead(story: StaleStory) -> Iterator[Candidate]:
    yield from (Candidate(sentence.text.removesuffix("."), "lead") for sentence in story.change.new[:1])


def substitution(story: StaleStory) -> Iterator[Candidate]:
    """Make in the headline the replacement that was made in the body: of facts if any, else of single words."""
    if story.swaps:
        patches = [patch for swap in story.swaps if (patch := _fact_patch(story, swap))]
        if len(patches) == len(story.swaps):
            text = _apply(story.headline, patches)
            is_alike = all(_counts_the_same(swap, story) for swap in story.swaps if swap.kind == "number")
            yield Candidate(text, "substitution", exact=is_alike and not _unsupported(Sentence(text), story))
    elif patches := _word_patches(story):
        yield Candidate(_apply(story.headline, patches), "substitution")


def _counts_the_same(swap: Swap, story: StaleStory) -> bool:
    """A toll is a toll. Two sums in dollars are the same thing only if a word beside them is too."""
    old, new = story.change.old[swap.old_sentence], story.change.new[swap.new_sentence]
    unit = unit_of(new, *swap.replacement)
    spans = [(start, end) for value, start, end in find_numbers(old.tokens) if value == swap.old_value]
    beside = _beside(new, *swap.replacement) - {unit}
    return is_casualty_unit(unit) or any(beside & _beside(old, *span) for span in spans)


def _beside(sentence: Sentence, start: int, end: int) -> set[str]:
    before, after = (
        [word for word in map(stem, side) if word] for side in (sentence.tokens[:start], sentence.tokens[end:])
    )
    return {*before[-2:], *after[:2]}


def _unsupported(headline: Sentence, story: StaleStory) -> frozenset[str]:
    """The headline's words that the first sentence had, and that the opening has no more."""
    before = stems(token for sentence in story.change.old[:1] for token in sentence.tokens)
    opening = story.change.new[:OPENING_SENTENCES]
    return headline.stems & before - stems(token for sentence in opening for token in sentence.tokens)


def _fact_patch(story: StaleStory, swap: Swap) -> Patch | None:
    headline, sentence = story.headline, story.change.new[swap.new_sentence]
    if swap.kind == "negation":
        return _negate(headline, swap.claim[0]) if swap.new_value else _affirm(headline, swap.claim[0])
    start, end = headline.offsets[swap.claim[0]][0], headline.offsets[swap.claim[1] - 1][1]
    text = _number(headline, swap, sentence) if swap.kind == "number" else sentence.span(*swap.replacement)
    if swap.kind == "quantity" and re.fullmatch(r"\w+-[a-z]+", headline.span(*swap.claim)):
        text = text.removesuffix("s").replace(" ", "-")  # "six-month ban" becomes "two-year ban"
    has_of = headline.tokens[swap.claim[1] :][:1] == ["of"]
    if swap.old_value in VAGUE and swap.new_value not in VAGUE and has_of:
        end = headline.offsets[swap.claim[1]][1]
    elif swap.new_value in VAGUE and not has_of and sentence.tokens[swap.replacement[1] :][:1] == ["of"]:
        text += " of"
    was, now = bound_of(headline, swap.claim[0]), bound_of(sentence, swap.replacement[0])
    if swap.kind in ("number", "quantity") and was.words in story.limits and not was.follows_from(now):
        limit = now.words if now.is_plain else {"above": "over", "below": "under"}.get(now.kind, "")
        currency = headline.span(was.end, swap.claim[0]).lower().removesuffix("a")
        start, text = headline.offsets[was.start][0], f"{limit} {currency}{text}".lstrip()
    return start, end, text[0].upper() + text[1:] if start == 0 else text


def _number(headline: Sentence, swap: Swap, sentence: Sentence) -> str:
    """The body's spelling, but with the headline's "m" or "bn". House style chooses between digits and words."""
    was, now = headline.span(*swap.claim), sentence.span(*swap.replacement)
    if not now[0].isdigit():
        return now.lower()
    for word, suffix in ((" million", "m"), (" billion", "bn"), (" trillion", "tn")):
        if now.endswith(word) and was[-1].isalpha() and " " not in was:
            return now.removesuffix(word) + (suffix.upper()[0] if was[-1].isupper() else suffix)
    return now


def _negate(headline: Sentence, verb: int) -> Patch | None:
    for index in range(verb - 1, max(0, verb - 3), -1):
        start, end = headline.offsets[index]
        if headline.tokens[index] in _AUXILIARIES:
            return end, end, " not"
        if headline.tokens[index] == "to":
            return start, end, "will not"
    forms, (start, end) = verb_forms(headline.tokens[verb]), headline.offsets[verb]
    if headline.tokens[verb] == forms.get("VBZ"):
        return start, end, f"does not {forms['VB']}"
    return (start, start, "not ") if verb and headline.tokens[verb] != forms.get("VB") else None


def _affirm(headline: Sentence, verb: int) -> Patch | None:
    for index in range(verb - 1, max(0, verb - 4), -1):
        token, (start, end) = headline.tokens[index], headline.offsets[index]
        if token == "not" and headline.tokens[index - 1] not in ("do", "does", "did"):
            return headline.offsets[index - 1][1], end, ""
        if is_negation(token) and (positive := _POSITIVE.get(token, token.removesuffix("n't"))) in _AUXILIARIES:
            return start, end, positive
    return None


def _word_patches(story: StaleStory) -> list[Patch]:
    headline, change = story.headline, story.change
    patches: dict[int, Patch] = {}
    for i, j in change.rewrites[:10]:
        if i is None or j is None:
            continue
        for edit in diff_tokens(change.old[i].tokens, change.new[j].tokens):
            if edit.action != "replace" or not len(edit.old) == len(edit.new) == 1 or not stem(edit.new[0]):
                continue
            for index, token in enumerate(headline.tokens):
                if stem(token) and stem(token) == stem(edit.old[0]) and stem(token) not in change.new_stems:
                    word = change.new[j].words[edit.new_start]
                    patches.setdefault(index, (*headline.offsets[index], _inflect(word, edit.old[0], token, index)))
    return list(patches.values())


def _inflect(word: str, in_body: str, in_headline: str, index: int) -> str:
    """Where the headline said "approves" for the body's "approved", "rejected" becomes "rejects"."""
    if is_common_word(word.lower()) and in_body != in_headline:
        tag = next((tag for tag, form in verb_forms(in_headline).items() if form == in_headline), "")
        word = verb_forms(word.lower()).get(tag, word)
    return word if index else word[0].upper() + word[1:]


def _apply(headline: Sentence, patches: list[Patch]) -> str:
    text = headline.text
    for start, end, replacement in sorted(patches, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
