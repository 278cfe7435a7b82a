"""Refuse a candidate that says what the story does not. Every generator's text passes through here."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property, partial

from monitor.generator.base import StaleStory
from monitor.generator.qualifiers import GUARDED_SENTENCES, lost_qualifier
from monitor.generator.spelling_guard import unsourced
from monitor.text.aliases import is_same_country
from monitor.text.facts import date_value, is_casualty_unit, is_common_word, negated_words, same_casualty_word, unit_of
from monitor.text.language import is_english
from monitor.text.lexicon import lemmas, variants
from monitor.text.links import LINK
from monitor.text.numbers import UNIT_SYMBOLS
from monitor.text.quantities import find_quantities
from monitor.text.sentences import Sentence, terms_of
from monitor.text.words import fold, is_negation, stem

# Headlines join their clauses with these, whether or not the story does.
_CONNECTIVES = frozenset("amid during following despite against while even up out off near set will new latest".split())
_DANGLING = frozenset(
    ", ; : - & ( 's a an the and or but as of to with after amid from by at for its his her their".split()
)
_DOLLARS = re.compile(r"\b[A-Z]{1,2}\$\d+(?:[.,]\d+)*")
_QUOTED = re.compile(r"""(?<!\w)['"](\w.*?)[.,!?]?['"](?!\w)""")
_OPENING_QUOTE = re.compile(r"""(?:^|\s)['"]\w""")
_OTHER_DEATHS = tuple(map(stem, "deadly fatal murder manslaughter homicide body victim killer".split()))
_FEWEST_STANDING, _KEPT = 3, 0.25


