"""Make revisions by editing a real story backwards: invent the earlier version, keep the real one as the answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

from monitor.text.facts import MONTHS, WEEKDAYS, find_facts, is_common_word
from monitor.text.lexicon import lemmas, verb_forms
from monitor.text.numbers import UNITS, spell
from monitor.text.sentences import Sentence, split_sentences
from monitor.text.words import stem, text_stems
from training.corpus.pairs import Pair, Story

Earlier = tuple[str, str] | None
"""The invented headline and body, or None where this kind of edit does not suit the story."""

# A later stage of a story, and the stages that can come before it: (in the headline, in the body).
_ACCUSED = [("charged with", "charged with"), ("accused of", "accused of"), ("on trial for", "put on trial for")]
_STAGES = {
    r"(?:found guilty of|guilty of|convicted of|cleared of|acquitted of|jailed for|sentenced for)": _ACCUSED,
    r"(?:charged with|charged over)": [("arrested over", "arrested on suspicion of"), ("held over", "held over")],
    r"(?:found dead|found safe|found alive|rescued)": [("missing", "reported missing"), ("trapped", "trapped")],
    r"(?:killed)": [("injured", "seriously injured"), ("hurt", "injured")],
    r"(?:released|freed)": [("detained", "detained"), ("held", "held")],
    r"(?:cancelled|canceled|scrapped)": [("delayed", "delayed"), ("in doubt", "put in doubt")],
}
_BEFORE_VERB = {
    "admit": [("charged with", "has been charged with"), ("denies", "has denied"), ("accused of", "is accused of")],
    "deny": [("charged with", "has been charged with"), ("accused of", "is accused of")],
    **{
        verb: [("to vote on", "will vote on"), ("to decide on", "is due to decide on"), ("debates", "is debating")]
        for verb in "approve reject pass back block".split()
    },
    **{verb: [("seeks", "is seeking"), ("nears", "is close to")] for verb in "win reach sign secure agree".split()},
    "die": [("critically ill", "is critically ill"), ("in hospital", "is in hospital")],
}
_FUTURES = [("to", "will"), ("set to", "is set to"), ("to", "is expected to"), ("could", "could"), ("to", "is due to")]
_REWORDINGS = [
    *("after|following about|around said|says over|about amid|during told|informed before|ahead~of".split()),
    *("also|now while|as because|as large|big began|started many|several but|though".split()),
]


class BackwardEditor:
    """Each method is one kind of edit. The stories also supply the names and words that are put in."""

    def __init__(self, stories: Sequence[Story], rng: Random) -> None:
        self._stories, self._rng = stories, rng

    def updates(self, each: int) -> Iterator[Pair]:
        """Up to `each` pairs of every kind, in which the earlier headline has to change."""
        kinds = (self.number, self.name, self.day, self.negation, self.tense, self.stage, self.next_verb, self.word)
        for kind in kinds:
            for story, (headline, body) in self._apply(kind, each):
                yield Pair(story.source, headline, body, story.headline, self._perhaps_above(story.body, body, kind))

    def non_updates(self, each: int) -> Iterator[Pair]:
        """Up to `each` pairs of every kind, in which the body changes and the headline is right to stay."""
        for kind in (self.other_number, self.other_word, self.rewording, self.typo, self.detail, self.polish):
            for story, (headline, body) in self._apply(kind, each):
                yield Pair(story.source, headline, body, story.headline, story.body)

    def _apply(self, kind: Callable[[Story], Earlier], limit: int) -> Iterator[tuple[Story, tuple[str, str]]]:
        for story in self._rng.sample(self._stories, len(self._stories)):
            if limit and (earlier := kind(story)) and earlier[1] != story.body:
                limit -= 1
                yield story, earlier
            elif not limit:
                return

    def _perhaps_above(self, new: str, old: str, kind: Callable[[Story], Earlier]) -> str:
        """Newsrooms often write the new lead above the old one, not over it."""
        if kind in (self.stage, self.next_verb, self.tense) and self._rng.random() < 0.25:
            return f"{split_sentences(new)[0].text}\n{old}"
        return new

    def number(self, story: Story) -> Earlier:
        shared = [text for text in _numerals(story.headline) if text.lower() in map(str.lower, _numerals(story.body))]
        if not shared:
            return None
        text = self._rng.choice(shared)
        other = self._other_number(text)
        return _swap(story.headline, text, other), _swap(story.body, text, other)

    def name(self, story: Story) -> Earlier:
        names, others = _shared_names(story), _shared_names(self._rng.choice(self._stories))
        if not names or not others or (other := self._rng.choice(others)) in story.body:
            return None
        name = self._rng.choice(names)
        return _swap(story.headline, name, other), _swap(story.body, name, other)

    def day(self, story: Story) -> Earlier:
        for series in (WEEKDAYS, [month for month in MONTHS if month not in ("may", "march")]):
            for day in map(str.title, series):
                if day in story.headline and day in story.body:
                    other = self._rng.choice(series).title()
                    return _swap(story.headline, day, other), _swap(story.body, day, other)
        return None

    def negation(self, story: Story) -> Earlier:
        negative = re.compile(r"\b(?:(will|would|is|was|should|could|has|are) not|(won)['’]t)\b")
        if negative.search(story.headline) and negative.search(story.body):
            headline, body = (negative.sub(lambda m: m[1] or "will", text, 1) for text in (story.headline, story.body))
            return headline, body
        match = re.search(r"\b(?:will|would|could|should) (\w+)", story.headline)
        if match and f"{match[0]} " in story.body and match[1] != "not" and self._rng.random() < 0.5:
            negated = match[0].replace(" ", " not ")
            return story.headline.replace(match[0], negated), story.body.replace(match[0], negated, 1)
        return None

    def tense(self, story: Story) -> Earlier:
        if not (verb := _reported_verb(story)):
            return None
        (soon, will), base = self._rng.choice(_FUTURES), verb_forms(verb[0].lower())["VB"]
        return _swap(story.headline, verb[0], f"{soon} {base}"), story.body.replace(verb[1], f"{will} {base}", 1)

    def stage(self, story: Story) -> Earlier:
        for later, earlier in _STAGES.items():
            pattern = re.compile(rf"\b{later}\b")
            if pattern.search(story.headline) and pattern.search(story.body):
                if later == "(?:killed)" and self._rng.random() < 0.8:
                    return None  # so common that it would crowd out the other stages
                in_headline, in_body = self._rng.choice(earlier)
                return pattern.sub(in_headline, story.headline, 1), pattern.sub(in_body, story.body, 1)
        return None

    def next_verb(self, story: Story) -> Earlier:
        if not any(word[:4] in story.headline.lower() for word in _BEFORE_VERB) or not (verb := _reported_verb(story)):
            return None
        if not (earlier := _BEFORE_VERB.get(verb_forms(verb[0].lower())["VB"])):
            return None
        in_headline, in_body = self._rng.choice(earlier)
        return _swap(story.headline, verb[0], in_headline), story.body.replace(verb[1], in_body, 1)

    def word(self, story: Story) -> Earlier:
        """Another story's verb or noun stands where this story's did, in both the headline and the lead."""
        donor = self._rng.choice(self._stories)
        if (verb := _reported_verb(story)) and (other := _reported_verb(donor)):
            return _swap(story.headline, verb[0], other[0].lower()), story.body.replace(verb[1], other[1], 1)
        nouns, others = _nouns(story, in_headline=True), _nouns(donor, in_headline=True)
        if not nouns or not others or self._rng.random() < 0.97:
            return None
        noun, substitute = self._rng.choice(nouns), self._rng.choice(others)
        return _swap(story.headline, noun, substitute), _swap(story.body, noun, substitute)

    def other_number(self, story: Story) -> Earlier:
        unused = [text for text in _numerals(story.body) if not _numerals(story.headline)]
        if not unused:
            return None
        text = self._rng.choice(unused)
        return story.headline, _swap(story.body, text, self._other_number(text))

    def other_word(self, story: Story) -> Earlier:
        nouns = _nouns(story, in_headline=False)
        others = _nouns(self._rng.choice(self._stories), in_headline=False)
        if not nouns or not others:
            return None
        return story.headline, _swap(story.body, self._rng.choice(nouns), self._rng.choice(others))

    def rewording(self, story: Story) -> Earlier:
        word, other = self._rng.sample(self._rng.choice(_REWORDINGS).replace("~", " ").split("|"), 2)
        return story.headline, _swap(story.body, word, other)

    def typo(self, story: Story) -> Earlier:
        words = [word for word in split_sentences(story.body)[0].words if word.islower() and len(word) > 5]
        if not words:
            return None
        word = self._rng.choice(words)
        place = self._rng.randrange(1, len(word) - 1)
        return story.headline, story.body.replace(word, word[:place] + word[place + 1 :], 1)

    def detail(self, story: Story) -> Earlier:
        """The lead gains a closing phrase that the headline does not use."""
        lead, title = split_sentences(story.body)[0].text, Sentence(story.headline).stems
        tails = [
            m.start() for m in _PHRASE.finditer(lead) if m.start() > 40 and not text_stems(lead[m.start() :]) & title
        ]
        return (story.headline, story.body.replace(lead, lead[: self._rng.choice(tails)] + ".", 1)) if tails else None

    def polish(self, story: Story) -> Earlier:
        """Several such edits at once."""
        for kind in self._rng.choices((self.other_word, self.rewording, self.rewording, self.detail), k=5):
            story = replace(story, body=(kind(story) or ("", story.body))[1])
        return story.headline, story.body

    def _other_number(self, text: str) -> str:
        if text.lower() in UNITS:
            return spell(self._rng.choice([n for n in range(2, 13) if UNITS[n] != text.lower()]))
        value = float(text.replace(",", ""))
        if re.fullmatch(r"(19|20)\d\d", text):
            return str(int(value) + self._rng.choice((-2, -1, 1, 2)))
        other = value * self._rng.uniform(0.4, 1.2)
        if "." in text:
            return f"{other:.1f}"
        rounded = max(2, int(round(other, -(len(str(int(value))) - len(str(int(value)).rstrip("0") or "0")))))
        return spell(rounded) if rounded < 10 and self._rng.random() < 0.7 else f"{rounded:,}"


_PHRASE = re.compile(r", | (?:on|in|at|as|after|near|during|amid) ")
_NUMERAL = re.compile(rf"(?<![\w.,:-])(?:\d+(?:,\d{{3}})*(?:\.\d+)?(?![\d:-])|(?:{'|'.join(UNITS[2:13])})\b)", re.I)


def _numerals(text: str) -> list[str]:
    return _NUMERAL.findall(text)


def _swap(text: str, old: str, new: str) -> str:
    """Replace whole words, keeping each one's capital."""
    end = r"(?![\d]|[.,]\d)" if old[-1].isdigit() else r"\b"
    pattern = re.compile(rf"(?<![\w.,]){re.escape(old)}{end}", re.IGNORECASE)
    return pattern.sub(lambda match: new[0].upper() + new[1:] if match[0][0].isupper() else new, text)


