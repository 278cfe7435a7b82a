"""Watch one feed: take what it lists, and go back to each story's own address while it may still change."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from urllib.parse import urljoin

from monitor.errors import BrokerError, InputError, MonitorError, StorageError
from monitor.infra import metrics
from monitor.infra.database import Database
from monitor.infra.logs import log, where
from monitor.intake.documents import ReadOptions
from monitor.intake.feeds.apis import FeedAddress
from monitor.intake.feeds.fetch import Fetcher, FetchError, Forbidden, Response
from monitor.intake.feeds.following import Following, Story
from monitor.intake.formats.common import PROBLEM, TEASER
from monitor.intake.formats.feeds import SITEMAP
from monitor.intake.inbox import Inbox
from monitor.intake.read import NO_RECORDS, read_bytes
from monitor.intake.times import parse_time
from monitor.intake.validate import Fields, Record, field_name, validate
from monitor.messages import Revision, digest
from monitor.settings import Settings
from monitor.text.encoding import decode

_PAGES_AT_ONCE = 4
_CHILD_SITEMAPS = 5
_OPENING = 400


class Poller:
    def __init__(
        self, url: str, database: Database, fetcher: Fetcher, inbox: Inbox, settings: Settings, *, trusted: bool = True
    ) -> None:
        """A feed that another site's page named is not `trusted`, as one that the operator gave is."""
        self._trusted = trusted
        self._feed, self._fetcher, self._inbox, self._options = (
            FeedAddress(url),
            fetcher,
            inbox,
            ReadOptions.of(settings),
        )
        self._stories = Following(database, digest(url), settings.poll_seconds, settings.follow_days * 86_400)
        self._seen: dict[str, tuple[dict[str, str], list[Record]]] = {}
        self._rejected: set[str] = set()
        self._turn = asyncio.Lock()
        same_name = [other for other in dict.fromkeys(settings.feeds) if FeedAddress(other).name == self._feed.name]
        self._name = self._feed.name + (f" ({same_name.index(url) + 1})" if len(same_name) > 1 else "")
        self._success = metrics.FEED_SUCCESS.labels(self._name)

    async def poll(self) -> None:
        failures = 0
        while True:
            wait = self._stories.poll_seconds
            try:
                await self.poll_once()
                self._success.set_to_current_time()
                failures = 0
            except StorageError:
                raise
            except Exception as error:  # what a feed holds must never stop the service
                cause = str(error) if isinstance(error, FetchError | MonitorError) else where(error)
                log.warning("cannot read the feed", feed=self._name, cause=cause)
                wait, failures = max(wait * min(2**failures, 8), getattr(error, "wait", 0)), failures + 1
            await asyncio.sleep(wait)

    async def poll_once(self) -> None:
        records = await self._list(self._feed.url, trusted=self._trusted)
        children = [r.fields for r in records if r.fields and r.fields.get(SITEMAP)]
        children = sorted(children, key=lambda child: child["revised_at"] or "", reverse=True)[:_CHILD_SITEMAPS]
        for child in children:
            records = records + await self._list(child["url"], trusted=False)
        self._seen = {url: self._seen[url] for url in (self._feed.url, *(child["url"] for child in children))}
        async with self._turn:
            listed, changed, outgoing, rejected = await asyncio.to_thread(self._compare, records)
            await self._inbox.submit(outgoing)
            self._rejected = rejected
            await asyncio.to_thread(self._remember, listed, changed)

    async def _list(self, url: str, *, trusted: bool) -> list[Record]:
        validators, records = self._seen.get(url, ({}, []))
        response = await self._fetcher.get(url, validators, trusted=trusted)
        if response.body is not None:
            records = await asyncio.to_thread(read_bytes, as_utf8(response), self._name, self._options)
            if records[0].error == NO_RECORDS:
                records = []
            elif not any(map(_id_of, records)):
                raise InputError(f"it lists no story: {records[0].error or 'an item has no id and no link'}")
            self._seen[url] = response.validators, records
        return records

    def _compare(self, records: list[Record]) -> tuple[list[tuple[str, bool]], list[Story], list[Record], set[str]]:
        listed, changed, outgoing, rejected = dict[str, bool](), [], [], set()
        for record in records:
            fields = {field_name(name) or name: value for name, value in (record.fields or {}).items()}
            if isinstance(link := fields.get("url"), str):
                with suppress(ValueError):
                    fields["url"] = link if "://" in link else urljoin(self._feed.base, link)
            is_teaser = bool(fields.get(TEASER) and fields.get("url"))
            if fields.get(SITEMAP) or (is_teaser and fields.get(PROBLEM) and self._is_old(fields)):
                continue
            if not _id_of(record) or (record.error and not is_teaser):
                rejected.add(fingerprint := digest(record.fields, record.error))
                outgoing += [record] * (fingerprint not in self._rejected)
                continue
            story = self._story(_id_of(record), fields.get("url"))
            if story.article_id in listed:
                continue  # a feed that lists a story twice has its newer form first
            listed[story.article_id], fingerprint = is_teaser, digest(fields)
            if fingerprint != story.listing_digest:
                fields |= {"article_id": story.article_id, "source": fields.get("source") or self._feed.host}
                if not is_teaser:
                    outgoing.append(replace(record, fields=fields))
                    revision = validate(outgoing[-1])
                    fields = fields | {"body": revision.body[:_OPENING] if isinstance(revision, Revision) else ""}
                listing = {name: value for name, value in fields.items() if field_name(name)}
                update = {"listing": listing, "listing_digest": fingerprint, "is_teaser": is_teaser}
                changed.append(story.model_copy(update=update | {"changed_at": time.time()}))
        return list(listed.items()), changed, outgoing, rejected

    def _story(self, feed_id: str, url: object) -> Story:
        """Two sites may both call a story 123; the second one's gets its host in front."""
        article_id, known = feed_id, self._stories.get(feed_id)
        if known and known.host != self._feed.host and known.listing.get("url") != url and "://" not in feed_id:
            article_id = f"{self._feed.host}:{feed_id}"
        qualified = self._stories.get(f"{self._feed.host}:{feed_id}")
        fresh = Story(article_id=article_id, feed_id=feed_id, host=self._feed.host, changed_at=time.time())
        return qualified or (known if known and article_id == feed_id else fresh)

    def _is_old(self, fields: Fields) -> bool:
        """A sitemap may list the whole archive."""
        with suppress(InputError):
            dated: datetime | None = fields.get("revised_at") and parse_time(fields["revised_at"], "lastmod")
            return bool(dated and time.time() - dated.timestamp() > self._stories.follow_seconds)
        return False

    def _remember(self, listed: list[tuple[str, bool]], changed: list[Story]) -> None:
        with self._stories.db.transaction():
            for story in changed:
                self._stories.save(story, time.time())
            self._stories.listed(listed)

    async def follow(self) -> None:
        while True:
            if not await self.follow_once():
                await asyncio.sleep(min(1, self._stories.poll_seconds))

    async def follow_once(self) -> bool:
        due = await asyncio.to_thread(self._stories.due, _PAGES_AT_ONCE)
        await asyncio.gather(*map(self._look, due))
        return bool(due)

    async def read_once(self, limit: int) -> list[str]:
        """Take the feed as it stands, with up to `limit` pages. Returns the cause for each page that failed."""
        await self.poll_once()
        due, causes = await asyncio.to_thread(self._stories.due, limit), list[str | None]()
        for start in range(0, len(due), _PAGES_AT_ONCE):
            causes += await asyncio.gather(*map(self._look, due[start : start + _PAGES_AT_ONCE]))
        return [cause for cause in causes if cause]

    async def _look(self, story: Story) -> str | None:
        """Returns why the page could not be read, if it could not."""
        cause = None
        after, wait, is_api = story.model_copy(), 0.0, bool(self._feed.story_url(story.feed_id))
        try:
            fields = await self._read_story(after)
        except Exception as failure:
            error = failure if isinstance(failure, FetchError) else FetchError(where(failure))
            log.info("cannot read the story's page", article_id=story.article_id, cause=str(error))
            fields, wait = _fields_for_error(after, error, is_api=is_api), error.wait
            cause = str(error)
        async with self._turn:
            if await asyncio.to_thread(self._stories.get, story.article_id) != story:
                return None  # the feed has newer word of it
            if fields and (fingerprint := digest(fields)) != story.page_digest:
                try:
                    is_first_page = not (story.page_digest or story.is_teaser or is_api)
                    if not (is_first_page and _repeats_listing(story, fields)):
                        await self._inbox.submit([Record(f"{self._name}, {story.article_id[:200]}", fields)])
                        after.changed_at = time.time()
                    after.page_digest = fingerprint
                except BrokerError:
                    after = story
            due_at = self._stories.next_look(after)
            await asyncio.to_thread(self._stories.save, after, due_at and max(due_at, time.time() + wait))
        return cause

    async def _read_story(self, story: Story) -> Fields | None:
        api, page = self._feed.story_url(story.feed_id), story.listing.get("url")
        if not (url := api or page):
            return None
        response = await self._fetcher.get(str(url), story.validators, trusted=self._trusted and bool(api))
        story.misses = 0
        if response.body is None:
            return None
        options = self._options if api else ReadOptions("html")
        record = (await asyncio.to_thread(read_bytes, as_utf8(response), "the page", options))[0]
        if record.error or not record.fields:
            raise FetchError(record.error or "the page has no article")
        found = {name: value for name, value in record.fields.items() if field_name(name) and value is not None}
        if not api and not found.get("body"):
            raise FetchError("the page has no article")
        story.validators, story.on_teaser = response.validators, False
        # A page's date need not agree with the feed's, and an earlier one would make the revision late.
        if not api and not story.is_teaser:
            found.pop("revised_at", None)
        kept = {name: story.listing[name] for name in ("source", "section", "url") if story.listing.get(name)}
        return {"headline": story.listing.get("headline")} | found | kept | {"article_id": story.article_id}


