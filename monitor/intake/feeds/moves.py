"""Know a story again when its address changes, and the address was all that its feed knew it by."""

from __future__ import annotations

from collections.abc import Sequence

from rapidfuzz.fuzz import ratio

from monitor.intake.feeds.following import Following, Story
from monitor.intake.feeds.items import dated, id_of
from monitor.intake.feeds.pages import is_same_headline
from monitor.intake.validate import Fields, Record
from monitor.text.links import is_url
from monitor.text.normalise import normalise_body

_MOST_COMPARED = 20
_COMPARED_CHARACTERS, _FEWEST_CHARACTERS, _ALIKE = 300, 60, 80
_SAME_DAY_SECONDS = 12 * 3600
"""A daily column has the same title, and may have the same first words."""


def recognise_moved(stories: Following, records: list[Record], were_listed: set[str]) -> None:
    """A new address is given to the story that left the listing as it came, if the two read the same."""
    left, arrived = set(were_listed), []
    for fields in (record.fields for record in records if were_listed and record.fields):
        keys = stories.keys(id_of(fields), fields.get("url"))
        if owner := stories.owner_of(keys):
            left.discard(owner)
        elif is_url(id_of(fields)):
            arrived.append((keys, fields))
    for story in filter(None, map(stories.get, sorted(left)[:_MOST_COMPARED] if arrived else ())):
        same = [keys for keys, fields in arrived[:_MOST_COMPARED] if _reads_the_same(story.listing, fields)]
        if len(same) == 1:
            stories.name(story.article_id, same[0])
        else:
            # Its old address may lead to the new one, which has to be known before both are judged.
            stories.make_due(story.article_id)


def doubles_of(stories: Following, story: Story, addresses: Sequence[str]) -> list[Story]:
    """The stories listed at an address that this one's page now leads to. This one has the history, so it stays."""
    keys = {key for address in addresses for key in stories.keys(None, address)}
    return [
        other
        for other in stories.others_with(keys, story.article_id)
        if not other.is_from_api
        and keys.intersection(stories.keys(None, other.listing.get("url")))
        and is_same_headline(other.headline or story.page_headline, story.page_headline)
    ]


def _reads_the_same(old: Fields, new: Fields) -> bool:
    """Either the headline or the start of the body is unchanged, and the other is nearly so."""
    before, after = dated(old), dated(new)
    if before and after and abs(after - before) > _SAME_DAY_SECONDS:
        return False
    starts = [normalise_body(str(fields.get("body") or "")[:5000])[:_COMPARED_CHARACTERS] for fields in (old, new)]
    headlines = [str(fields.get("headline") or "")[:_COMPARED_CHARACTERS] for fields in (old, new)]
    if not all(headlines) or min(map(len, starts)) < _FEWEST_CHARACTERS:
        return False
    likeness = ratio(starts[0], starts[1]), ratio(headlines[0], headlines[1])
    return max(likeness) == 100 and min(likeness) >= _ALIKE
