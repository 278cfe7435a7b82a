"""What feeds, webhooks and files hand their records to, whichever runtime is behind it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from monitor.intake.validate import Record
from monitor.messages import DeadLetter


class Inbox(Protocol):
    """Where records are handed to a runtime."""

    async def submit(self, records: Sequence[Record]) -> list[DeadLetter]:
        """Returns once every record is durable, with the dead letters of those that were rejected."""
