"""How many made-up examples of each kind join the labelled pairs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import TypeVar

from monitor.detector.tracking_features import is_summary
from monitor.text.sentences import split_sentences
from training.corpus.claims import vitaminc
from training.corpus.labelled import LabelledPair, is_held_out
from training.corpus.pairs import Story, led_stories, read_stories
from training.synthetic import candidates, developments, placement, slips
from training.synthetic.backwards import BackwardEditor, Earlier

T = TypeVar("T")

_BESIDE_THE_OLD_LEAD, _FIRST_SEEN = 0.25, 0.6


class SyntheticMix:
    """Counts are for every 10,000 labelled pairs. Each call of `sample` makes new examples."""

    def __init__(self, data: Path, labelled: Sequence[LabelledPair]) -> None:
        stories = data / "headlines-train.jsonl.gz"
        self._labelled, self._scale = labelled, len(labelled) / 10_000
        self.stories = [_opening(story) for story in led_stories(read_stories(stories))] if stories.exists() else []
        self._claims = list(vitaminc(data))

    def sample(self, rng: Random) -> list[LabelledPair]:
        return [*self.revisions(rng), *self.statements(rng), *self._hard_kinds(rng)]

    def revisions(self, rng: Random) -> Iterator[LabelledPair]:
        """Those whose point is where the change stands, which the gate learns from too."""
        some = partial(self._some, rng)
        rewritten = [pair for pair in self._labelled if placement.has_new_lead(pair)]
        for label, count in (("wrong", 330), ("behind", 70), ("fits", 330)):
            pairs = [pair for pair in rewritten if pair.label == label]
            yield from some(count, pairs, lambda pair: placement.appended(pair, rng))
            yield from some(count // 5, pairs, lambda pair: placement.stacked(pair, rng))
        if not self.stories:
            return
        yield from some(140, self._labelled, lambda pair: placement.under_a_note(pair, self.stories, rng))
        yield from some(120, self.stories, lambda story: placement.with_background(story, rng))
        yield from some(140, self.stories, lambda story: developments.next_toll(story, rng))
        for stage in developments.STAGES:
            yield from some(36, self.stories, partial(developments.next_stage, stage=stage, rng=rng))

    def statements(self, rng: Random) -> Iterator[LabelledPair]:
        some, editor = partial(self._some, rng), BackwardEditor(self.stories, rng)
        kinds: dict[Callable[[Story], Earlier], int] = {
            editor.number: 260,
            editor.name: 70,
            editor.day: 30,
            editor.negation: 30,
            editor.stage: 40,
            partial(slips.other_unit, rng=rng): 70,
            partial(slips.accusation_as_finding, rng=rng): 50,
        }
        for kind, count in kinds.items():
            for pair in some(count, self.stories, partial(slips.slipped, edit=kind, rng=rng)):
                yield pair
                if rng.random() < 0.4:
                    yield pair.as_mended()
        yield from some(120, range(len(self._labelled)), lambda _: slips.part_and_total(rng))
        yield from some(120, self._labelled, _half_mended)
        yield from some(200, self._claims, lambda pair: pair)

    def _hard_kinds(self, rng: Random) -> Iterator[LabelledPair]:
        """What the reader is otherwise worst at: whole articles, a new angle in the lead, vague amounts, and a
        headline that has caught up with an update while the old lead has not.
        """
        yield from (pair for pair in self._labelled if pair.needs_alert and not is_summary(pair.new_body))
        yield from self._some(rng, 110, self.stories, lambda story: placement.with_a_new_angle(story, rng))
        yield from self._some(rng, 60, self.stories, lambda story: slips.vague_amount(story, rng))
        overtaken = [pair for pair in self._labelled if pair.label == "wrong" and placement.has_new_lead(pair)]
        for pair in (
            *self._some(rng, 260, overtaken, lambda pair: placement.appended(pair, rng)),
            *self._some(rng, 70, overtaken, lambda pair: placement.stacked(pair, rng)),
            *self._some(rng, 220, self.stories, lambda story: developments.next_toll(story, rng)),
        ):
            pair = pair.replace(old_body=None) if rng.random() < _FIRST_SEEN else pair
            if pair.mended:
                yield pair.as_mended()
            if not pair.mended or rng.random() < 0.5:
                yield pair

    def candidates(self, rng: Random) -> Iterator[LabelledPair]:
        """Most are good, as most of a writer's best are: with fewer, the reader learns to doubt every large edit."""
        pairs = [pair for pair in self._labelled if not is_held_out(pair)]
        articles = [pair for pair in pairs if pair.needs_alert and not is_summary(pair.new_body)]
        for make, count in (
            (candidates.mended, 1700),
            (partial(candidates.corrupted, rng=rng), 500),
            (partial(candidates.other_quantity, rng=rng), 350),
            (candidates.half_mended, 200),
            (candidates.only_cut, 200),
        ):
            yield from filter(None, map(make, articles))
            for pair in self._some(rng, count, pairs, make):
                is_moved = placement.has_new_lead(pair) and rng.random() < _BESIDE_THE_OLD_LEAD
                yield rng.choice((placement.appended, placement.stacked))(pair, rng) if is_moved else pair
        editor = BackwardEditor(self.stories, rng)
        for edit, count in ((editor.number, 150), (editor.stage, 50), (editor.tense, 50)):
            slipped = self._some(rng, count, self.stories, partial(slips.slipped, edit=edit, rng=rng))
            yield from filter(None, map(candidates.mended, slipped))

    def _some(
        self, rng: Random, count: int, items: Sequence[T], make: Callable[[T], LabelledPair | None]
    ) -> Iterable[LabelledPair]:
        return islice(filter(None, map(make, rng.sample(items, len(items)))), round(count * self._scale))


def _half_mended(pair: LabelledPair) -> LabelledPair | None:
    """As an editor's own headline, not a candidate."""
    made = candidates.half_mended(pair)
    return made and made.replace(replaces=None)


def _opening(story: Story) -> Story:
    return Story(story.source, story.day, story.headline, "\n".join(s.text for s in split_sentences(story.body)[:6]))
