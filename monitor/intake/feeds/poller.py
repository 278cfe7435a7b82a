"""Watch one source: take what it lists, and go back to each story's own address while it may still change."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime

from monitor.brands import DEFAULT_BRAND, channel_name, scoped_id
from monitor.errors import BrokerError, MonitorError, StorageError
from monitor.infra import metrics
from monitor.infra.database import Database
from monitor.infra.logs import log, where
from monitor.intake.documents import ReadOptions
from monitor.intake.feeds.apis import FeedAddress
from monitor.intake.feeds.fetch import Fetcher, FetchError
from monitor.intake.feeds.following import Following, Story
from monitor.intake.feeds.health import after_listing, failing
from monitor.intake.feeds.items import id_of
from monitor.intake.feeds.listing import Listing
from monitor.intake.feeds.moves import doubles_of, recognise_moved
from monitor.intake.feeds.pages import (
    Visit,
    after_failure,
    is_same_headline,
    read_from_api,
    read_from_page,
    repeats_listing,
)
from monitor.intake.formats.common import POST_ID, TEASER
from monitor.intake.inbox import Inbox
from monitor.intake.validate import Fields, Record, field_name, validate
from monitor.messages import DeadLetter, Revision, SourceHealth, digest
from monitor.settings import Settings
from monitor.text.links import is_url, story_key

_PAGES_AT_ONCE = 4
_KEPT_CHARACTERS = 400
_POLLS_UNTIL_DOWN, _COUNT_SECONDS = 10, 5
_UNEXPECTED = "the monitor could not make sense of its answer"


class Poller:
    def __init__(
        self,
        url: str,
        database: Database,
        fetcher: Fetcher,
        inbox: Inbox,
        settings: Settings,
        brand: str = DEFAULT_BRAND,
    ) -> None:
        self._brand, feeds = brand, settings.all_brands[brand].feeds
        self._fetcher, self._inbox, self._options = fetcher, inbox, ReadOptions.of(settings)
        feed, follow_seconds = FeedAddress(url), settings.follow_days * 86_400
        self._least_gap = 0 if "poll_seconds" in settings.model_fields_set else feed.least_gap
        self._listing = Listing(url, fetcher, self._options, follow_seconds)
        poll_seconds = max(settings.poll_seconds, self._least_gap)
        self._stories = Following(database, digest(scoped_id(brand, url)), poll_seconds, follow_seconds, brand)
        self._stories.name_unnamed()
        self._feeds = [digest(scoped_id(brand, other)) for other in feeds]
        self._rejected: set[str] = set()
        self._listed: set[str] = set()
        self._turn = asyncio.Lock()
        same_name = [other for other in dict.fromkeys(feeds) if FeedAddress(other).name == feed.name]
        self._name = channel_name(brand, feed.name) + (f" ({same_name.index(url) + 1})" if len(same_name) > 1 else "")
        self._listed_at = self._counted_at = 0.0
        """The first is 0 while the listing fails."""
        self._down_after_seconds = _POLLS_UNTIL_DOWN * self._stories.poll_seconds
        self._left_to_others = 0
        self.health = SourceHealth(name=self._name, brand=brand)
        metrics.FEED_SUCCESS.labels(self._name)
        metrics.FEED_UP.labels(self._name).set_function(lambda: self.health.error is None)
        metrics.FEED_STORIES.labels(self._name).set_function(lambda: self.health.stories)

    async def poll(self) -> None:
        failures = 0
        while True:
            wait = self._stories.poll_seconds
            try:
                await self.poll_once()
                failures = 0
            except StorageError:
                raise
            except Exception as error:  # what a feed holds must never stop the service
                is_known = isinstance(error, FetchError | MonitorError)
                log.warning("cannot read the feed", feed=self._name, cause=str(error) if is_known else where(error))
                self._failed(str(error) if is_known else _UNEXPECTED)
                wait, failures = max(wait * min(2**failures, 4), getattr(error, "wait", 0)), failures + 1
            await asyncio.sleep(wait)

    def _failed(self, cause: str) -> None:
        self._listed_at, self.health = 0, failing(self.health, cause, self._down_after_seconds)
        if self.health.is_down:
            self._listing.start_again()

    async def poll_once(self) -> None:
        started = time.time()
        records = await self._listing.read()
        async with self._turn:
            listed, changed, outgoing, rejected = await asyncio.to_thread(self._compare, records)
            causes = {letter.article_id: letter.cause for letter in await self._submit(outgoing)}
            for story in (story for story in changed if not story.is_teaser):
                story.problem = causes.get(story.article_id)
            self._rejected, self._listed_at, self._listed = rejected, started, set(listed)
            count = await asyncio.to_thread(self._remember, listed, changed) + self._left_to_others
        self._listing.confirm()
        found = {"kind": self._listing.kind, "address": self._listing.feed.name}
        if (self.health.kind, self.health.address) != tuple(found.values()):
            log.info("watching", feed=self._name, stories=count, **found)
        self.health = self.health.model_copy(update=found | {"stories": count, "last_success_at": datetime.now(UTC)})
        await self._count_pages()
        metrics.FEED_SUCCESS.labels(self._name).set_to_current_time()

    async def _submit(self, records: list[Record]) -> list[DeadLetter]:
        return await self._inbox.submit([replace(record, brand=self._brand) for record in records])

    async def _count_pages(self) -> None:
        pages, self._counted_at = await asyncio.to_thread(self._stories.pages), time.monotonic()
        if self._listed_at:
            self.health = after_listing(self.health, self._listing, pages, self._down_after_seconds)

    def _compare(self, records: list[Record]) -> tuple[dict[str, bool], list[Story], list[Record], set[str]]:
        listed, changed, outgoing, rejected, others = dict[str, bool](), [], [], set(), set()
        feed, shared = self._listing.feed, _shared_links(records)
        with self._stories.db.transaction():
            recognise_moved(self._stories, records, self._listed)
            for record in records:
                fields, feed_id = dict(record.fields or {}), id_of(record.fields)
                link = None if story_key(str(fields.get("url"))) in shared else fields.get("url")
                is_teaser = bool(fields.get(TEASER) and link)
                if not feed_id or (record.error and not is_teaser):
                    rejected.add(fingerprint := digest(record.fields, record.error))
                    outgoing += [record] * (fingerprint not in self._rejected)
                    continue
                keys, feed_id = self._stories.keys(feed_id, link), str(fields.get(POST_ID) or feed_id)
                for double in self._stories.replace_ids(keys, id_of(fields)) if POST_ID in fields else ():
                    outgoing.append(Record(record.position, {"article_id": double, "status": "withdrawn"}))
                article_id = self._stories.identify(keys, id_of(fields), feed.host)
                now = Story(article_id=article_id, feed_id=feed_id, host=feed.host, changed_at=time.time())
                now.is_teaser, now.is_from_api = is_teaser, bool(feed.story_url(feed_id))
                known = self._stories.get(article_id) or now
                if self._stories.is_anothers(known, now.rank, self._feeds):
                    others.add(article_id)
                elif article_id not in listed:  # a feed that lists a story twice has its newer form first
                    listed[article_id], fingerprint = is_teaser, digest(self._stories.feed, fields)
                    if fingerprint != known.listing_digest:
                        fields |= {"article_id": article_id, "source": fields.get("source") or feed.host}
                        outgoing += [] if is_teaser else [replace(record, fields=fields)]
                        update = now.model_dump(include={"feed_id", "host", "changed_at", "is_teaser", "is_from_api"})
                        update |= {"listing": _kept(fields | {"url": link}, is_teaser), "listing_digest": fingerprint}
                        changed.append(known.model_copy(update=update | {"misses": 0}))
        self._left_to_others = len(others)
        return listed, changed, outgoing, rejected

    def _remember(self, listed: dict[str, bool], changed: list[Story]) -> int:
        with self._stories.db.transaction():
            for story in changed:
                self._stories.save(story, time.time())
            self._stories.listed(listed.items())
            return self._stories.count()

    async def follow(self) -> None:
        while True:
            if not await self.follow_once() or self._least_gap:
                await asyncio.sleep(self._least_gap or min(1, self._stories.poll_seconds))

    async def follow_once(self) -> bool:
        """A site's stories are left alone until its feed has answered."""
        at_once = 0 if not self._listing.kind and self._listing.feed.api else 1 if self._least_gap else _PAGES_AT_ONCE
        due = await asyncio.to_thread(self._stories.due, at_once)
        await asyncio.gather(*map(self._look, due))
        if due and (len(due) < at_once or time.monotonic() - self._counted_at > _COUNT_SECONDS):
            await self._count_pages()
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
        after, wait, cause = story.model_copy(), 0.0, None
        try:
            visit = await self._visit(after)
            after.misses, after.failures, after.problem = 0, 0, None
        except Exception as failure:
            error = failure if isinstance(failure, FetchError) else FetchError(_UNEXPECTED)
            logged = str(error) if error is failure else where(failure)
            log.info("cannot read the story's page", article_id=story.article_id, cause=logged)
            visit, wait, cause = Visit(after_failure(after, error, self._listed_at)), error.wait, str(error)
            if story.article_id in self._listed and not after.on_teaser:  # so it is not gone, whatever its page says
                after.problem = cause
        async with self._turn:
            if story.is_submitted and visit.addresses and not await self._absorb_doubles(story, after, visit):
                return None
            if not await asyncio.to_thread(self._is_still_ours, story, after, visit):
                return None
            if (fields := visit.fields) and (fingerprint := digest(fields)) != story.page_digest:
                try:
                    is_first_page = not (story.page_digest or story.is_teaser or story.is_from_api)
                    if not (is_first_page and repeats_listing(story, fields)):
                        letters = await self._submit([Record(f"{self._name}, {story.article_id[:200]}", fields)])
                        after.problem = letters[0].cause if letters else after.problem
                        after.changed_at = time.time()
                    after.page_digest = fingerprint
                except BrokerError:
                    after = story
            await asyncio.to_thread(self._schedule, story, after, wait)
        return cause

    async def _absorb_doubles(self, story: Story, after: Story, visit: Visit) -> bool:
        """False if the look has to be repeated, since a double could not be withdrawn."""
        if await asyncio.to_thread(self._stories.get, story.article_id) != story:
            return True
        for double in await asyncio.to_thread(doubles_of, self._stories, after, visit.addresses):
            withdrawal = Record(self._name, {"article_id": double.article_id, "status": "withdrawn"})
            try:
                await self._submit([withdrawal] if double.is_submitted else [])
            except BrokerError:
                await asyncio.to_thread(self._schedule, story, story, 0)
                return False
            await asyncio.to_thread(self._stories.merge, double.article_id, story.article_id)
        return True

    async def _visit(self, story: Story) -> Visit:
        listing = self._listing
        if api := listing.feed.story_url(story.feed_id):
            story.is_from_api = True
            return await read_from_api(story, api, self._fetcher, self._options, listing.is_trusted)
        # Until a site's API has been found again, its stories wait: their pages would read differently.
        url = None if story.is_from_api or listing.kind == "page" else story.listing.get("url")
        return await read_from_page(story, str(url), self._fetcher) if url else Visit()

    def _is_still_ours(self, story: Story, after: Story, visit: Visit) -> bool:
        """Not if a feed has newer word of it, or it has turned out to be a story that is already followed."""
        stories, keys = self._stories, [key for url in visit.addresses for key in self._stories.keys(None, url)]
        with stories.db.transaction():
            if stories.get(story.article_id) != story:
                return False
            for other in [] if story.page_digest else stories.others_with(keys, story.article_id):
                # Some sites give all their stories one canonical link.
                if is_same_headline(other.headline, after.page_headline):
                    stories.merge(story.article_id, other.article_id)
                    return False
            stories.name(story.article_id, keys)
            story.page_headline = after.page_headline
            stories.save(story, time.time())
            return True

    def _schedule(self, story: Story, after: Story, wait: float) -> None:
        with self._stories.db.transaction():
            if self._stories.get(story.article_id) == story:  # or a better feed has just taken it over
                due_at = self._stories.next_look(after)
                self._stories.save(after, due_at and max(due_at, time.time() + wait))


def _kept(fields: Fields, is_teaser: bool) -> Fields:
    if not is_teaser:
        revision = validate(Record("", fields))
        fields = fields | {"body": revision.body[:_KEPT_CHARACTERS] if isinstance(revision, Revision) else ""}
    return {name: value for name, value in fields.items() if field_name(name)}


def _shared_links(records: list[Record]) -> set[str]:
    """The keys of links that items with different ids and headlines have, and so lead to neither."""
    items = defaultdict(list)
    for fields in (record.fields for record in records if record.fields and is_url(record.fields.get("url"))):
        items[story_key(fields["url"])].append(fields)
    return {
        key
        for key, (first, *rest) in items.items()
        if any(
            id_of(f) != id_of(first) and not is_same_headline(first.get("headline"), str(f.get("headline")))
            for f in rest
        )
    }
