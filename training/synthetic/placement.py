"""Keep a real pair's label, and move its news: to the foot of the story, above the old lead, or under a note."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from monitor.text.sentences import split_sentences
from monitor.text.words import dice, text_stems
from training.corpus.labelled import LabelledPair
from training.corpus.pairs import Story

_LABELS = ("UPDATE: ", "Update, {time}: ", "UPDATED {time} - ", "Latest: ", "{time}: ", "Update ({day}): ", "", "", "")
_NOTES = (
    "Some readers may find the details below distressing.",
    "We have changed the photograph that goes with this report.",
    "Our reporting is free to read thanks to members like you.",
    "Want more local stories? Our weekend edition lands every Saturday.",
    "Tonight at nine: how a small town rebuilt its harbour, in a film by our investigations team.",
    "Have you been affected? Tell the newsroom what you saw.",
    "Our series on the cost of care continues all this week.",
    "The spelling of a name was corrected on {day}.",
    "By our staff and agencies",
    "Tickets for our readers' evening on {day} are on sale until {time}",
    "More on this: {headline}",
    "Most read: {headline}",
    "{headline}",
)


def update_label(rng: Random) -> str:
    return _filled(rng.choice(_LABELS), rng)


def has_new_lead(pair: LabelledPair) -> bool:
    """A summary that was written again, not touched up: only then does it read as an update to the old one."""
    return bool(pair.old_body) and "\n" not in pair.new_body and _likeness(pair) < 0.9


def appended(pair: LabelledPair, rng: Random) -> LabelledPair:
    return pair.replace(new_body=f"{pair.old_body}\n{update_label(rng)}{pair.new_body}")


def stacked(pair: LabelledPair, rng: Random) -> LabelledPair:
    """The news goes on top and the old lead stays, as in a live blog."""
    return pair.replace(new_body=f"{update_label(rng) * rng.randrange(2)}{pair.new_body}\n{pair.old_body}")


def under_a_note(pair: LabelledPair, others: Sequence[Story], rng: Random) -> LabelledPair:
    """These notes are ones that no pattern knows. Where the headline fits, the note is all that changed."""
    note = _filled(rng.choice(_NOTES), rng, headline=rng.choice(others).headline)
    old_body = pair.old_body if pair.needs_alert else pair.new_body
    return pair.replace(old_body=old_body, new_body=f"{note}\n{pair.new_body}")


def with_background(story: Story, rng: Random) -> LabelledPair | None:
    """One of an article's own later sentences arrives at its foot, and changes nothing."""
    sentences = [sentence.text for sentence in split_sentences(story.body)]
    if len(sentences) < 3:
        return None
    late = rng.randrange(2, len(sentences))
    old = "\n".join(sentences[: min(late, 2)])
    new = f"{old}\n{update_label(rng)}{sentences[late]}"
    return LabelledPair(headline=story.headline, old_body=old, new_body=new, label="fits")


def with_a_new_angle(story: Story, rng: Random) -> LabelledPair | None:
    """One of an article's own later sentences becomes its lead, above the news that the headline has."""
    sentences = [sentence.text for sentence in split_sentences(story.body)]
    if len(sentences) < 4:
        return None
    lead = sentences.pop(rng.randrange(2, len(sentences)))
    old, new = ("\n".join(lines) for lines in (sentences[:2], [lead, *sentences[:2]]))
    return LabelledPair(headline=story.headline, old_body=old, new_body=new, label="fits")


def lengthened(pair: LabelledPair, background: Sequence[str]) -> LabelledPair:
    """As a whole article, with the same paragraphs under the old text in both versions."""
    old, rest = pair.old_body or "", "\n".join(["", *background])
    is_appended = pair.new_body.startswith(f"{old}\n")
    new = old + rest + pair.new_body.removeprefix(old) if is_appended else pair.new_body + rest
    return pair.replace(old_body=old + rest, new_body=new)


def _likeness(pair: LabelledPair) -> float:
    return dice(text_stems(pair.old_body or ""), text_stems(pair.new_body))


def _filled(template: str, rng: Random, **fields: str) -> str:
    minute = f"{rng.randrange(60):02}"
    time = rng.choice(
        (f"{rng.randint(1, 12)}:{minute} a.m.", f"{rng.randint(1, 11)}pm", f"{rng.randint(10, 23)}:{minute}")
    )
    return template.format(time=time, day=rng.choice(("Monday", "Wednesday", "Friday", "Saturday")), **fields)
