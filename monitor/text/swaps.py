"""Find the numbers, units, names, dates and negations of a headline that the body has just replaced."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from monitor.text.aliases import are_aliases
from monitor.text.diff import SAME_SENTENCE, Change, Edit, diff_tokens
from monitor.text.facts import Fact, Kind, date_value, find_facts, is_casualty_unit, negated_words, unit_of
from monitor.text.figures import figure_holds
from monitor.text.numbers import agree
from monitor.text.passages import is_labelled_update
from monitor.text.quantities import AMOUNT, find_quantities
from monitor.text.sentences import OPENING_SENTENCES, Sentence
from monitor.text.words import dice, is_negation, stem

_TIGHT_EDIT = 5
_PARTICLES = frozenset("van von der den de da di del la le al el bin ibn".split())
_MOST_SENTENCES = 60
_LOOKS_BACK = re.compile(r"earlier|previous|original|initially|correct|clarif|amend|wrongly|mistaken", re.IGNORECASE)
_ADDS = frozenset("more another further additional other of".split())
_DENIALS = frozenset(map(stem, "deny reject refuse fail rules".split()))


@dataclass(frozen=True)
class Swap:
    """A fact of the headline that the body has replaced with another."""

    kind: Kind
    claim: tuple[int, int]
    """The span of headline tokens that is now wrong; for a negation, the word whose sense was reversed."""
    old_value: str
    new_value: str
    replacement: tuple[int, int]
    """The span of the new value among the new sentence's tokens."""
    old_sentence: int
    new_sentence: int

    @property
    def keeps_its_digits(self) -> bool:
        """Only the sign, the unit or the currency changed, so the new quantity cannot be the old one converted."""
        return self.kind == "quantity" and AMOUNT.findall(self.old_value) == AMOUNT.findall(self.new_value)


def find_swaps(headline: Sentence, change: Change) -> list[Swap]:
    """One swap at most for each span of the headline, from the earliest sentence that shows it."""
    swaps: list[Swap] = []
    for swap in (
        *_in_rewritten_sentences(headline, change),
        *_in_a_new_lead(headline, change),
        *_in_an_update(headline, change),
    ):
        holds = swap.kind == "number" and figure_holds(headline, swap.claim[0], change.new[swap.new_sentence])
        if holds or agree(swap.old_value, swap.new_value):
            continue
        if all(swap.claim[1] <= other.claim[0] or other.claim[1] <= swap.claim[0] for other in swaps):
            swaps.append(swap)
    # A converted quantity holds its span, so that its number is not taken for a new one.
    return [swap for swap in swaps if swap.old_value != swap.new_value]


def _in_rewritten_sentences(headline: Sentence, change: Change) -> Iterator[Swap]:
    claims = _claims(headline)
    values = {value for _, value in claims}
    related = [
        (i, j)
        for i, j in change.rewrites
        if i is not None
        and j is not None
        and (change.old[i].stems & headline.stems or _numbers(change.old[i]) & values)
    ]
    for i, j in related[:_MOST_SENTENCES]:
        old, new = change.old[i], change.new[j]
        yield from _negations(headline, change, i, j)
        yield from _measures(headline, change, i, j)
        if values.isdisjoint(_possible_values(old)):
            continue
        old_facts, new_facts = find_facts(old), find_facts(new)
        gone, added = _without(old_facts, new_facts), _without(new_facts, old_facts)
        for fact in gone:
            claim = claims.get((fact.kind, fact.value))
            successor = claim and _replacement_of(fact, added, old, new)
            if claim and successor and not _still_stands(headline, claim, change, fact, successor, i, j):
                span = (successor.start, successor.end)
                if fact.kind == "name":
                    claim, span = _whole_name(claim, headline, gone), _whole_name(span, new, added)
                    if are_aliases(headline.tokens[slice(*claim)], new.tokens[slice(*span)]):
                        continue
                yield Swap(fact.kind, claim, fact.value, successor.value, span, i, j)