class Guard:
    """Checks candidates' numbers, names and negations against one story."""

    def __init__(self, story: StaleStory, max_length: int, *, before_reader: bool = False) -> None:
        """`before_reader` lets through what words alone cannot tell from a fault: a synonym, a toll put another way."""
        self._story, self._headline, self._before_reader = story, story.headline, before_reader
        self._max_length = max(max_length, len(story.headline.text))

    def refusal(self, text: str, as_written: str | None = None) -> str | None:
        """The kind of fault, or None for a candidate that may be shown.

        `as_written` is the text before it took the headline's letter case, in which a capital shows a name.
        """
        candidate = Sentence(text)
        if set(LINK.findall(text)) - set(LINK.findall(self._headline.text)):
            return "link"
        capitals = {fold(word) for word in Sentence(as_written or text).words if word[0].isupper()}
        if _words(candidate) == _words(self._headline):
            return "copy"
        if (
            not candidate.tokens
            or len(text) > self._max_length
            or (len(text.split()) < 3 and len(text) < len(self._headline.text) / 2)
        ):
            return "length"
        if not is_english(self._story.change.new):
            source = f"{self._headline.text}\n{self._story.change.new_body}"
            return self._replaced_value(candidate) or unsourced(text, source)
        checks = (
            self._garbled,
            self._misspelt,
            self._replaced_value,
            self._number,
            partial(self._word, capitals=capitals),
            self._negation,
            self._denied,
            self._quotation,
            self._dollars,
            self._worst_fact,
            self._subject,
            partial(lost_qualifier, self._story),
        )
        return next(filter(None, (check(candidate) for check in checks)), None)

    def _garbled(self, candidate: Sentence) -> str | None:
        """It stops in mid-phrase, or says a word more often than the headline did."""
        is_cut = candidate.tokens[-1:] != self._headline.tokens[-1:] and candidate.tokens[-1] in _DANGLING
        before, after = (Counter(filter(str.isalpha, map(stem, s.values))) for s in (self._headline, candidate))
        return "garbled" if is_cut or any(count > max(1, before[word]) for word, count in after.items()) else None

    def _misspelt(self, candidate: Sentence) -> str | None:
        """BART builds words from pieces, so it can make "pricees" of "priced"."""
        for token in set(candidate.tokens).difference(self._headline.tokens):
            is_made_up = token.isalpha() and stem(token) and not lemmas(token) and not is_common_word(token)
            if is_made_up and token not in self._story_tokens and any(map(lemmas, self._spellings(stem(token)))):
                return "garbled"
        return None

    def _spellings(self, word: str) -> list[str]:
        return [token for token in (*self._story_tokens, *self._headline.tokens) if stem(token) == word]

    @cached_property
    def _story_tokens(self) -> set[str]:
        return {token for sentence in self._story.change.new for token in sentence.tokens}

    def _replaced_value(self, candidate: Sentence) -> str | None:
        for swap in self._story.swaps:
            if swap.kind == "negation":
                verb = stem(self._headline.tokens[swap.claim[0]])
                kept = verb in candidate.stems and _is_negative(candidate) == _is_negative(self._headline)
            elif swap.kind == "quantity":
                kept = any(quantity.key == swap.old_value for quantity in find_quantities(candidate))
            else:
                kept = _values(candidate).count(swap.old_value) >= _values(self._headline).count(swap.old_value)
            if kept:
                return "replaced_value"
        return None

    def _number(self, candidate: Sentence) -> str | None:
        for value, unit in _quantities(candidate):
            units = {other for known, other in self._known_quantities if known == value}
            if not units:
                return "number"
            # The story's 3 injured are not its 3 dead, nor are its dollars pounds.
            is_unknown_toll = is_casualty_unit(unit) and not any(map(_is_strict_unit, units))
            if _is_strict_unit(unit) and unit not in units and not (is_unknown_toll and self._before_reader):
                return "moved_number"
        return None

    @cached_property
    def _known_quantities(self) -> set[tuple[str, str]]:
        return {
            quantity for sentence in (self._headline, *self._story.change.new) for quantity in _quantities(sentence)
        }

    def _word(self, candidate: Sentence, capitals: set[str]) -> str | None:
        """In title case any word may be a name, so every new word needs a source."""
        known = self._story.change.new_stems | self._headline.stems
        spelled, spare = self._story_tokens.union(self._headline.tokens), int(self._before_reader)
        numbers = {index for number in candidate.numbers for index in range(number.start, number.end)}
        for index, token in enumerate(candidate.tokens):
            word = stem(token)
            if not word or token in spelled or index in numbers or token in _CONNECTIVES or is_negation(token):
                continue
            if not is_common_word(token) or date_value(token):
                # Anne and Ann have one stem, and are two people.
                is_known = word in known and token not in capitals
                if not (is_known or _plain(token) in map(_plain, spelled) or is_same_country(token, spelled)):
                    return "name"
            elif (
                word not in known
                and not same_casualty_word(word, known)
                and not any(stem(x) in known for xs in lemmas(token).values() for x in xs)
                and spelled.isdisjoint(variants(token))
            ):
                # "Wins" may stand for "beat". Any other word from nowhere is misspelt or, like "seriously", invented.
                if not spare or "VERB" not in lemmas(token) or token in capitals:
                    return "word"
                spare -= 1
        return None

    def _worst_fact(self, candidate: Sentence) -> str | None:
        """A candidate may not drop deaths that the top of the story still reports, unless those words are stale."""
        stale = terms_of(map(Sentence, self._story.stale_words))
        had, has, reported, doubted = (
            same_casualty_word("dead", terms)
            for terms in (
                self._headline.terms,
                candidate.terms,
                terms_of(self._story.change.new[:GUARDED_SENTENCES]),
                stale,
            )
        )
        is_grave = any(word in candidate.stems for word in _OTHER_DEATHS)
        return "worst_fact" if had and reported and not (has or doubted or is_grave) else None

    def _subject(self, candidate: Sentence) -> str | None:
        """A headline that keeps nothing of what still holds is about something else."""
        standing = self._headline.terms - terms_of(map(Sentence, self._story.stale_words))
        is_other = len(standing) >= _FEWEST_STANDING and len(standing & candidate.terms) < _KEPT * len(standing)
        return "subject" if is_other else None

    def _negation(self, candidate: Sentence) -> str | None:
        if _is_negative(candidate) == _is_negative(self._headline) or any(
            s.kind == "negation" for s in self._story.swaps
        ):
            return None
        negative = [s for s in self._story.change.new[:GUARDED_SENTENCES] if _is_negative(s)]
        if _is_negative(candidate):
            return None if any(_negated_word(candidate) in sentence.stems for sentence in negative) else "negation"
        verb = _negated_word(self._headline)
        still_denied = any(verb in sentence.stems for sentence in negative) or verb not in self._story.change.new_stems
        return "negation" if verb in candidate.stems and still_denied else None

    def _denied(self, candidate: Sentence) -> str | None:
        """A new word that the lead has only after a "not" may not stand without one."""
        denied = {
            word
            for lead in self._story.change.new[:1]
            for word in negated_words(lead)
            if [stem(token) for token in lead.tokens].count(word) == 1
        }
        return "negation" if denied & (candidate.stems - self._headline.stems) and not _is_negative(candidate) else None

    def _quotation(self, candidate: Sentence) -> str | None:
        text, headline = fold(candidate.text), fold(self._headline.text)
        quotes = _QUOTED.findall(text)
        if len(_OPENING_QUOTE.findall(text)) - len(quotes) > len(_OPENING_QUOTE.findall(headline)) - len(
            _QUOTED.findall(headline)
        ):
            return "quotation"
        said = fold(self._story.change.new_body) if quotes else ""
        return "quotation" if any(quote not in headline and quote not in said for quote in quotes) else None

    def _dollars(self, candidate: Sentence) -> str | None:
        """A story that converts a sum has it in two kinds of dollar."""
        sources = (self._headline.text, self._story.change.new_body)
        is_moved = any(all(amount not in text for text in sources) for amount in _DOLLARS.findall(candidate.text))
        return "moved_number" if is_moved and _DOLLARS.search(self._story.change.new_body) else None


def _plain(name: str) -> str:
    """The same for "US" and "U.S.", and for "Sept" and "September"."""
    return date_value(name) or name.replace(".", "")


def _is_strict_unit(unit: str) -> bool:
    return is_casualty_unit(unit) or unit in UNIT_SYMBOLS


def _words(sentence: Sentence) -> list[str]:
    return [token for token in sentence.tokens if token[-1].isalnum()] + [q.key for q in find_quantities(sentence)]


def _quantities(sentence: Sentence) -> list[tuple[str, str]]:
    return [(n.value, unit_of(sentence, n.start, n.end)) for n in sentence.numbers]


def _values(sentence: Sentence) -> list[str]:
    words = [date_value(token) or stem(token) for token in sentence.tokens if not token[0].isdigit()]
    return [number.value for number in sentence.numbers] + words


def _is_negative(sentence: Sentence) -> bool:
    return any(map(is_negation, sentence.tokens))


def _negated_word(sentence: Sentence) -> str:
    start = next(index for index, token in enumerate(sentence.tokens) if is_negation(token))
    return next(filter(None, map(stem, sentence.tokens[start + 1 :])), "")
