"""What the Kafka runtime wraps around events and article state, so that a redelivery changes nothing."""

from __future__ import annotations

import json
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from monitor.detector.state import STATE_FORMAT, ArticleState
from monitor.errors import StorageError
from monitor.kafka.connection import Outgoing
from monitor.kafka.topics import Topics
from monitor.messages import SCHEMA_VERSION, DeadLetter, Event, Message

POSITION = "position"
"""A header on each decision and dead letter: where its record stood. A redelivery repeats it."""
SEQUENCE = "sequence"
"""A header on each job, so that the generator can look ahead without parsing."""
FORMAT = "format"
"""A header that names an input record's format. `revision` is our own fields, with no mapping."""


class Mark(NamedTuple):
    """How far a partition has been read. Its time tells a redelivery from a topic that was created anew."""

    offset: int
    item: int
    timestamp: float

    def covers(self, other: Mark) -> bool:
        return other[:2] <= self[:2] and other.timestamp <= self.timestamp

    def following(self, earlier: Mark | None) -> Mark:
        return self._replace(timestamp=max(self.timestamp, earlier.timestamp)) if earlier else self


class Origin(Message):
    partition: str
    mark: Mark
    position: str


class Envelope(Message):
    """A record of the events topic."""

    schema_version: int = SCHEMA_VERSION
    event: Event
    received_at: datetime
    """The detector's `now`, so that a redelivered event is decided as it was the first time."""
    origin: Origin | None = None

    def to(self, topics: Topics) -> Outgoing:
        return Outgoing(topics.events, self.event.article_id, self.encode())


class Entry(Message):
    """A record of the state topic."""

    format: int = STATE_FORMAT
    state: ArticleState
    applied: Mark
    """The last event that this state includes."""
    origins: dict[str, Mark] = Field(default_factory=dict)
    """The last revision that it includes from each partition of the input."""

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()

    @classmethod
    def decode(cls, stored: bytes) -> Entry:
        try:
            fields = json.loads(stored)
            if fields["format"] > STATE_FORMAT:
                raise StorageError(f"article state has format {fields['format']}, from a newer release; upgrade")
            return cls.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            raise StorageError("the state topic has a record that the monitor did not write") from None


def rejection(letter: DeadLetter, topics: Topics, now: datetime) -> list[Outgoing]:
    headers = {POSITION: letter.position}
    return [
        Outgoing(topics.dead_letters, letter.article_id, letter.encode(), headers),
        Outgoing(topics.decisions, letter.article_id, letter.decision(now).encode(), headers),
    ]
