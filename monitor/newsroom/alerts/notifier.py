"""Decide which proposals become alerts, and where."""

from __future__ import annotations

import time
from collections.abc import Sequence

from monitor.infra.database import Database
from monitor.messages import Proposal
from monitor.newsroom.alerts.outbox import Outbox
from monitor.settings import Channel

_REMEMBERED_SECONDS = 90 * 86_400


class Notifier:
    """An alert waits for the story to settle. Meanwhile a newer proposal takes its place, and a close cancels it."""

    def __init__(self, database: Database, channels: Sequence[Channel], settle_seconds: float) -> None:
        self._db, self._channels, self._settle = database, channels, settle_seconds

    def record(self, proposal: Proposal) -> None:
        db, article_id = self._db, proposal.article_id
        with db.transaction():
            if proposal.sequence <= (db.value("SELECT sequence FROM notified WHERE article_id = ?", article_id) or 0):
                return
            db.run("REPLACE INTO notified VALUES (?, ?, ?)", article_id, proposal.sequence, time.time())
            for channel in self._channels:
                key, sql = (
                    (channel.name, article_id),
                    "UPDATE outbox SET payload = ? WHERE channel = ? AND article_id = ?",
                )
                if proposal.status != "open" or not _routes(channel, proposal) or self._was_sent(*key, proposal.advice):
                    db.run("DELETE FROM outbox WHERE channel = ? AND article_id = ?", *key)
                elif not db.run(sql, proposal.encode(), *key):
                    Outbox(db).add(*key, proposal.encode(), self._settle)

    def sent(self, channel: str, payload: bytes) -> None:
        proposal, now = Proposal.model_validate_json(payload), time.time()
        key = (channel, proposal.article_id)
        self._db.run("REPLACE INTO alerted VALUES (?, ?, ?, ?)", *key, proposal.advice, now)
        if newer := self._db.row("SELECT id, payload FROM outbox WHERE channel = ? AND article_id = ?", *key):
            if Proposal.model_validate_json(newer["payload"]).advice == proposal.advice:
                self._db.run("DELETE FROM outbox WHERE id = ?", newer["id"])
            else:
                self._db.run("UPDATE outbox SET due_at = ?, attempts = 0 WHERE id = ?", now + self._settle, newer["id"])

    def _was_sent(self, channel: str, article_id: str, advice: str) -> bool:
        sql = "SELECT 1 FROM alerted WHERE channel = ? AND article_id = ? AND advice = ?"
        return bool(self._db.row(sql, channel, article_id, advice))

    def prune(self) -> None:
        self._db.run("DELETE FROM alerted WHERE sent_at < ?", time.time() - _REMEMBERED_SECONDS)
        self._db.run("DELETE FROM notified WHERE seen_at < ?", time.time() - _REMEMBERED_SECONDS)


def _routes(channel: Channel, proposal: Proposal) -> bool:
    """An untitled story has no score, so it passes any `min_score`, and no kind."""
    for wanted, value in (
        (channel.sources, proposal.source),
        (channel.sections, proposal.section),
        (channel.kinds, proposal.kind),
    ):
        if wanted and (value or "").casefold() not in map(str.casefold, wanted):
            return False
    return proposal.score is None or proposal.score >= channel.min_score
