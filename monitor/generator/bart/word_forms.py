"""Mend the slips that BART makes when it carries a word from the lead into a headline."""

from __future__ import annotations

from itertools import pairwise

from monitor.generator.base import StaleStory
from monitor.text.diff import diff_tokens
from monitor.text.lexicon import lemmas, verb_forms
from monitor.text.numbers import find_numbers
from monitor.text.sentences import Sentence
from monitor.text.words import stem

_SHARED_LETTERS = 4
_PLURALS = frozenset("police people staff crew couple pair duo trio".split())
_NOT_BEFORE_A_SINGULAR = frozenset("and , to will would can could may might must should".split())


def mend_words(text: str, story: StaleStory) -> str:
    if text and story.change.new:
        for mend in (_first_word, _present_tense, _agreement, _ordinals):
            text = mend(text, story)
    return text


def _first_word(text: str, story: StaleStory) -> str:
    """A word is cut into other tokens at the start of a text, so "chemist" can come out as "Chemical"."""
    written = Sentence(text)
    token = written.tokens[0] if written.tokens else "."
    if not token.isalpha() or stem(token) in {"", *story.change.new_stems, *story.headline.stems}:
        return text
    lead = [word for word in story.change.new[0].words if word.isalpha()]
    alike = {
        word for word in lead if len(token) >= _SHARED_LETTERS and word.lower().startswith(token[:_SHARED_LETTERS])
    }
    if len(alike) != 1:
        return text
    word, (start, end) = alike.pop(), written.offsets[0]
    return text[:start] + word[0].upper() + word[1:] + text[end:]


def _present_tense(text: str, story: StaleStory) -> str:
    """The lead's "has abandoned", in the place of the headline's "agrees", is "abandons"."""
    written, lead = Sentence(text), f" {story.change.new[0].key} "
    for edit in diff_tokens(story.headline.tokens, written.tokens):
        if edit.action == "replace" and len(edit.old) == len(edit.new) == 1 and f" has {edit.new[0]} " in lead:
            forms = verb_forms(edit.new[0])
            if forms.get("VBN") == edit.new[0] != "been" and verb_forms(edit.old[0]).get("VBZ") == edit.old[0]:
                start, end = written.offsets[edit.new_start]
                return text[:start] + forms["VBZ"] + text[end:]
    return text


def _agreement(text: str, story: StaleStory) -> str:
    """From the lead's "councillors have rejected", the headline's "council" takes "rejects" and not "reject"."""
    written, lead = Sentence(text), story.change.new[0].tokens
    for index, (subject, verb) in enumerate(pairwise(written.tokens), start=1):
        forms = verb_forms(verb) if stem(verb) and verb not in (*story.headline.tokens, *lead) else {}
        is_singular = subject in lemmas(subject).get("NOUN", ()) and subject not in _PLURALS and subject[-1] != "s"
        is_alone = not _NOT_BEFORE_A_SINGULAR.intersection(written.tokens[:index])
        # A word that is also a noun may be one here, as in "school attack".
        is_verb = bool(forms) and verb == forms["VB"] and _took_a_verbs_place(story.headline, written, index)
        if is_verb and {forms["VBD"], forms["VBN"]} & set(lead) and is_singular and is_alone:
            start, end = written.offsets[index]
            return text[:start] + forms["VBZ"] + text[end:]
    return text


def _took_a_verbs_place(headline: Sentence, written: Sentence, index: int) -> bool:
    if headline.tokens[:index] != written.tokens[:index] or index >= len(headline.tokens):
        return False
    was = headline.tokens[index]
    return was in ("to", "will") or was == verb_forms(was).get("VBZ")


def _ordinals(text: str, story: StaleStory) -> str:
    """The story's "second" stays "second": whether to write "2nd" is the newsroom's choice."""
    written = Sentence(text)
    for value, start, end in reversed(list(find_numbers(written.tokens))):
        if value.endswith("th") and written.tokens[start][0].isdigit():
            sources = (story.headline, *story.change.new)
            spellings = [s.tokens[n.start] for s in sources for n in find_numbers(s.tokens) if n.value == value]
            if spellings and written.tokens[start] not in spellings:
                text = text[: written.offsets[start][0]] + spellings[0] + text[written.offsets[end - 1][1] :]
    return text
