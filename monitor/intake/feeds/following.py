"""The stories that the poller follows, and when each is next worth a look."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from monitor.infra.database import Database

_LONGEST_GAP = 6 * 3600
_SHARE_OF_AGE = 0.1


class Story(BaseModel):
    article_id: str
    feed_id: str
    """The id that the feed gave it. `article_id` differs only where another site had taken that."""
    host: str
    listing: dict[str, Any] = {}
    """Its fields in the feed. For a story whose whole text was there, `body` is only the opening."""
    is_teaser: bool = False
    on_teaser: bool = False
    """Its page is closed to us, so the teaser stands for the body."""
    listing_digest: str = ""
    page_digest: str = ""
    validators: dict[str, str] = {}
    changed_at: float
    misses: int = 0


@dataclass(frozen=True)
class Following:
    db: Database
    feed: str
    poll_seconds: float
    follow_seconds: float

    def get(self, article_id: str) -> Story | None:
        stored = self.db.value("SELECT story FROM followed WHERE article_id = ?", article_id)
        return Story(**json.loads(stored)) if stored else None

    def due(self, limit: int) -> list[Story]:
        sql = "SELECT story FROM followed WHERE feed = ? AND due_at <= ? ORDER BY due_at LIMIT ?"
        return [Story(**json.loads(row[0])) for row in self.db.rows(sql, self.feed, time.time(), limit)]

    def next_look(self, story: Story) -> float | None:
        """A tenth of the time since it last changed: each minute at first, and every few hours after a day."""
        age = time.time() - story.changed_at
        gap = max(self.poll_seconds, min(_SHARE_OF_AGE * age, _LONGEST_GAP))
        return time.time() + gap if age < self.follow_seconds else None

    def save(self, story: Story, due_at: float | None) -> None:
        self.db.run(
            """INSERT INTO followed VALUES (?, ?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET (feed, due_at, story) = (excluded.feed, excluded.due_at, excluded.story)""",
            *(story.article_id, self.feed, due_at, time.time(), json.dumps(dict(story))),
        )

    def listed(self, stories: list[tuple[str, bool]]) -> None:
        """These (id, is a teaser) are in the feed now. One that is whole there needs no look until it leaves."""
        now = time.time()
        with self.db.transaction():
            for article_id, is_teaser in stories:
                sql = "UPDATE followed SET listed_at = ?, due_at = iif(?, due_at, ?) WHERE article_id = ?"
                self.db.run(sql, now, is_teaser, now + 3 * self.poll_seconds, article_id)
            stale = now - self.follow_seconds
            self.db.run("DELETE FROM followed WHERE listed_at < ? AND (due_at IS NULL OR due_at < ?)", stale, stale)