def _shared_names(story: Story) -> list[str]:
    lead = split_sentences(story.body)[0]
    words = (lead.words[fact.start] for fact in find_facts(lead) if fact.kind == "name")
    return [word for word in words if word.istitle() and word in story.headline and not is_common_word(word.lower())]


def _nouns(story: Story, *, in_headline: bool) -> list[str]:
    headline = Sentence(story.headline)
    words = (word for word in split_sentences(story.body)[0].words if word.islower() and stem(word))
    return [
        word
        for word in words
        if lemmas(word).keys() == {"NOUN"}
        and (word in headline.tokens if in_headline else stem(word) not in headline.stems)
    ]


def _reported_verb(story: Story) -> tuple[str, str] | None:
    """A verb that the headline has in the present ("rejects") and the lead in the past ("has rejected")."""
    lead = split_sentences(story.body)[0].text
    for word in Sentence(story.headline).words[1:]:
        forms = verb_forms(word.lower()) if stem(word.lower()) else {}
        if forms and word.lower() in (forms["VBZ"], forms["VB"]):
            past = rf"\b(?:has|have) {forms['VBN']}\b" + rf"|(?<!been )(?<!was )\b{forms['VBD']}\b" * word.endswith("s")
            if (match := re.search(past, lead)) and match[0] != word:
                return word, match[0]
    return None
