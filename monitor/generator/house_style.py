"""Write a candidate the way that the current headline is written: its letter case, figures and quote marks."""

from __future__ import annotations

import re

from monitor.text.facts import is_common_word, unit_of
from monitor.text.letter_case import WORD, in_title_case, is_title_case, words_within_sentences
from monitor.text.normalise import plain_punctuation
from monitor.text.numbers import UNIT_SYMBOLS, spell
from monitor.text.sentences import Sentence

_OPEN_INITIALS = re.compile(r"(?<![\w.])(?:[A-Za-z]\.)+[A-Za-z](?![\w.])")


def in_house_style(text: str, headline: str) -> str:
    text = " ".join(text.split())
    if not headline:
        return text[:1].upper() + text[1:]
    text = _with_last_stops(_figures_like(Sentence(text), Sentence(headline)), headline)
    if headline.isupper():
        text = text.upper()
    elif is_title_case(headline):
        written = {word.lower(): word for word in WORD.findall(headline)[1:]} | {w: w for w in WORD.findall(headline)}
        text = in_title_case(text, written)
    if headline[0].isupper() and text[:1].islower() and text.split()[0].islower():
        text = text[0].upper() + text[1:]
    if not headline.endswith(".") and re.search(r"[a-z]{3}\.$", text):
        text = text[:-1]
    return _quoted_like(text, headline)


def in_sentence_case(text: str, headline: str, body: str) -> str:
    """Words of a title-case headline as the story writes them, so that a model sees the same tokens in both."""
    if headline.isupper() or not is_title_case(headline):
        return text
    written = words_within_sentences(body)

    def cased(match: re.Match[str]) -> str:
        word, lower = match[0], match[0].lower()
        is_initial = word == word.capitalize() and text[match.end() : match.end() + 1] != "."
        is_plain = is_initial and word not in written and (lower in written or is_common_word(lower))
        return lower if is_plain and not (match.start() == 0 and headline.startswith(text)) else word

    return WORD.sub(cased, text)


def _figures_like(text: Sentence, headline: Sentence) -> str:
    """A count that takes another's place is in digits if that was, and under ten in words if that was."""
    was, now = (
        [n for n in s.numbers if n.value not in other.values] for s, other in ((headline, text), (text, headline))
    )
    written = text.text
    for old, new in reversed(list(zip(was, now, strict=True))) if len(was) == len(now) else ():
        spans = headline.span(old.start, old.end), text.span(new.start, new.end)
        if old.value.isdecimal() and new.value.isdecimal() and int(new.value) < 100:
            start, end, count = text.offsets[new.start][0], text.offsets[new.end - 1][1], int(new.value)
            is_plain = unit_of(text, new.start, new.end) not in UNIT_SYMBOLS and spans[1].isdecimal()
            # Most newsrooms spell the numbers under ten, so only a smaller one shows that this one does not.
            if spans[0].isdecimal() and not spans[1][0].isdigit() and (count >= 10 or int(old.value) < 10):
                written = f"{written[:start]}{count}{written[end:]}"
            elif spans[0].isalpha() and is_plain and count < 10:
                written = f"{written[:start]}{spell(count)}{written[end:]}"
    return written


def _with_last_stops(text: str, headline: str) -> str:
    """ "U.S" gets its last stop back, unless that is how the headline writes it."""
    return text if _OPEN_INITIALS.search(headline) else _OPEN_INITIALS.sub(r"\g<0>.", text)


def _quoted_like(text: str, headline: str) -> str:
    if not re.search("[‘’“”]", headline):
        return text
    text = plain_punctuation(text).replace("...", "…" if "…" in headline else "...")
    for plain, (opening, closing) in {"'": ("‘", "’"), '"': ("“", "”")}.items():
        text = re.sub(rf"(?:^|(?<=[\s(\[—“‘])){plain}(?!\d\ds?\b)", opening, text).replace(plain, closing)
    return text
