"""Tokens, stems and the words that carry no news."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

import Stemmer

from monitor.text.caching import memoize
from monitor.text.normalise import plain_punctuation

# "1.5m", "2,200", "10:30", "won't" and "U.S" are one token each; a possessive is a token of its own.
TOKEN = re.compile(
    r"\w++(?![.,:'’]\w)|\w+(?:(?:(?<=\d)[.,:](?=\d)|(?<=\b[^\W\d])\.(?=[^\W\d]\b)|['’](?![sS]\b))\w+)*|['’][sS]\b|[^\w\s]"
)

STOPWORDS = frozenset(
    """a an the of in on at to for from by with as and or but is are was were be been being has have had having
    it its this that these those there their they them he him his she her we our you your i my me 's
    who whom whose which what when where why how than then so such also into onto about after over
    do does did say says said""".split()
)
NEGATIONS = frozenset("not no never cannot neither nor".split())

_STEMMER = Stemmer.Stemmer("english")
# lemminflect knows these too, but would also read "crew" as "crow", "Fed" as "feed" and "wound" as "wind".
_IRREGULAR = {
    form: forms.split()[0]
    for forms in (
        "win won|lose lost|find found|hold held|shoot shot|strike struck|fall fell fallen|rise rose risen|"
        "take took taken|give gave given|make made|leave left|meet met|pay paid|sell sold|buy bought|flee fled|"
        "catch caught|begin began begun|break broke broken|withdraw withdrew withdrawn|sink sank sunk|send sent|"
        "lead led|speak spoke spoken|tell told|steal stole stolen|throw threw thrown|beat beaten|come came|"
        "become became|go went gone|run ran|see saw seen|seek sought|freeze froze frozen|grow grew grown|"
        "choose chose chosen|fight fought|keep kept|swear swore sworn|man men|woman women|child children"
    ).split("|")
    for form in forms.split()[1:]
}
_UNACCENTED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def tokenize(text: str) -> list[str]:
    return TOKEN.findall(text)


def fold(text: str) -> str:
    """The form in which texts are compared: no letter case, one kind of quote mark, one kind of dash."""
    return plain_punctuation(text).lower().replace("–", "-").replace("—", "-")


@memoize(size=100_000)
def stem(token: str) -> str:
    """The stem of a folded token, or "" for punctuation and stopwords."""
    if token in STOPWORDS or not token[0].isalnum():
        return ""
    return str(_STEMMER.stemWord(_IRREGULAR.get(token, token.replace(".", "") if token[0].isalpha() else token)))


def stems(tokens: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, map(stem, tokens)))


def text_stems(text: str) -> frozenset[str]:
    return stems(tokenize(fold(text)))


def is_negation(token: str) -> bool:
    return token in NEGATIONS or token.endswith("n't")


def dice(a: frozenset[str], b: frozenset[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a or b else 1.0


def searchable(*texts: str | None) -> str:
    """Folded, and with no accents."""
    letters = unicodedata.normalize("NFKD", fold(" ".join(filter(None, texts))).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).translate(_UNACCENTED)
