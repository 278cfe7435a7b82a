"""Choose what BART learns from: edits that are small, and whose new words the model can see."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from rapidfuzz.distance import Indel

from monitor.detector.swaps import find_swaps
from monitor.generator.prompt import build_prompt
from monitor.text.diff import Change
from monitor.text.normalise import plain_punctuation
from monitor.text.numbers import find_numbers
from monitor.text.sentences import Sentence
from monitor.text.words import fold, text_stems, tokenize
from training.backwards import BackwardEditor
from training.pairs import Pair, Story, led_stories, read_split, read_stories
from training.successive import successive_pairs

# An aggregator's entry: its body is a list of other headlines, and its headline ends in a publisher's name.
_BYLINED = re.compile(r" [-|] [A-Z][\w. ]+$")


@dataclass(frozen=True)
class Example:
    prompt: str
    target: str


def real_examples(pairs: Iterable[Pair]) -> list[Example]:
    """An editor's update teaches guessing when its words are not in the lead, and rewriting when little is kept."""
    return list(_examples((p for p in pairs if p.updated and _kept(p) >= (0.3 if p.grounded else 0.5)), unseen=1))


def made_examples(stories: Sequence[Story], each: int, rng: Random) -> list[Example]:
    """Successive articles on one event, `each` backward edits of every kind, and stories with no headline yet."""
    # Keyed without digits, so that a daily fixture ("Key events, day 12") counts once.
    stories = list({re.sub(r"\d", "", s.headline): s for s in stories if not _BYLINED.search(s.headline)}.values())
    mined = (pair for pair in successive_pairs(stories) if pair.grounded and _kept(pair) >= 0.4)
    led = led_stories(stories)
    untitled = (Pair(s.source, "", "", s.headline, s.body) for s in rng.sample(led, min(len(led), 6 * each)))
    return [
        *_examples(mined, unseen=1),
        *_examples(BackwardEditor(led, rng).updates(each), unseen=0),
        *_examples(untitled, unseen=0),
    ]


def _examples(pairs: Iterable[Pair], unseen: int) -> Iterator[Example]:
    for pair in pairs:
        change = Change(pair.old_body, pair.new_body)
        focus = [swap.new_sentence for swap in find_swaps(Sentence(pair.old_headline), change)]
        prompt, target = build_prompt(pair.old_headline, change, focus), plain_punctuation(pair.new_headline)
        missing = pair.added - text_stems(prompt)
        if len(missing) <= min(unseen, len(pair.added) // 3) and _numbers(target) <= _numbers(prompt):
            yield Example(prompt, target)


def _kept(pair: Pair) -> float:
    return Indel.normalized_similarity(tokenize(fold(pair.old_headline)), tokenize(fold(pair.new_headline)))


def _numbers(text: str) -> set[str]:
    return {number.value for number in find_numbers(tokenize(fold(text)))}


def load_examples(data: Path, made_each: int, seed: int) -> tuple[list[Example], list[Example]]:
    """One epoch of training examples, in which each real pair stands twice, and the validation examples."""
    real = real_examples(read_split(data, "train"))
    stories = data / "headlines-train.jsonl.gz"
    made = made_examples(read_stories(stories), made_each, Random(seed)) if made_each and stories.exists() else []
    return real * 2 + made, real_examples(read_split(data, "valid"))
