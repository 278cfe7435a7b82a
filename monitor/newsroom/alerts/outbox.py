"""Messages wait in SQLite until their channel has taken them. Each channel has its own loop."""

from __future__ import annotations

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

from monitor.infra import metrics
from monitor.infra.database import Database
from monitor.infra.logs import log

Sender = Callable[[bytes], Awaitable[None]]
"""Raises if the message was not taken."""

_LONGEST_BACKOFF, _LONGEST_PAUSE = 600, 30
_NEXT = """
    SELECT * FROM outbox AS o WHERE channel = ? AND due_at <= ?
    AND NOT EXISTS (SELECT 1 FROM outbox WHERE channel = o.channel AND article_id = o.article_id AND id < o.id)
    ORDER BY due_at LIMIT 1
"""


class Undelivered(Exception):
    """Its message is safe to log: it names neither the channel's address nor the article's text."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Outbox:
    """Messages that wait in the database until their channel has taken them."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, channel: str, article_id: str, payload: bytes, delay: float = 0) -> None:
        sql = "INSERT INTO outbox (channel, article_id, due_at, payload) VALUES (?, ?, ?, ?)"
        self._db.run(sql, channel, article_id, time.time() + delay, payload)

    async def deliver(self, channel: str, send: Sender, on_sent: Callable[[bytes], None] | None = None) -> None:
        """At least once, and in order for each article. A message that is refused holds up no other article."""
        count = "SELECT count(*) FROM outbox WHERE channel = ?"
        metrics.OUTBOX.labels(channel).set_function(lambda: self._db.value(count, channel))
        sent, failed = (metrics.DELIVERIES.labels(channel, result) for result in ("sent", "failed"))
        failures = 0
        while True:
            row = await asyncio.to_thread(self._db.row, _NEXT, channel, time.time())
            if row is None:
                await asyncio.sleep(0.2)
                continue
            try:
                await send(row["payload"])
            except Exception as error:
                known = error if isinstance(error, Undelivered) else Undelivered(type(error).__name__)
                wait = max(known.retry_after, _backoff(row["attempts"], _LONGEST_BACKOFF))
                sql = "UPDATE outbox SET attempts = attempts + 1, due_at = ? WHERE id = ?"
                await asyncio.to_thread(self._db.run, sql, time.time() + wait, row["id"])
                log.warning("not delivered", channel=channel, article_id=row["article_id"], cause=str(known))
                failed.inc()
                await asyncio.sleep(max(known.retry_after, _backoff(failures, 4 * _LONGEST_PAUSE) / 4))
                failures += 1
            else:
                await asyncio.to_thread(self._finish, row["id"], row["payload"], on_sent)
                log.info("delivered", channel=channel, article_id=row["article_id"])
                sent.inc()
                failures = 0

    def _finish(self, row_id: int, payload: bytes, on_sent: Callable[[bytes], None] | None) -> None:
        with self._db.transaction():
            # A newer proposal may have taken the row while this one was on its way.
            self._db.run("DELETE FROM outbox WHERE id = ? AND payload = ?", row_id, payload)
            if on_sent:
                on_sent(payload)


def _backoff(attempts: int, longest: float) -> float:
    return min(longest, 2.0 ** min(attempts, 20)) * random.uniform(0.8, 1)
