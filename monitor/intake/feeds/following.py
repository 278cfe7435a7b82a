"""The stories that the pollers follow: what each is known by, whose it is, and when it is next worth a look."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel

from monitor.brands import DEFAULT_BRAND, scoped_id
from monitor.infra.clock import TRUSTED
from monitor.infra.database import Database
from monitor.messages import digest
from monitor.text.links import is_url, story_key

_LONGEST_GAP = 6 * 3600
_SHARE_OF_AGE = 0.1
_KEYS_SECONDS = 90 * 86_400


class Story(BaseModel):
    """What the poller remembers of one article."""

    article_id: str
    feed_id: str
    """The id that the feed gave it. `article_id` differs where another feed had it first, or had taken that id."""
    host: str
    listing: dict[str, Any] = {}
    """Its fields in the feed. For a story whose whole text was there, `body` is only the opening."""
    is_teaser: bool = False
    is_from_api: bool = False
    on_teaser: bool = False
    """Its page is closed to us, so the teaser stands for the body."""
    listing_digest: str = ""
    page_digest: str = ""
    page_headline: str = ""
    page_words: int = 0
    short_since: float | None = None
    """Since when its page has had little of the text that it had."""
    validators: dict[str, str] = {}
    page_key: str = ""
    """The address that gave those validators. "Not modified" from any other hides that the story has moved."""
    changed_at: float
    misses: int = 0
    missed_at: float = 0
    failures: int = 0
    problem: str | None = None
    """Why its text could not be had last time, unless the story is gone, or behind a paywall with a teaser."""

    @property
    def is_submitted(self) -> bool:
        return bool(self.page_digest) or not self.is_teaser

    @property
    def headline(self) -> object:
        """Its page's, or else its feed's."""
        return self.page_headline or self.listing.get("headline")

    @property
    def rank(self) -> int:
        """Of two feeds that list a story, the one with the better text follows it."""
        return 2 if self.is_from_api else 0 if self.is_teaser else 1


class Pages(NamedTuple):
    """How the last reading of each of a feed's stories went, from the feed itself or from its page."""

    tried: int
    failing: int
    cause: str | None
    on_teaser: int
    untried: int


