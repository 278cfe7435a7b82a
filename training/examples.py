"""Choose what BART learns from: edits that are small, and whose new words the model can see."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Literal

from rapidfuzz.distance import Indel

from monitor.detector.swaps import find_swaps
from monitor.errors import InputError
from monitor.generator.representations import InputFormat
from monitor.text.diff import Change
from monitor.text.numbers import find_numbers
from monitor.text.sentences import Sentence
from monitor.text.words import fold, text_stems, tokenize
from training.backwards import BackwardEditor
from training.pairs import Pair, Story, led_stories, read_split, read_stories
from training.successive import successive_pairs

Selection = Literal["grounded", "filtered", "positive", "all"]

# An aggregator's entry: its body is a list of other headlines, and its headline ends in a publisher's name.
_BYLINED = re.compile(r" [-|] [A-Z][\w. ]+$")


@dataclass(frozen=True)
class Example:
    prompt: str
    target: str


def select(pairs: Iterable[Pair], selection: Selection) -> list[Pair]:
    """`grounded` is ours, and the other three are the paper's.

    An update teaches guessing when its words are not in the lead, and rewriting when little is kept.
    """
    if selection == "grounded":
        return [pair for pair in pairs if pair.updated and _kept(pair) >= (0.3 if pair.grounded else 0.5)]
    chosen = [pair for pair in pairs if pair.updated or selection == "all"]
    if selection == "filtered" and any(pair.passed is None for pair in chosen):
        raise InputError("the classifier has not filtered these pairs; make them with `headline-monitor corpus`")
    return [pair for pair in chosen if pair.passed or selection != "filtered"]


def made_pairs(stories: Sequence[Story], each: int, rng: Random) -> tuple[list[Pair], list[Pair], list[Pair]]:
    """Successive articles on one event; `each` backward edits of every kind; stories with no headline yet."""
    # Keyed without digits, so that a daily fixture ("Key events, day 12") counts once.
    stories = list({re.sub(r"\d", "", s.headline): s for s in stories if not _BYLINED.search(s.headline)}.values())
    mined = [pair for pair in successive_pairs(stories) if pair.grounded and _kept(pair) >= 0.4]
    led = led_stories(stories)
    untitled = [Pair(s.source, "", "", s.headline, s.body) for s in rng.sample(led, min(len(led), 6 * each))]
    return mined, list(BackwardEditor(led, rng).updates(each)), untitled


def paper_examples(pairs: Iterable[Pair], input_format: InputFormat) -> list[Example]:
    return [_example(pair, input_format) for pair in pairs]


def _example(pair: Pair, input_format: InputFormat) -> Example:
    change = Change(pair.old_body, pair.new_body)
    focus = [swap.new_sentence for swap in find_swaps(Sentence(pair.old_headline), change)]
    return Example(input_format.prompt(pair.old_headline, change, focus), input_format.target(pair.new_headline))


def _visible(pairs: Iterable[Pair], input_format: InputFormat, unseen: int) -> Iterator[Example]:
    """Only those whose new numbers, and all but `unseen` of whose new words, are in the lead and its changes."""
    for pair in pairs:
        example = _example(pair, InputFormat())
        missing = pair.added - text_stems(example.prompt)
        if len(missing) <= min(unseen, len(pair.added) // 3) and _numbers(example.target) <= _numbers(example.prompt):
            yield example if input_format == InputFormat() else _example(pair, input_format)


def _kept(pair: Pair) -> float:
    return Indel.normalized_similarity(tokenize(fold(pair.old_headline)), tokenize(fold(pair.new_headline)))


def _numbers(text: str) -> set[str]:
    return {number.value for number in find_numbers(tokenize(fold(text)))}


def load_examples(
    data: Path, input_format: InputFormat, selection: Selection, made_each: int, seed: int
) -> tuple[list[Example], list[Example]]:
    """One epoch of training examples, and the validation examples. Beside made-up pairs, each real one stands twice."""
    train, valid = (select(read_split(data, split), selection) for split in ("train", "valid"))
    if selection != "grounded":
        return paper_examples(train, input_format), paper_examples(valid, input_format)
    examples, stories = list(_visible(train, input_format, unseen=1)), data / "headlines-train.jsonl.gz"
    if made_each and stories.exists():
        mined, edited, untitled = made_pairs(read_stories(stories), made_each, Random(seed))
        examples = [*examples * 2, *_visible(mined, input_format, 1), *_visible(edited + untitled, input_format, 0)]
    return examples, list(_visible(valid, input_format, unseen=1))
