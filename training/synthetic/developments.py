"""Add a made-up update to a real story: one that overtakes its headline, or one that only looks as if it might.

Real updates are short and lean on the story above them ("He has since been found"), as no rewritten lead does.
"""

from __future__ import annotations

import re
from random import Random
from typing import NamedTuple

from monitor.text.facts import unit_of
from monitor.text.numbers import find_numbers, spell
from monitor.text.sentences import Sentence, split_sentences
from training.corpus.labelled import Label, LabelledPair
from training.corpus.pairs import Story
from training.synthetic.placement import update_label


class Stage(NamedTuple):
    """A state of affairs that headlines report, the sentences that end it, and those that leave it standing."""

    pattern: str
    ends: str
    stands: str


STAGES = (
    Stage(
        r"arrested|detained|in custody",
        "the suspect has been freed and faces no further action|charges have now been brought against the suspect"
        "|those held were let go after questioning|the inquiry has been dropped and nobody remains under suspicion"
        "|the person who was held has been released and cleared of any involvement",
        "the suspect is still being questioned|detectives have been given more time to hold the suspect"
        "|a photograph of the scene has been released|no charges have been brought so far",
    ),
    Stage(
        r"charged|accused of|on trial",
        "the jury has returned a verdict of not guilty|all charges have been dropped|the defendant was found guilty"
        "|a judge has thrown out the case",
        "the defendant is due back in court next month|a lawyer for the defendant declined to comment"
        "|the jury has not yet been chosen",
    ),
    Stage(
        r"missing|search for|trapped",
        "everyone has now been found safe and well|the search ended when a body was found and identified"
        "|rescuers have brought them out alive|they have been located and the appeal has been withdrawn",
        "the search will resume at first light|more volunteers have joined the search|nothing has been found so far"
        "|a bag found nearby is not thought to be connected",
    ),
    Stage(
        r"closed|shut|suspended|grounded|halted|blocked",
        "it has now fully reopened|normal service has resumed|the restrictions ended an hour ago"
        "|everything is open and running again",
        "there is still no date for a reopening|the disruption is expected to last all day"
        "|a nearby car park has reopened|refunds will be offered",
    ),
    Stage(
        r"(?:weather|flood|storm|heat|tsunami|travel|snow|wind|health) (?:warning|alert)s?|curfew|evacuation order"
        r"|lockdown|state of emergency",
        "the {words} has been lifted|the {words} was cancelled after the danger passed|the {words} no longer applies"
        "|the all-clear has been given",
        "the {words} remains in place|the {words} will be reviewed in the morning|a helpline has been set up"
        "|it is too soon to say when the {words} can be lifted",
    ),
    Stage(
        r"to strike|strike looms|to walk out|to go ahead",
        "it has been called off after a late agreement|the plan has been abandoned|it will not now take place",
        "talks will continue tomorrow|the date has not changed|both sides have been asked for comment",
    ),
    Stage(
        r"critical condition|critically (?:ill|injured)|fight(?:s|ing) for life|seriously (?:hurt|injured)",
        "the victim has died in hospital|the injuries proved fatal|the patient has since died",
        "the victim's condition has not changed|relatives are at the hospital|witnesses are asked to come forward",
    ),
    Stage(
        r"to vote|to decide|to rule|to consider",
        "the proposal was rejected by a narrow margin|it has now been approved|the decision went against the plan",
        "the debate is still going on|a result is not expected before the evening|protesters have gathered outside",
    ),
    Stage(
        r"without power|outage|power cuts?",
        "service has been restored to everyone|the fault has been fixed and all customers are reconnected",
        "engineers are still looking for the fault|it may take until tomorrow to restore service",
    ),
)
_TOLLS = {
    "dead": "the death toll has risen to {n}|{n} people are now known to have died|the number of dead now stands at {n}"
    "|the toll has been revised to {n}|another victim has died, bringing the total to {n}|{n} deaths are now confirmed",
    "injured": "the number of injured has risen to {n}|{n} people are now known to have been hurt",
}
_OTHER_COUNTS = (
    "{n} crews remain at the scene|{n} roads in the area are still closed|investigators have spoken to {n} witnesses"
    "|{n} families have been offered shelter|a similar incident {n} years ago led to an inquiry"
)
_SPEAKERS = (
    *("{}.", "{}.", "{}, officials said.", "{}, a spokesperson confirmed."),
    *("Authorities said later that {}.", "On Thursday a statement said {}."),
)


def next_stage(story: Story, stage: Stage, rng: Random) -> LabelledPair | None:
    if not (match := re.search(rf"\b(?:{stage.pattern})\b", story.headline, re.IGNORECASE)):
        return None
    if rng.random() < 0.5:
        return _updated(story, _one_of(stage.stands, rng).format(words=match[0].lower()), "fits", (), rng)
    return _updated(story, _one_of(stage.ends, rng).format(words=match[0].lower()), "wrong", (match[0],), rng)


def next_toll(story: Story, rng: Random) -> LabelledPair | None:
    """The toll changes, or is repeated, or something else is counted."""
    headline = Sentence(story.headline)
    for number in find_numbers(headline.tokens):
        unit = unit_of(headline, number.start, number.end)
        if unit not in _TOLLS or not number.value.isdecimal() or number.value not in Sentence(story.body).values:
            continue
        toll = int(number.value)
        other = _written(toll + rng.randint(1, 2 + toll // 2), rng)
        if rng.random() < 0.5:
            stale = (headline.span(number.start, number.end),)
            pair = _updated(story, _one_of(_TOLLS[unit], rng).format(n=other), "wrong", stale, rng)
            start, end = headline.offsets[number.start][0], headline.offsets[number.end - 1][1]
            written = other.capitalize() if stale[0].istitle() or not start else other
            return pair.replace(mended=story.headline[:start] + written + story.headline[end:])
        same = f"the number of {unit} remains {_written(toll, rng)}"
        return _updated(
            story, same if rng.random() < 0.25 else _one_of(_OTHER_COUNTS, rng).format(n=other), "fits", (), rng
        )
    return None


def _updated(story: Story, news: str, label: Label, stale_words: tuple[str, ...], rng: Random) -> LabelledPair:
    old = "\n".join(sentence.text for sentence in split_sentences(story.body)[:2])
    sentence = rng.choice(_SPEAKERS).format(news)
    update = update_label(rng) + sentence[0].upper() + sentence[1:]
    new = f"{old}\n{update}" if rng.random() < 0.85 else f"{update}\n{old}"
    return LabelledPair(headline=story.headline, old_body=old, new_body=new, label=label, stale_words=stale_words)


def _one_of(sentences: str, rng: Random) -> str:
    return rng.choice(sentences.split("|"))


def _written(value: int, rng: Random) -> str:
    return spell(value) if value < 10 or (value < 20 and rng.random() < 0.2) else f"{value:,}"
