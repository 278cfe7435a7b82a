"""Our inputs for BART, of which the shipped model reads `stale-words`. Training and serving both build them here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from monitor.text.diff import Change, diff_tokens
from monitor.text.normalise import plain_punctuation
from monitor.text.sentences import Sentence
from monitor.text.words import stem, text_stems

_LEAD_WORDS = 60
SHORT_LEAD, LONG_LEAD = 38, 54
"""No further sentence is shown once the lead has this many words."""


def build_prompt(
    headline: str,
    change: Change,
    focus: Sequence[int] = (),
    enough: int = SHORT_LEAD,
    stale_words: Sequence[str] | None = None,
) -> str:
    """`headline </s> words of it that the lead lost </s> the new lead, with [new words] in brackets`.

    `stale_words` take the place of the lost ones. `focus` names the sentences of the new body that have the news; one
    below the lead is added.
    """
    shown = dict(_lead(change.new, enough))
    whole = {index for index, text in shown.items() if stale_words is None or text == change.new[index].text}
    deep = [index for index in focus if index not in whole][:1]
    shown |= {index: " ".join(change.new[index].text.split()[:_LEAD_WORDS]) for index in deep}
    earlier = {rewrite.new: rewrite.old for rewrite in change.rewrites if rewrite.new is not None}
    old_lead = text_stems(" ".join(text for _, text in _lead(change.old, enough)))

    marked, lost, kept = [], set(old_lead), set[str]()
    for index, text in shown.items():
        sentence, before = Sentence(text), earlier.get(index)
        kept |= sentence.stems
        if index not in earlier:
            fresh = set()
        elif before is None:
            fresh = {i for i, token in enumerate(sentence.tokens) if stem(token) and stem(token) not in old_lead}
        else:
            lost |= change.old[before].stems
            edits = (e for e in diff_tokens(change.old[before].tokens, sentence.tokens) if e.action != "keep")
            fresh = {edit.new_start + i for edit in edits for i in range(len(edit.new))}
        marked.append(_bracket(sentence, fresh))

    title = Sentence(plain_punctuation(headline))
    gone = [word for word, token in zip(title.words, title.tokens, strict=True) if stem(token) in lost - kept]
    gone = gone if stale_words is None else [plain_punctuation(" ; ".join(stale_words))] * bool(stale_words)
    return "</s>".join(part.replace("<", "‹") for part in (title.text, " ".join(["", *gone]), " ".join(["", *marked])))


def _lead(sentences: Sequence[Sentence], enough: int) -> Iterator[tuple[int, str]]:
    count = 0
    for index, sentence in enumerate(sentences):
        if count >= enough:
            return
        words = sentence.text.split()[: _LEAD_WORDS - count]
        count += len(words)
        yield index, " ".join(words)


def _bracket(sentence: Sentence, fresh: set[int]) -> str:
    """Brackets stand apart from the words, so that a word has the same subword tokens with or without them."""
    text, spans = sentence.text, sentence.offsets
    starts = {spans[i][0] for i in fresh if sentence.tokens[i][0].isalnum()}
    chunks, marks, offset = text.split(" "), [], 0
    for chunk in chunks:
        marks.append(any(offset <= start < offset + len(chunk) for start in starts))
        offset += len(chunk) + 1
    pieces, inside = [], False
    for index, chunk in enumerate(chunks):
        # A stopword that a rewrite happens to share with the old sentence does not close the bracket.
        is_fresh = marks[index] or (inside and not text_stems(chunk) and any(marks[index + 1 : index + 3]))
        if is_fresh != inside:
            pieces.append("[" if is_fresh else "]")
        pieces.append(chunk.replace("[", "(").replace("]", ")"))
        inside = is_fresh
    return " ".join(pieces + ["]"] * inside)
