"""The six inputs of the paper's section 4.2: the headline, the bodies and their edits, each behind a tag."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from monitor.text.diff import Change, diff_tokens, edit_sequence
from monitor.text.sentences import Sentence

if TYPE_CHECKING:
    from monitor.generator.bart.representations import InputFormat

HEADLINE = "<OLD_HEADLINE>"
_PARTS = {"h1": HEADLINE, "b2": "<NEW_BODY>", "b1": "<OLD_BODY>", "edits": "<BODY_EDITS>", "changes": "<BODY_EDITS>"}
_EDIT_TAGS = "KEEP KEEP_END INSERT INSERT_END DELETE DELETE_END REPLACE_OLD REPLACE_NEW REPLACE_END"
TAGS = (*dict.fromkeys(_PARTS.values()), *(f"<{name}>" for name in _EDIT_TAGS.split()))


def segments(reads: InputFormat, headline: str, change: Change) -> list[tuple[str, str]]:
    """The input's parts, each with the tag that opens it."""
    texts = {"h1": headline, "b2": change.new_body, "b1": change.old_body}
    return [
        (_PARTS[part], reads.target(texts[part]) if part in texts else _edits(reads, change, part == "changes"))
        for part in reads.representation.split("+")
    ]


def _edits(reads: InputFormat, change: Change, changes_only: bool) -> str:
    if reads.treebank:
        edits = diff_tokens(*(reads.target(body).split() for body in (change.old_body, change.new_body)))
    else:
        old, new = _as_written(change.old), _as_written(change.new)
        edits = [
            edit._replace(
                old=reads.target("".join(old[edit.old_start : edit.old_start + len(edit.old)])).split(),
                new=reads.target("".join(new[edit.new_start : edit.new_start + len(edit.new)])).split(),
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
