"""A brand's rules of style: make a proposal obey them, and say how an editor's own text breaks them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from monitor.messages import HEADLINE
from monitor.settings import Style
from monitor.text.facts import date_value, unit_of
from monitor.text.letter_case import as_in_story, in_title_case, is_title_case, with_first_capital
from monitor.text.numbers import UNIT_SYMBOLS, spell
from monitor.text.sentences import Sentence

_BEFORE_A_PRONOUN = frozenset("no the this that every any each which day".split())
_AFTER_NO_COUNT = frozenset("half third thirds quarter quarters fifth fifths am pm a.m. p.m. o'clock".split())
_ALSO_INITIALS = frozenset("us who it am aids".split())
_LAST_OR_AFTER_A_COLON = re.compile(r"(?<=: )[a-z]+\b|(?<= )[a-z]+(?=\W*$)")
_CASES = {"sentence": "sentence case", "title": "title case", "upper": "capitals"}


def obeying(style: Style, text: str, title: str, body: str) -> str | None:
    """None for a text that cannot be made to. The story's `body` shows which words are names."""
    text = _with_numbers(style, text, body)
    if title == HEADLINE:
        text = _in_case(style, text, body)
    for unwanted, wanted in style.spellings.items():
        text = _respelled(text, unwanted, wanted)
    return None if any(_beyond_mending(style, text, title)) else text


def breaches(style: Style, text: str, title: str, body: str) -> list[str]:
    """In an editor's words."""
    found = list(_beyond_mending(style, text, title))
    respellings = style.spellings.items()
    found += [f"House style has “{new}” for “{old}”." for old, new in respellings if _respelled(text, old, new) != text]
    found += [f"House style has “{new}” for “{old}”." for _, old, new in _miswritten_counts(style, text, body)]
    if style.case and title == HEADLINE and _in_case(style, text, body) != text:
        found.append(f"House style is {_CASES[style.case]}.")
    return found


def _beyond_mending(style: Style, text: str, title: str) -> Iterator[str]:
    if title == HEADLINE and style.max_length and len(text) > style.max_length:
        yield f"It is {len(text) - style.max_length} over the limit of {style.max_length} characters."
    for banned in style.banned_words:
        forms = _whole(banned, r"(?:e?s|e?d|.?ing|.ed)?"), _whole(banned.removesuffix("e"), "ing")
        if found := re.search("|".join(forms), text, re.IGNORECASE):
            yield f"House style does not allow “{found[0]}”."


def _whole(term: str, endings: str = "") -> str:
    pattern = re.sub("['’]", "['’]", re.escape(term))
    return rf"(?<![\w.]){pattern}{endings}(?!\w)"


def _respelled(text: str, unwanted: str, wanted: str) -> str:
    """A form with a capital is meant as it is written, so that a rule for "US" leaves "us" alone."""

    if text.isupper():
        # In capitals, nothing tells the country from the pronoun.
        if unwanted.isupper() and unwanted.lower() in _ALSO_INITIALS:
            return text
        unwanted, wanted = unwanted.upper(), wanted.upper()

    def cased(match: re.Match[str]) -> str:
        if match[0] == unwanted or match[0] == wanted:
            return wanted
        return wanted.upper() if match[0].isupper() else with_first_capital(wanted)

    # The wanted form may contain the other, as "Covid-19" does "Covid".
    forms = sorted((unwanted, wanted), key=len, reverse=True) if unwanted in wanted else [unwanted]
    return re.sub("|".join(map(_whole, forms)), cased, text, flags=re.IGNORECASE * unwanted.islower())


def _in_case(style: Style, text: str, body: str) -> str:
    if style.case in (None, "upper"):
        return text.upper() if style.case else text
    if text.isupper() or (style.case == "sentence" and is_title_case(text)):
        text = as_in_story(text, body)
    if style.case == "title":
        text = _LAST_OR_AFTER_A_COLON.sub(lambda match: match[0].capitalize(), in_title_case(text))
    return with_first_capital(text)


def _with_numbers(style: Style, text: str, body: str) -> str:
    for start, old, new in reversed(list(_miswritten_counts(style, text, body))):
        text = text[:start] + new + text[start + len(old) :]
    return text


def _miswritten_counts(style: Style, text: str, body: str) -> Iterator[tuple[int, str, str]]:
    """Where each starts, how it is written and how it should be. Sums, dates, scores and names are no counts."""
    sentence = Sentence(text)
    for value, start, end in sentence.numbers if style.numbers else ():
        if not value.isdecimal() or int(value) >= 100:
            continue
        old, at = sentence.span(start, end), sentence.offsets[start][0]
        new = spell(int(value)) if style.numbers == "words" and int(value) < style.words_below else value
        is_plain = old == value or old.lower() == spell(int(value))
        if is_plain and old.lower() != new and _is_count(sentence, start, end, body):
            is_capital = at == 0 or is_title_case(text)
            yield at, old, new.upper() if text.isupper() else new.capitalize() if is_capital else new


def _is_count(sentence: Sentence, start: int, end: int, body: str) -> bool:
    tokens = ["", *sentence.tokens, "", ""]
    before, word, following = tokens[start], tokens[start + 1], tokens[end + 1]
    after = tokens[end + 2] if following == "-" else following
    is_pronoun = word == "one" and (before in _BEFORE_A_PRONOUN or after in ("of", "another", "off"))
    is_measure = unit_of(sentence, start, end) in UNIT_SYMBOLS or after in _AFTER_NO_COUNT or after[:1].isdigit()
    is_date = word.isdigit() and bool(date_value(before) or date_value(after))
    # A name is "Channel 4", "Formula One" or "Six Nations" in the middle of one of the story's sentences too.
    pairs = f"{before.capitalize()} {word.capitalize()}", f"{word.capitalize()} {after.capitalize()}"
    names = pairs[: 1 if word.isdigit() else 2]
    is_name = any(name == name.strip() and re.search(rf"[\w,] {re.escape(name)}\b", body) for name in names)
    return not (is_pronoun or is_measure or is_date or is_name or before in ("-", "no", "no.", "#"))