@dataclass(frozen=True)
class Following:
    """One feed's view of the table that all feeds share."""

    db: Database
    feed: str
    poll_seconds: float
    follow_seconds: float
    brand: str = DEFAULT_BRAND

    def keys(self, feed_id: str | None, url: object) -> list[str]:
        """A guid such as 123 means something only in its own feed."""
        guid = story_key(feed_id or "") if is_url(feed_id) else feed_id
        own = [f"id {guid}" if is_url(feed_id) or ":" in (guid or "") else f"id {self.feed} {guid}"] if guid else []
        return [scoped_id(self.brand, key) for key in own + ([f"url {story_key(str(url))}"] if is_url(url) else [])]

    def owner_of(self, keys: Iterable[str]) -> str | None:
        found = (self.db.value("SELECT article_id FROM story_keys WHERE key = ?", key) for key in keys)
        return next(filter(None, found), None)

    def replace_ids(self, keys: Sequence[str], declared: str) -> set[str]:
        """A site pushes a story under the id that it declares, so that replaces any other. Returns those."""
        declared = scoped_id(self.brand, declared)
        with self.db.transaction():
            earlier = {self.owner_of([key]) or declared for key in keys} - {declared}
            for article_id in earlier:
                self.merge(article_id, declared)
            self.name(declared, keys)
        return earlier

    def identify(self, keys: Sequence[str], feed_id: str, host: str) -> str:
        """The id of the story with these keys. A new one has its feed's id for it, unless that is another's."""
        with self.db.transaction():
            plain, with_host = (scoped_id(self.brand, name) for name in (feed_id, f"{host}:{feed_id}"))
            free = (name for name in (plain, with_host) if not self._is_taken(name))
            article_id = self.owner_of(keys) or next(free, f"{with_host}:{digest(self.feed, keys)[:8]}")
            self.name(article_id, keys)
        return article_id

    def name(self, article_id: str, keys: Iterable[str]) -> None:
        for key in keys:
            self.db.run("INSERT OR IGNORE INTO story_keys VALUES (?, ?, ?)", key, article_id, time.time())

    def merge(self, article_id: str, into: str) -> None:
        with self.db.transaction():
            self.db.run("UPDATE story_keys SET article_id = ? WHERE article_id = ?", into, article_id)
            self.db.run("DELETE FROM followed WHERE article_id = ?", article_id)

    def name_unnamed(self) -> None:
        """Schema 1 has no keys."""
        sql = "SELECT story FROM followed WHERE feed = ? AND article_id NOT IN (SELECT article_id FROM story_keys)"
        with self.db.transaction():
            for story in (Story(**json.loads(row[0])) for row in self.db.rows(sql, self.feed)):
                self.name(story.article_id, self.keys(story.feed_id, story.listing.get("url")))

    def _is_taken(self, article_id: str) -> bool:
        return bool(self.db.row("SELECT 1 FROM story_keys WHERE article_id = ?", article_id))

    def get(self, article_id: str) -> Story | None:
        stored = self.db.value("SELECT story FROM followed WHERE article_id = ?", article_id)
        return Story(**json.loads(stored)) if stored else None

    def others_with(self, keys: Iterable[str], article_id: str) -> list[Story]:
        """The followed stories, apart from this one, that own any of the keys."""
        owners = {owner for key in keys if (owner := self.owner_of([key])) and owner != article_id}
        return [story for owner in sorted(owners) if (story := self.get(owner))]

    def is_anothers(self, story: Story, rank: int, feeds: Sequence[str]) -> bool:
        """Whether another of `feeds` follows it with better text than `rank`, or as good and still lists it."""
        row = self.db.row("SELECT feed, listed_at FROM followed WHERE article_id = ?", story.article_id)
        if not row or row["feed"] == self.feed or row["feed"] not in feeds:
            return False
        return story.rank > rank or (story.rank == rank and row["listed_at"] > time.time() - 10 * self.poll_seconds)

    def count(self) -> int:
        return int(self.db.value("SELECT count(*) FROM followed WHERE feed = ? AND due_at IS NOT NULL", self.feed))

    def pages(self) -> Pages:
        sql = """SELECT count(*), total(is_tried), count(problem), max(problem), total(on_teaser) FROM (
            SELECT json_extract(story, '$.problem') AS problem, json_extract(story, '$.on_teaser') AS on_teaser,
                json_extract(story, '$.failures') OR json_extract(story, '$.page_digest') != ''
                    OR NOT json_extract(story, '$.is_teaser') AS is_tried
            FROM followed WHERE feed = ? AND due_at IS NOT NULL)"""
        count, tried, failing, cause, on_teaser = self.db.rows(sql, self.feed)[0]
        return Pages(int(tried), failing, cause, int(on_teaser), count - int(tried))

    def due(self, limit: int) -> list[Story]:
        sql = "SELECT story FROM followed WHERE feed = ? AND due_at <= ? ORDER BY due_at LIMIT ?"
        return [Story(**json.loads(row[0])) for row in self.db.rows(sql, self.feed, time.time(), limit)]

    def make_due(self, article_id: str) -> None:
        """It is looked at before any other, unless it is no longer followed."""
        self.db.run("UPDATE followed SET due_at = 0 WHERE article_id = ? AND due_at IS NOT NULL", article_id)

    def next_look(self, story: Story) -> float | None:
        """A tenth of the time since it last changed: each minute at first, and every few hours after a day."""
        age = TRUSTED.time() - story.changed_at
        gap = max(self.poll_seconds, min(_SHARE_OF_AGE * age, _LONGEST_GAP))
        return time.time() + gap if age < self.follow_seconds else None

    def save(self, story: Story, due_at: float | None) -> None:
        self.db.run(
            """INSERT INTO followed VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET (feed, due_at, story) = (excluded.feed, excluded.due_at, excluded.story)""",
            *(story.article_id, self.feed, due_at, time.time(), json.dumps(dict(story))),
        )

    def listed(self, stories: Iterable[tuple[str, bool]]) -> None:
        """These (id, is a teaser) are in the feed now. One that is whole there needs no look until it leaves."""
        now = time.time()
        with self.db.transaction():
            for article_id, is_teaser in stories:
                sql = "UPDATE followed SET listed_at = ?, due_at = iif(?, due_at, ?) WHERE article_id = ?"
                self.db.run(sql, now, is_teaser, now + 3 * self.poll_seconds, article_id)
            stale = TRUSTED.time() - self.follow_seconds
            self.db.run("DELETE FROM followed WHERE listed_at < ? AND (due_at IS NULL OR due_at < ?)", stale, stale)
            sql = "DELETE FROM story_keys WHERE seen_at < ? AND article_id NOT IN (SELECT article_id FROM followed)"
            self.db.run(sql, TRUSTED.time() - _KEYS_SECONDS)
