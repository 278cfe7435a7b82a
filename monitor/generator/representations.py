"""What a model reads: one of our own inputs, or one of the six in section 4.2 of "Updated Headline Generation"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from monitor.generator.prompt import LONG_LEAD, SHORT_LEAD, build_prompt
from monitor.text.diff import Change, diff_tokens, edit_sequence
from monitor.text.normalise import plain_punctuation
from monitor.text.sentences import Sentence
from monitor.text.treebank import from_treebank, treebank_tokens

Representation = Literal[
    "stale-words", "lead-changes", "lead-changes-2", "h1", "b2", "h1+b2", "h1+b2+b1", "h1+edits", "h1+changes"
]
REPRESENTATIONS: tuple[Representation, ...] = get_args(Representation)

_OURS = ("stale-words", "lead-changes", "lead-changes-2")

HEADLINE = "<OLD_HEADLINE>"
_PARTS = {"h1": HEADLINE, "b2": "<NEW_BODY>", "b1": "<OLD_BODY>", "edits": "<BODY_EDITS>", "changes": "<BODY_EDITS>"}
_EDIT_TAGS = "KEEP KEEP_END INSERT INSERT_END DELETE DELETE_END REPLACE_OLD REPLACE_NEW REPLACE_END"
TAGS = (*dict.fromkeys(_PARTS.values()), *(f"<{name}>" for name in _EDIT_TAGS.split()))


@dataclass(frozen=True)
class InputFormat:
    """Recorded with a model, so that serving builds what training did."""

    representation: Representation = "lead-changes"
    treebank: bool = False
    max_tokens: int = 192

    @property
    def tags(self) -> tuple[str, ...]:
        """The tokens that this input adds to a model's vocabulary."""
        return () if self.representation in _OURS else TAGS

    @property
    def margin(self) -> str:
        """What stands before a headline. After a space, its first word is cut into the same tokens as in the body."""
        return " " if self.representation in ("lead-changes-2", "stale-words") else ""

    def prompt(self, headline: str, change: Change, focus: Sequence[int] = (), stale_words: Sequence[str] = ()) -> str:
        if self.tags:
            return " ".join(f"{tag} {text}" for tag, text in self.segments(headline, change))
        enough = SHORT_LEAD if self.representation == "lead-changes" else LONG_LEAD
        prompt = build_prompt(
            headline, change, focus, enough, stale_words if self.representation == "stale-words" else None
        )
        return self.margin + ("</s>".join(map(self.target, prompt.split("</s>"))) if self.treebank else prompt)

    def segments(self, headline: str, change: Change) -> list[tuple[str, str]]:
        """The paper's parts, each with the tag that opens it."""
        texts = {"h1": headline, "b2": change.new_body, "b1": change.old_body}
        return [
            (_PARTS[part], self.target(texts[part]) if part in texts else self._edits(change, part == "changes"))
            for part in self.representation.split("+")
        ]

    def target(self, text: str) -> str:
        """Text as the model sees it. An article cannot spell one of the model's own tokens."""
        text = plain_punctuation(text).replace("<", "‹")
        return " ".join(treebank_tokens(text) if self.treebank else text.split())

    def answer(self, headline: str) -> str:
        """A headline as the model writes it."""
        return self.margin + self.target(headline)

    def headline(self, written: str, old_headline: str, body: str) -> str:
        """What the model wrote, as a newsroom would."""
        return from_treebank(written.split(), [body, old_headline]) if self.treebank else written.strip()

    def _edits(self, change: Change, changes_only: bool) -> str:
        if self.treebank:
            edits = diff_tokens(*(self.target(body).split() for body in (change.old_body, change.new_body)))
        else:
            old, new = _as_written(change.old), _as_written(change.new)
            edits = [
                edit._replace(
                    old=self.target("".join(old[edit.old_start : edit.old_start + len(edit.old)])).split(),
                    new=self.target("".join(new[edit.new_start : edit.new_start + len(edit.new)])).split(),
                )
                for edit in change.edits
            ]
        return edit_sequence(edits, changes_only=changes_only)


def _as_written(sentences: Sequence[Sentence]) -> list[str]:
    """Each token with its own letter case, and with the space before it if it had one."""
    return [
        " " * (start == 0 or sentence.text[start - 1].isspace()) + sentence.text[start:end]
        for sentence in sentences
        for start, end in sentence.offsets
    ]
