"""What changed between two versions of a body: which sentences, and which words in them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from monitor.text.sentences import Sentence, split_sentences
from monitor.text.words import dice

Action = Literal["keep", "insert", "delete", "replace"]

SAME_SENTENCE = 0.34
# A stem in more changed sentences than this cannot tell them apart, and would make pairing quadratic.
_COMMON_STEM = 40


class Edit(NamedTuple):
    """One span of an edit sequence: its tokens on each side, and where they start."""

    action: Action
    old: Sequence[str]
    new: Sequence[str]
    old_start: int
    new_start: int


class Rewrite(NamedTuple):
    """A changed sentence, by its position in each version. An added or a cut sentence has only one."""

    old: int | None
    new: int | None


def diff_tokens(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    """The shortest edit sequence, with a deletion beside an insertion joined into a replacement."""
    return list(_edits(old, new, _matches(old, new)))


def edit_sequence(edits: Iterable[Edit], *, changes_only: bool = False) -> str:
    """The edits in the notation of Panthaplackel et al. (2022)."""
    spans = []
    for edit in edits:
        old, new, tag = " ".join(edit.old), " ".join(edit.new), edit.action.upper()
        if edit.action == "replace":
            spans.append(f"<REPLACE_OLD> {old} <REPLACE_NEW> {new} <REPLACE_END>")
        elif edit.action != "keep" or not changes_only:
            spans.append(f"<{tag}> {old or new} <{tag}_END>")
    return " ".join(spans)


class Change:
    """Two normalised bodies and the views of their difference, each computed when first asked for."""

    def __init__(self, old_body: str, new_body: str) -> None:
        self.old_body, self.new_body = old_body, new_body
        self.old, self.new = split_sentences(old_body), split_sentences(new_body)

    @cached_property
    def old_stems(self) -> frozenset[str]:
        return frozenset().union(*(sentence.stems for sentence in self.old))

    @cached_property
    def new_stems(self) -> frozenset[str]:
        return frozenset().union(*(sentence.stems for sentence in self.new))

    @cached_property
    def edits(self) -> list[Edit]:
        """The whole body's edit sequence. Words are compared only between the sentences that stayed."""
        old, old_starts = _flatten(self.old)
        new, new_starts = _flatten(self.new)
        matches: list[tuple[int, int, int]] = []
        i = j = 0
        for a, b, size in _matches([s.key for s in self.old], [s.key for s in self.new]):
            between = _matches(old[i : old_starts[a]], new[j : new_starts[b]])
            matches += [(i + x, j + y, length) for x, y, length in between]
            i, j = old_starts[a + size], new_starts[b + size]
            matches.append((old_starts[a], new_starts[b], i - old_starts[a]))
        return list(_edits(old, new, matches))

    @cached_property
    def rewrites(self) -> list[Rewrite]:
        """Changed sentences in reading order, each with its likeliest earlier form. A move is no change."""
        old_keys, new_keys = {s.key for s in self.old}, {s.key for s in self.new}
        cut = [i for i, s in enumerate(self.old) if s.key not in new_keys]
        added = [j for j, s in enumerate(self.new) if s.key not in old_keys]
        earlier = self._pair(cut, added)
        # Leads are each other's counterparts even when they share no words.
        if 0 in cut and 0 in added and 0 not in earlier and 0 not in earlier.values():
            earlier[0] = 0
        paired = set(earlier.values())
        return [Rewrite(earlier.get(j), j) for j in added] + [Rewrite(i, None) for i in cut if i not in paired]

    def _pair(self, cut: list[int], added: list[int]) -> dict[int, int]:
        if not cut or not added:
            return {}
        holders, wanted = defaultdict(list), set[str]().union(*(self.new[j].stems for j in added))
        for i in cut:
            for word in self.old[i].stems & wanted:
                holders[word].append(i)
        telling = {word: found for word, found in holders.items() if len(found) <= _COMMON_STEM}
        scored = []
        for rank, j in enumerate(added):
            words = self.new[j].stems
            near = Counter(chain.from_iterable(map(telling.__getitem__, sorted(telling.keys() & words))))
            for i in {i for i, _ in near.most_common(4)}.union(cut[rank : rank + 1]):
                if (likeness := dice(self.old[i].stems, words)) >= SAME_SENTENCE:
                    scored.append((-likeness, abs(i - j), i, j))
        earlier: dict[int, int] = {}
        taken = set()
        for _, _, i, j in sorted(scored):
            if j not in earlier and i not in taken:
                earlier[j] = i
                taken.add(i)
        return earlier


change_between = lru_cache(maxsize=4)(Change)
"""Each title of a story, and then its decision, ask for the same change."""


def _flatten(sentences: Sequence[Sentence]) -> tuple[list[str], list[int]]:
    tokens: list[str] = []
    starts = [0]
    for sentence in sentences:
        tokens += sentence.tokens
        starts.append(len(tokens))
    return tokens, starts


def _matches(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int]]:
    """Common runs as (old start, new start, length), ending with an empty run at the end of both."""
    # rapidfuzz compares hashes; numbering the items rules out a collision.
    ids: dict[str, int] = {}
    a, b = ([ids.setdefault(item, len(ids)) for item in items] for items in (old, new))
    return [(block.a, block.b, block.size) for block in Indel.editops(a, b).as_matching_blocks()]


def _edits(old: Sequence[str], new: Sequence[str], matches: Iterable[tuple[int, int, int]]) -> Iterator[Edit]:
    runs = [[0, 0, 0]]
    for a, b, size in matches:
        last = runs[-1]
        if (a, b) == (last[0] + last[2], last[1] + last[2]):
            last[2] += size
        elif size:
            runs.append([a, b, size])
    i = j = 0
    for a, b, size in [*runs, [len(old), len(new), 0]]:
        if i < a or j < b:
            action: Action = "insert" if i == a else "delete" if j == b else "replace"
            yield Edit(action, old[i:a], new[j:b], i, j)
        i, j = a + size, b + size
        if size:
            yield Edit("keep", old[a:i], new[b:j], a, b)
