"""Read a followed story at its own address, and tell whether what came back is that story."""

from __future__ import annotations

import asyncio
import time
from typing import NamedTuple

from monitor.errors import InputError
from monitor.intake.documents import ReadOptions
from monitor.intake.feeds.fetch import Fetcher, FetchError, Forbidden
from monitor.intake.feeds.following import Story
from monitor.intake.formats.common import POST_ID
from monitor.intake.formats.page import is_story, parse_page, read_page, refresh_target
from monitor.intake.read import read_bytes
from monitor.intake.validate import Fields, Record, field_name, validate
from monitor.messages import Revision
from monitor.text.encoding import decode
from monitor.text.links import absolute, is_front_page, is_url, story_key
from monitor.text.normalise import normalise_body, normalise_headline
from monitor.text.words import text_stems

_REFRESHES = 3
_FAILURES_BEFORE_TEASER = 3
_SHORT_SECONDS = 3600
"""A page that has lost most of its text is a paywall or a fault, until it has stayed so for this long."""


class Visit(NamedTuple):
    """A story's fields, and the other addresses at which it turned out to stand."""

    fields: Fields | None = None
    addresses: tuple[str, ...] = ()


async def read_from_api(story: Story, url: str, fetcher: Fetcher, options: ReadOptions, trusted: bool) -> Visit:
    response = await fetcher.get(url, story.validators, trusted=trusted)
    if response.body is None:
        return Visit()
    record = (await asyncio.to_thread(read_bytes, response.utf8, "the story", options))[0]
    if (
        record.error
        or not record.fields
        or str(record.fields.get(POST_ID) or record.fields.get("article_id")) != story.feed_id
    ):
        raise FetchError(record.error or "the API answered with something other than the story")
    story.validators = response.validators
    return Visit(_as_listed(story, record.fields))


async def read_from_page(story: Story, url: str, fetcher: Fetcher) -> Visit:
    """Notes in `story` what the next visit needs. Raises FetchError."""
    address = url
    try:
        for _ in range(_REFRESHES):
            response = await fetcher.get(address, story.validators if address == url else None)
            if response.body is None and story_key(response.url) != (story.page_key or story_key(url)):
                response = await fetcher.get(address)
            if response.body is None:
                return Visit()
            page = await asyncio.to_thread(parse_page, decode(response.utf8))
            address = absolute(refresh_target(page), response.url)
            if not is_url(address) or story_key(address) == story_key(response.url):
                break
    except InputError as error:
        raise FetchError(str(error)) from None
    has_moved, says_it_is = story_key(response.url) != story_key(url), is_story(page)
    if has_moved and is_front_page(response.url, url) and not says_it_is:
        raise FetchError("it leads to a front page", 404)
    found = await asyncio.to_thread(read_page, page, response.url)
    headline, words = normalise_headline(found["headline"] or ""), len(found["body"].split())
    if not words:
        raise FetchError("the page has no article")
    if not _is_the_story(story, headline, found["body"], has_moved=has_moved, says_it_is=says_it_is):
        raise FetchError("another page stands in its place, such as a consent wall")
    if headline == story.page_headline and words < 0.3 * story.page_words:
        story.short_since = story.short_since or time.time()
        if time.time() - story.short_since < _SHORT_SECONDS:
            raise FetchError("the page has lost most of its text")
    story.page_headline, story.page_words, story.short_since = headline, words, None
    story.validators, story.page_key, story.on_teaser = response.validators, story_key(response.url), False
    # A page's date need not agree with the feed's, and an earlier one would make the revision late.
    fields = _as_listed(story, found if story.is_teaser else found | {"revised_at": None})
    return Visit(fields, tuple(filter(is_url, (found["url"], response.url))))


def after_failure(story: Story, error: FetchError, listed_at: float) -> Fields | None:
    """What a story that cannot be read still tells us. `listed_at` is when its feed last answered.

    Sites give a 404 in passing, and a 401 to all their stories at once. So it has to be seen twice, with a good
    answer from the feed in between.
    """
    story.failures += 1
    is_missing = error.status in ((401, 404, 410) if story.is_from_api else (404, 410))
    is_confirmed = story.misses and listed_at > story.missed_at
    if is_missing and (error.status == 410 or is_confirmed) and story.is_submitted:
        if not story.on_teaser:
            story.validators = {}
            return {"article_id": story.article_id, "status": "withdrawn"}
    elif is_missing:
        story.misses, story.missed_at = story.misses + 1, time.time()
    is_closed = isinstance(error, Forbidden) or error.status in (401, 402, 403)
    is_gone = is_missing and story.is_submitted and not story.on_teaser
    has_teaser = story.is_teaser and story.listing.get("body") and (story.on_teaser or not story.page_digest)
    story.problem = None if is_gone or (is_closed and has_teaser) else str(error)
    is_closed = is_closed or story.on_teaser or (story.failures >= _FAILURES_BEFORE_TEASER and not is_missing)
    if is_closed and has_teaser:
        story.on_teaser = True
        return story.listing
    return None


def repeats_listing(story: Story, fields: Fields) -> bool:
    """A page is marked up differently from its feed entry, so its first reading counts only if it differs."""
    revision, listed = validate(Record("", fields)), validate(Record("", story.listing))
    if not isinstance(revision, Revision) or not isinstance(listed, Revision) or revision.status != listed.status:
        return False
    opening, page = ("".join(text.split()) for text in (listed.body, revision.body))
    return revision.headline == listed.headline and opening in page


def is_same_headline(known: object, headline: str) -> bool:
    """Whether two listings or pages are of one story, though its headline may have been edited."""
    return _share_of(known, headline) >= 0.5


def _share_of(known: object, text: str) -> float:
    """How many of the known text's words are in the other."""
    stems = text_stems(normalise_headline(str(known or "")[:1000]))
    return len(stems & text_stems(text)) / len(stems) if stems else 0


def _is_the_story(story: Story, headline: str, body: str, *, has_moved: bool, says_it_is: bool) -> bool:
    """A page that we were sent on to may list the story among others, so only its top counts."""
    titles = [title for title in (story.page_headline, story.listing.get("headline")) if title]
    if not titles or (says_it_is and not (has_moved and story.page_headline)):
        return True
    text = normalise_body(body[:20_000])
    if has_moved:
        lead = text.partition("\n")[0] if says_it_is else ""
        return max(_share_of(title, f"{headline} {lead}") for title in titles) >= 0.4
    return max(_share_of(known, f"{headline} {text}") for known in (*titles, story.listing.get("body"))) >= 0.25


def _as_listed(story: Story, found: Fields) -> Fields:
    """Alerts are routed by what the feed says of a story."""
    fields = {name: value for name, value in found.items() if field_name(name) and value is not None}
    names = ("source",) if story.is_from_api else ("source", "section", "url", "author", "edit_url")
    kept = {name: story.listing[name] for name in (*names, "embargoed_until") if story.listing.get(name)}
    return {"headline": story.listing.get("headline")} | fields | kept | {"article_id": story.article_id}
