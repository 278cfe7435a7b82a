"""Write a candidate the way that the current headline is written: its letter case and its quote marks."""

from __future__ import annotations

import re

from monitor.text.facts import is_common_word
from monitor.text.normalise import plain_punctuation

_SMALL_WORDS = frozenset("a an the and but or nor for of in on at to by as vs v via with from into".split())
# After an apostrophe a word goes on ("it's"); after an opening quote mark one starts.
_WORD = re.compile(r"(?:(?<![\w'’.])|(?<=^')|(?<=\s'))[^\W\d_]\w*")


def in_house_style(text: str, headline: str) -> str:
    text = " ".join(text.split())
    if not headline:
        return text[:1].upper() + text[1:]
    if headline.isupper():
        text = text.upper()
    elif _is_title_case(headline):
        written = {word.lower(): word for word in _WORD.findall(headline)[1:]} | {w: w for w in _WORD.findall(headline)}
        text = _WORD.sub(lambda match: _capitalised(match[0], written), text)
    if headline[0].isupper() and text[:1].islower() and text.split()[0].islower():
        text = text[0].upper() + text[1:]
    if not headline.endswith(".") and re.search(r"[a-z]{3}\.$", text):
        text = text[:-1]
    return _quoted_like(text, headline)


def in_sentence_case(text: str, headline: str, body: str) -> str:
    """Words of a title-case headline as the story writes them, so that a model sees the same tokens in both."""
    if headline.isupper() or not _is_title_case(headline):
        return text
    # A capital that starts a sentence says nothing about its word.
    written = set(re.findall(r"(?<=[\w,;] |\w-)\w+", body))

    def cased(match: re.Match[str]) -> str:
        word, lower = match[0], match[0].lower()
        is_initial = word == word.capitalize() and text[match.end() : match.end() + 1] != "."
        is_plain = is_initial and word not in written and (lower in written or is_common_word(lower))
        return lower if is_plain and not (match.start() == 0 and headline.startswith(text)) else word

    return _WORD.sub(cased, text)


def _is_title_case(headline: str) -> bool:
    words = [word for word in _WORD.findall(headline)[1:] if word.lower() not in _SMALL_WORDS and len(word) > 2]
    # A headline made of names has capitals in any style.
    return all(not word.islower() for word in words) and sum(is_common_word(word.lower()) for word in words) >= 2


def _capitalised(word: str, written: dict[str, str]) -> str:
    if not word.islower():
        return word
    return written.get(word) or (word if word in _SMALL_WORDS else word.capitalize())


def _quoted_like(text: str, headline: str) -> str:
    if not re.search("[‘’“”]", headline):
        return text
    text = plain_punctuation(text).replace("...", "…" if "…" in headline else "...")
    for plain, (opening, closing) in {"'": ("‘", "’"), '"': ("“", "”")}.items():
        text = re.sub(rf"(?:^|(?<=[\s(\[—“‘])){plain}(?!\d\ds?\b)", opening, text).replace(plain, closing)
    return text
