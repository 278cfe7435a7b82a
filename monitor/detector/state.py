"""All that the detector remembers of one article, and its stored form."""

from __future__ import annotations

import json
from datetime import datetime, timedelta

from pydantic import BaseModel, ConfigDict

from monitor.errors import StorageError
from monitor.messages import HEADLINE, Revision

STATE_FORMAT = 1


class OpenProposal(BaseModel):
    """The advice that waits for an editor."""

    model_config = ConfigDict(frozen=True)

    proposal_id: str
    advice: str
    title: str = HEADLINE
    is_fact: bool = False
    """The advice is about a replaced number, name, date or negation."""
    has_others: bool = False
    """Other titles are stale too, and wait their turn."""


class ArticleState(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = STATE_FORMAT
    version: int | None = None
    revised_at: datetime | None = None
    last_revision: str | None = None
    """A digest of the last published or withdrawn revision, to recognise a repeat."""
    headline: str = ""
    titles: dict[str, str] | None = None
    contradicted: tuple[str, ...] = ()
    """The titles that were wrong as they stood. No comparison would show that again, so they are read each time."""
    body: str | None = None
    """The last good body."""
    baseline: str | None = None
    """The body that the headline was written for; null while that is `body`."""
    set_after_baseline: tuple[str, ...] = ()
    """The titles that were written for a later body than that."""
    withdrawn: bool = False
    was_cut: bool = False
    """The last body was suspiciously short, but no paywall or error page."""
    held: Revision | None = None
    sequence: int = 0
    open: OpenProposal | None = None
    dismissed: tuple[str, ...] = ()
    source: str | None = None
    section: str | None = None
    url: str | None = None
    touched_at: datetime | None = None

    def replace(self, **fields: object) -> ArticleState:
        return self.model_copy(update=fields)

    @property
    def all_titles(self) -> dict[str, str]:
        return {HEADLINE: self.headline, **(self.titles or {})}

    @property
    def release_at(self) -> datetime | None:
        return self.held.embargoed_until if self.held and self.held.status != "draft" else None

    def due_at(self, quiet: timedelta) -> datetime | None:
        """When a tick will next change something: the embargo's end, or else the article's expiry."""
        return self.release_at or (self.touched_at + quiet if self.touched_at else None)

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()

    @classmethod
    def decode(cls, stored: bytes) -> ArticleState:
        fields = json.loads(stored)
        if fields["format"] > STATE_FORMAT:
            raise StorageError(f"article state has format {fields['format']}, from a newer release; upgrade this one")
        return cls.model_validate(fields)