def _measures(headline: Sentence, change: Change, i: int, j: int) -> Iterator[Swap]:
    """A quantity whose sign, unit or currency changed, with or without its number."""
    old, new = change.old[i], change.new[j]
    claims = list(find_quantities(headline))
    if not claims or dice(old.stems, new.stems) < SAME_SENTENCE:
        return
    before = {quantity.key for quantity in find_quantities(old)}
    standing = {
        quantity.key
        for sentence in (*change.new[: min(j, OPENING_SENTENCES)], new)
        for quantity in find_quantities(sentence)
    }
    for claim in (claim for claim in claims if claim.key in before - standing):
        for other in find_quantities(new):
            is_comparable = other.dimension == claim.dimension and (other.dimension or other.value == claim.value)
            differs = (other.unit, other.is_negative) != (claim.unit, claim.is_negative)
            if is_comparable and differs and other.key not in before:
                now = claim.key if claim.is_converted(other) else other.key
                yield Swap("quantity", (claim.start, claim.end), claim.key, now, (other.start, other.end), i, j)
                break


def _claims(headline: Sentence) -> dict[tuple[Kind, str], tuple[int, int]]:
    """Any word of a headline may be a name: in title case only the body can tell."""
    claims: dict[tuple[Kind, str], tuple[int, int]] = {}
    for index, token in enumerate(headline.tokens):
        if date := date_value(token):
            claims.setdefault(("date", date), (index, index + 1))
        elif headline.words[index] != token:
            claims.setdefault(("name", stem(token)), (index, index + 1))
    for number in headline.numbers:
        claims.setdefault(("number", number.value), (number.start, number.end))
    return claims


def _numbers(sentence: Sentence) -> set[str]:
    return {number.value for number in sentence.numbers}


def _possible_values(sentence: Sentence) -> set[str | None]:
    """A superset of its facts' values, which is quicker to find."""
    return {*sentence.stems, *_numbers(sentence), *map(date_value, sentence.tokens)}


def _edits(old: Sentence, new: Sentence) -> list[Edit]:
    return [edit for edit in diff_tokens(old.tokens, new.tokens) if edit.action != "keep"]


def _without(facts: list[Fact], others: list[Fact]) -> list[Fact]:
    """The facts that `others` has fewer of: "12 dead and 12 hurt" can lose one twelve."""
    counts: dict[tuple[str, str], int] = {}
    for sign, group in ((1, facts), (-1, others)):
        for fact in group:
            counts[fact.kind, fact.value] = counts.get((fact.kind, fact.value), 0) + sign
    present = {(fact.kind, fact.value) for fact in others}
    return [
        f for f in facts if counts[f.kind, f.value] > 0 and (f.kind == "number" or (f.kind, f.value) not in present)
    ]


def _replacement_of(fact: Fact, added: list[Fact], old: Sentence, new: Sentence) -> Fact | None:
    """The new fact that took this one's place, or a number that counts the same thing."""
    same_kind = [other for other in added if other.kind == fact.kind]
    edit = next((e for e in _edits(old, new) if e.old_start < fact.end and fact.start < e.old_start + len(e.old)), None)
    if edit is None or (fact.kind == "name" and not _only_renames(edit, old, new)):
        return None
    unit = unit_of(old, fact.start, fact.end) if fact.kind == "number" else ""
    in_place = [
        other for other in same_kind if other.start < edit.new_start + len(edit.new) and edit.new_start < other.end
    ]
    same_unit = [other for other in in_place + same_kind if unit and unit_of(new, other.start, other.end) == unit]
    if same_unit:
        return same_unit[0]
    return in_place[0] if in_place and max(len(edit.old), len(edit.new)) <= _TIGHT_EDIT else None


def _only_renames(edit: Edit, old: Sentence, new: Sentence) -> bool:
    """Where "Jo Marr" became "the Orlby councillor", or the whole sentence is another, no name has been corrected."""
    words = [*old.words[edit.old_start :][: len(edit.old)], *new.words[edit.new_start :][: len(edit.new)]]
    has_more = any(word.islower() and stem(word) and word not in _PARTICLES for word in words)
    is_cut_short = new.text.endswith(("...", "…")) and edit.new_start + len(edit.new) >= len(new.tokens) - 3
    return not has_more and not is_cut_short and dice(old.stems, new.stems) >= SAME_SENTENCE


