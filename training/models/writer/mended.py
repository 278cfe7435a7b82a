"""What the writer learns from labelled pairs: the smallest publishable edit of each stale headline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random

from monitor.generator.bart.representations import InputFormat
from monitor.generator.base import StaleStory
from monitor.text.numbers import find_numbers
from monitor.text.sentences import Sentence
from monitor.text.words import text_stems
from training.corpus.claims import defacto
from training.corpus.labelled import LabelledPair, is_held_out, read_labelled_split
from training.corpus.pairs import lead_stems
from training.models.writer.examples import Example
from training.synthetic import placement, slips
from training.synthetic.backwards import BackwardEditor
from training.synthetic.mix import SyntheticMix

_STAGES, _UNTITLED = 60, 160
_WITHOUT_HISTORY, _WITHOUT_STALE_WORDS = 0.08, 0.12
"""The reader is sometimes wrong about the kind, and a story is sometimes judged as it stands."""


def mended_examples(data: Path, reads: InputFormat, made: bool, seed: int) -> tuple[list[Example], list[Example]]:
    """One epoch, which has each mended headline twice and the made-up ones with the first; and those to validate on."""
    train, valid = (read_labelled_split(data, split) for split in ("train", "valid"))
    train, rng = [pair for pair in train if not is_held_out(pair)], Random(seed)
    first = [*train, *defacto(data), *(_made_up(SyntheticMix(data, train), rng) if made else ())]
    examples = [
        example
        for late, pairs in ((False, first), (True, train))
        for pair in pairs
        if pair.mended and (example := _example(_as_served(pair, rng), reads, late))
    ]
    return examples, [example for pair in valid if pair.mended and (example := _example(pair, reads))]


def _made_up(mix: SyntheticMix, rng: Random) -> Iterator[LabelledPair]:
    yield from mix.revisions(rng)
    yield from mix.statements(rng)
    stories, editor = rng.sample(mix.stories, len(mix.stories)), BackwardEditor(mix.stories, rng)
    for edit in (editor.stage, editor.next_verb, editor.tense):
        for pair in islice(filter(None, (slips.slipped(story, edit, rng) for story in stories)), _STAGES):
            yield placement.appended(pair, rng) if pair.old_body and "\n" not in pair.new_body else pair
    supported = (story for story in stories if text_stems(story.headline) <= lead_stems(story.body))
    for story in islice(supported, _UNTITLED):
        yield LabelledPair(headline="", new_body=story.body, label="behind", mended=story.headline)


def _as_served(pair: LabelledPair, rng: Random) -> LabelledPair:
    pair = pair.replace(old_body=None) if pair.label == "wrong" and rng.random() < _WITHOUT_HISTORY else pair
    return pair.replace(stale_words=()) if rng.random() < _WITHOUT_STALE_WORDS else pair


def _example(pair: LabelledPair, reads: InputFormat, late: bool = False) -> Example | None:
    """None where the answer has a number that the model is not shown."""
    mended = Sentence(pair.mended or "")
    news = mended.terms - Sentence(pair.headline).terms
    evidence = max(pair.excerpt().passages, key=lambda passage: len(passage.sentence.terms & news)).sentence.text
    story = StaleStory(pair.headline, pair.old_body or "", pair.new_body, pair.stale_words, evidence)
    prompt = reads.prompt(pair.headline, story.change, story.focus, story.stale_words)
    is_shown = _numbers(mended.tokens) <= _numbers(Sentence(prompt).tokens)
    return Example(prompt, reads.answer(mended.text), late=late) if is_shown else None


def _numbers(tokens: Sequence[str]) -> set[str]:
    return {number.value for number in find_numbers(tokens)}
