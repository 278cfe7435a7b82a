"""What every generator is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from monitor.generator.house_style import in_sentence_case
from monitor.messages import HEADLINE
from monitor.reader.reading import Reading
from monitor.settings import Style
from monitor.style import obeying
from monitor.text.bounds import limits_in
from monitor.text.diff import Change
from monitor.text.notes import amendments, without_notes
from monitor.text.passages import Excerpt, find_excerpt
from monitor.text.sentences import Sentence
from monitor.text.swaps import Swap, find_swaps


class StaleStory:
    """A stale headline and its story, without notes and promotions, except for a correction that is the evidence."""

    def __init__(
        self,
        headline: str,
        old_body: str,
        new_body: str,
        stale_words: Sequence[str] = (),
        evidence: str = "",
        style: Style | None = None,
        title: str = HEADLINE,
    ) -> None:
        """`evidence` is the sentence that overtakes the headline, or a part of it."""
        self.headline, self.stale_words, self._evidence = Sentence(headline), tuple(stale_words), evidence
        self._bodies, self._style, self._title = (old_body, new_body), style or Style(), title
        old, new = (without_notes(body, self.headline) for body in self._bodies)
        part = evidence.strip("…")
        corrections = (note.text for note in amendments(new_body) if part and part in note.text and part not in new)
        self.change = Change(old, "\n".join([new, *corrections]))

    @cached_property
    def swaps(self) -> list[Swap]:
        return find_swaps(self.headline, self.change)

    @cached_property
    def limits(self) -> set[str]:
        return limits_in(self.headline, self.change.old)

    @cached_property
    def focus(self) -> list[int]:
        """The new body's sentences that have the news."""
        part = self._evidence.strip("…")
        quoted = [index for index, sentence in enumerate(self.change.new) if part and part in sentence.text]
        return [*(swap.new_sentence for swap in self.swaps), *quoted[:1]]

    @cached_property
    def excerpt(self) -> Excerpt:
        return find_excerpt(self.headline, self._bodies[1], self._bodies[0] or None)

    def again(self, headline: str, stale_words: Sequence[str]) -> StaleStory:
        """For mending a candidate that is still stale."""
        return StaleStory(headline, *self._bodies, stale_words, self._evidence, self._style, self._title)

    def in_style(self, text: str) -> str | None:
        """A candidate as its brand would publish it, if it would."""
        return obeying(self._style, text, self._title, self._bodies[1])

    def in_sentence_case(self) -> StaleStory:
        """Capitals cut a word into other tokens, from which BART builds one that only starts as the story's does."""
        headline, body = self.headline.text, self.change.new_body
        cased, *stale = (in_sentence_case(text, headline, body) for text in (headline, *self.stale_words))
        return self if cased == headline else self.again(cased, stale)


@dataclass(frozen=True)
class Candidate:
    """A headline that a generator wrote, before it is ranked."""

    text: str
    generator: str
    log_prob: float | None = None
    """BART's, where it wrote the candidate."""
    exact: bool = False
    """A replaced fact was carried over, and nothing else in the headline has lost its support."""
    reading: Reading | None = None
    """The checker's probabilities, once it has read the candidate."""


class Generator(Protocol):
    """Writes candidates for a batch of stories."""

    def write(self, stories: Sequence[StaleStory]) -> list[list[Candidate]]: ...