def _still_stands(
    headline: Sentence, claim: tuple[int, int], change: Change, fact: Fact, successor: Fact, i: int, j: int
) -> bool:
    """Whether the headline's value has other support, so that the edited one was only its namesake."""
    if fact.kind == "name":
        holders = [k for k, s in enumerate(change.new) if fact.value in s.stems and not _LOOKS_BACK.search(s.text)]
        corrected = i == 0 and successor.value not in change.old_stems
        return any(k < OPENING_SENTENCES or not corrected for k in holders)
    closeness = len(change.old[i].stems & headline.stems)
    unit = unit_of(headline, *claim)
    same_unit = fact.kind == "number" and bool(unit) and unit_of(change.old[i], fact.start, fact.end) == unit
    for k, sentence in enumerate(change.new):
        overlap = len(sentence.stems & headline.stems)
        if (k > j and (overlap <= closeness or _LOOKS_BACK.search(sentence.text))) or not overlap:
            continue
        if fact.kind == "date" and fact.value in map(date_value, sentence.tokens):
            return True
        for number in sentence.numbers:
            if number.value == fact.value and (not same_unit or unit_of(sentence, number.start, number.end) == unit):
                return True
    return not same_unit and i >= OPENING_SENTENCES and closeness < 2


def _whole_name(span: tuple[int, int], sentence: Sentence, changed: list[Fact]) -> tuple[int, int]:
    """Widen one word of a name to its neighbours that changed with it."""
    names = {fact.value for fact in changed if fact.kind == "name"} | _PARTICLES
    start, end = span
    while start and stem(sentence.tokens[start - 1]) in names:
        start -= 1
    while end < len(sentence.tokens) and stem(sentence.tokens[end]) in names:
        end += 1
    return start, end


def _negations(headline: Sentence, change: Change, i: int, j: int) -> Iterator[Swap]:
    old, new = change.old[i], change.new[j]
    before, after = negated_words(old), negated_words(new)
    if before == after or (i >= OPENING_SENTENCES and 2 * len(old.stems & headline.stems) < len(headline.stems)):
        return
    denies = any(is_negation(token) or stem(token) in _DENIALS for token in headline.tokens)
    for index, token in enumerate(headline.tokens):
        word = stem(token)
        if word in old.stems & new.stems and (word in before) != (word in after) and (word in after) != denies:
            values = ("", "not") if word in after else ("not", "")
            start = _edits(old, new)[0].new_start
            yield Swap("negation", (index, index + 1), *values, (start, start), i, j)
            return


def _in_a_new_lead(headline: Sentence, change: Change) -> Iterator[Swap]:
    """A toll in a fresh opening sentence supersedes the one that may still stand below it."""
    fresh = [j for _, j in change.rewrites if j is not None and j < 2]
    for claim in headline.numbers if fresh else ():
        unit = unit_of(headline, claim.start, claim.end)
        if not unit:
            continue
        known = [(i, n.value) for i, s in enumerate(change.old[: 2 * OPENING_SENTENCES]) for n in _counting(s, unit)]
        source = next((i for i, value in known if value == claim.value), None)
        if source is None:
            continue
        for j, sentence in enumerate(change.new[:2]):
            if claim.value in _numbers(sentence) and not _LOOKS_BACK.search(sentence.text):
                break
            related = is_casualty_unit(unit) or (unit.isalpha() and len(sentence.stems & headline.stems) > 2)
            successors = [n for n in _counting(sentence, unit) if all(n.value != value for _, value in known)]
            if j in fresh and related and successors:
                successor, span = successors[0], (claim.start, claim.end)
                yield Swap("number", span, claim.value, successor.value, (successor.start, successor.end), source, j)
                break


def _in_an_update(headline: Sentence, change: Change) -> Iterator[Swap]:
    """So does a toll in a sentence that is labelled as an update. Of several, the lowest on the page counts."""
    updates = [j for _, j in change.rewrites if j is not None and is_labelled_update(change.new[j])]
    for claim in headline.numbers if updates else ():
        unit = unit_of(headline, claim.start, claim.end)
        source = next((i for i, s in enumerate(change.old[:OPENING_SENTENCES]) if claim.value in _numbers(s)), None)
        tolls = [(j, toll) for j in updates for toll in _counting(change.new[j], unit)]
        if tolls and is_casualty_unit(unit) and source is not None:
            j, toll = tolls[-1]
            is_total = not _ADDS.intersection(change.new[j].tokens[max(0, toll.start - 2) : toll.end + 2])
            if is_total and claim.value not in _numbers(change.new[j]):
                yield Swap(
                    "number", (claim.start, claim.end), claim.value, toll.value, (toll.start, toll.end), source, j
                )


def _counting(sentence: Sentence, unit: str) -> list[Fact]:
    return [Fact("number", *n) for n in sentence.numbers if unit_of(sentence, n.start, n.end) == unit]
