"""Headlines that a slip has made wrong, and right ones that a comparison of words would take for slips."""

from __future__ import annotations

import re
from collections.abc import Callable
from random import Random

from monitor.text.diff import diff_tokens
from monitor.text.numbers import spell
from monitor.text.sentences import Sentence
from monitor.text.words import text_stems
from training.corpus.labelled import LabelledPair
from training.corpus.pairs import Story
from training.synthetic.backwards import Earlier

_UNITS = (("$", "£", "€"), ("days", "weeks", "months", "years"), ("million", "billion"), ("miles", "km", "metres"))
_VAGUE = {"several": (3, 10), "dozens": (24, 100), "hundreds": (200, 1000)}
_GROUPS = (("men", "women"), ("adults", "children"), ("soldiers", "civilians"), ("passengers", "crew members"))
_PAIRS = ("a married couple", "a man and a woman", "a mother and her son", "the driver and a guide")
_EVENTS = ("bus crash", "gas explosion", "landslide", "boat accident", "roof collapse", "factory fire", "flash flood")
_PLACES = ("Tarnwick", "Eastmere", "Dunholt", "San Avelo", "Port Issel", "Brackwater", "Norrvik", "Kesh Valley")
_FINDINGS = (
    (r"charged with|accused of|on trial for", ("guilty of", "convicted of", "jailed for", "cleared of", "admits")),
    (r"arrested (?:over|after|for)", ("convicted over", "jailed over", "sentenced over")),
    (r"denies", ("admits", "confirms")),
)


def slipped(story: Story, edit: Callable[[Story], Earlier], rng: Random) -> LabelledPair | None:
    """A backward edit's headline over the real story: left behind by an edit, or mistyped."""
    earlier = edit(story)
    if not earlier or text_stems(earlier[0]) == text_stems(story.headline):
        return None
    return LabelledPair(
        headline=earlier[0],
        old_body=earlier[1] if rng.random() < 0.4 else None,
        new_body=story.body,
        label="wrong",
        stale_words=changed_words(earlier[0], story.headline),
        mended=story.headline,
    )


def other_unit(story: Story, rng: Random) -> Earlier:
    for units in _UNITS:
        for unit in units:
            pattern = re.compile(rf"{re.escape(unit)}(?=\d)" if len(unit) == 1 else rf"(?<=\w ){unit}\b")
            if unit in story.headline and pattern.search(story.headline) and pattern.search(story.body):
                other = rng.choice([other for other in units if other != unit])
                return pattern.sub(other, story.headline), pattern.sub(other, story.body)
    return None


def accusation_as_finding(story: Story, rng: Random) -> Earlier:
    for accusation, findings in _FINDINGS:
        pattern = re.compile(rf"\b(?:{accusation})\b")
        if pattern.search(story.headline) and (match := pattern.search(story.body)):
            finding = rng.choice(findings)
            return pattern.sub(finding, story.headline, 1), story.body.replace(match[0], finding, 1)
    return None


def vague_amount(story: Story, rng: Random) -> LabelledPair | None:
    """The story gives a figure for the headline's "dozens"."""
    match = re.search(
        r"(?:[Aa]t least |[Mm]ore than )?\b(\d{1,3})(?= (?:dead|killed|injured|arrested|missing|hurt))", story.headline
    )
    if not match or int(match[1]) < 3 or not re.search(rf"\b{match[1]}\b", story.body):
        return None
    word = next((word for word, (low, high) in _VAGUE.items() if low <= int(match[1]) < high), None)
    if not word:
        return None
    headline = story.headline.replace(match[0], word if match.start() else word.capitalize(), 1)
    old_body = re.sub(rf"\b{match[1]}\b", word, story.body) if rng.random() < 0.7 else None
    return LabelledPair(headline=headline, old_body=old_body, new_body=story.body, label="fits")


def part_and_total(rng: Random) -> LabelledPair:
    """A made-up story that gives a toll in parts, under a headline that has the total or only a part."""
    (first, second), a, b = rng.sample(rng.choice(_GROUPS), 2), rng.randint(2, 9), rng.randint(2, 9)
    event, place = rng.choice(_EVENTS), rng.choice(_PLACES)
    verb, short = rng.choice((("killed", "killed"), ("killed", "dead"), ("injured", "hurt"), ("injured", "injured")))

    def body(a: int, b: int) -> str:
        who = rng.choice(
            [
                f"{spell(a)} {first} and {spell(b)} {second}",
                f"{spell(a + b)} people, {spell(a)} of them {first},",
                f"{spell(a + b)} people, including {spell(b)} {second},",
                *[f"{spell(a)} {first} and {rng.choice(_PAIRS)}", f"{rng.choice(_PAIRS)} and {spell(a)} {first}"]
                * (2 * (b == 2)),
            ]
        )
        return f"{who[0].upper()}{who[1:]} were {verb} in a {event} in {place}, officials said."

    b = 2 if rng.random() < 0.3 else b
    fits = rng.random() < 0.65
    count = spell(a + b if fits else rng.choice((a + b - 1, a + b + 1, a + b + 3))).capitalize()
    return LabelledPair(
        headline=f"{count} {short} in {place} {event}",
        old_body=body(a, b) if fits and rng.random() < 0.7 else None,
        new_body=body(a, b),
        label="fits" if fits else "wrong",
        stale_words=() if fits else (count,),
    )


def changed_words(old: str, new: str) -> tuple[str, ...]:
    before = Sentence(old)
    edits = (edit for edit in diff_tokens(before.tokens, Sentence(new).tokens) if edit.action != "keep" and edit.old)
    return tuple(before.span(edit.old_start, edit.old_start + len(edit.old)) for edit in edits)