def _fields_for_error(story: Story, error: FetchError, *, is_api: bool) -> Fields | None:
    """What a page that cannot be read still tells us. A 404 has to be seen twice, since sites give them in passing."""
    is_missing = error.status in ((401, 404, 410) if is_api else (404, 410))
    story.misses += is_missing
    if is_missing and (error.status == 410 or story.misses > 1) and (story.page_digest or not story.is_teaser):
        story.validators = {}
        return {"article_id": story.article_id, "status": "withdrawn"}
    is_closed = isinstance(error, Forbidden) or error.status in (401, 402, 403)
    if is_closed and story.is_teaser and story.listing.get("body") and (story.on_teaser or not story.page_digest):
        story.on_teaser = True
        return story.listing
    return None


def _repeats_listing(story: Story, fields: Fields) -> bool:
    """A page is marked up differently from its feed entry, so its first reading counts only if it differs."""
    revision, listed = validate(Record("", fields)), validate(Record("", story.listing))
    if not isinstance(revision, Revision) or not isinstance(listed, Revision) or revision.status != listed.status:
        return False
    opening, page = ("".join(text.split()) for text in (listed.body, revision.body))
    return revision.headline == listed.headline and opening in page


def _id_of(record: Record) -> str:
    found = (value for name, value in (record.fields or {}).items() if field_name(name) == "article_id")
    return (
        next((str(value).strip() for value in found if isinstance(value, str | int)), "")
        .encode(errors="replace")
        .decode()
    )


def as_utf8(response: Response) -> bytes:
    body = response.body or b""
    return decode(body, response.charset).encode() if response.charset and body[:2] != b"\x1f\x8b" else body
