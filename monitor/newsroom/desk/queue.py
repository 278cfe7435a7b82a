"""The open proposals, for many desks that each ask every second."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from monitor.brands import ALL_BRANDS, BrandSet
from monitor.infra.clock import TRUSTED
from monitor.messages import Mute
from monitor.newsroom.desk.cards import stored_card
from monitor.newsroom.desk.verdicts import Verdicts
from monitor.newsroom.desk.views import BY_URGENCY, gone_rows, mentioning
from monitor.text.words import searchable

_FRESH_SECONDS, _MUTES_SECONDS = 1, 30
_EDITING_SECONDS, _MOST_UNPUBLISHED = 6, 200
_LATEST = """
    SELECT latest.rowid, latest.changed FROM json_each(?) AS held JOIN proposals AS p ON p.rowid = held.value
    JOIN proposals AS latest ON latest.rowid = (
        SELECT rowid FROM proposals WHERE article_id = p.article_id AND opened_at NOTNULL ORDER BY sequence DESC LIMIT 1
    ) WHERE latest.changed > ? AND EXISTS (SELECT 1 FROM proposals WHERE rowid = latest.rowid AND {})
"""
_UNPUBLISHED = """
    SELECT p.rowid FROM verdicts JOIN proposals AS p USING (proposal_id)
    WHERE publication != 'published' AND fixed_at IS NULL AND NOT is_moot
    AND NOT EXISTS (SELECT 1 FROM proposals WHERE article_id = p.article_id AND sequence > p.sequence)
"""
"""Accepted, with the stale headline still live. These stand above everything else."""


class Filters(NamedTuple):
    """What one desk has asked to see."""

    search: str = ""
    source: str = ""
    section: str = ""
    muted: bool = False
    limit: int = 50
    brand: str = ""
    brands: BrandSet = ALL_BRANDS
    """Those that it may see."""


class _Snapshot(NamedTuple):
    stamp: int
    taken_at: float
    top: list[tuple[int, int]]
    """The row and `changed` of each of the most urgent."""
    counts: dict[str, Any]


class Queue:
    """Desks with the same filters share one query a second, and a card is built once for each change of it."""

    def __init__(self, verdicts: Verdicts) -> None:
        self._verdicts, self._board, self._db = verdicts, verdicts.board, verdicts.board.db
        self._snapshots: dict[Filters, _Snapshot] = {}
        self._taking = threading.Lock()
        self._editing: dict[tuple[str, str, str], float] = {}
        self._card = lru_cache(2000)(self._encode)
        verdicts.board.on_erasure.append(self._forget)

    def look(self, filters: Filters, since: int, held: Sequence[int], story: str = "") -> str:
        """As JSON: the most urgent rows, and those of their cards and of the `held` ones that the desk lacks.

        A held card is followed to its story's newest proposal, open or closed. So is `story`, from an alert's link.
        """
        snapshot, reports = self._snapshot(filters, may_be_old=bool(since)), self._verdicts.reports
        known, brands = set(held), filters.brands
        wanted = {row: changed for row, changed in snapshot.top if row not in known or changed > since}
        if held and snapshot.stamp > since:
            wanted |= dict(map(tuple, self._db.rows(_LATEST.format(brands.sql), json.dumps(held), since)))
        if story:
            sql = f"SELECT rowid, changed FROM proposals WHERE article_id = ? AND opened_at NOTNULL AND {brands.sql}"
            wanted |= dict(map(tuple, self._db.rows(f"{sql} ORDER BY sequence DESC LIMIT 1", story)))
        sources, channels = reports.sources(brands), reports.channels(brands)
        editing = [key for key, until in list(self._editing.items()) if until > time.monotonic()]
        answer = snapshot.counts | {
            "stamp": snapshot.stamp,
            "now": time.time(),
            "clock_warning": TRUSTED.warning,
            "order": [row for row, _ in snapshot.top],
            "editing": [(proposal_id, editor) for brand, proposal_id, editor in editing if brand in brands],
            "gone": gone_rows(self._db, brands, held) if snapshot.stamp > since else [],
            "has_stories": bool(snapshot.top or self._db.row(f"SELECT 1 FROM stories WHERE {brands.sql} LIMIT 1")),
            "watched": len(sources),
            "failing": {
                "sources": sum(bool(s.error) for s in sources),
                "channels": sum(bool(c.error) for c in channels),
                "llm": any(llm.error for llm in reports.llms()),
            },
            "unchecked_sources": sum(source.state == "unchecked" for source in sources),
        }
        cards = (self._card(*item) for item in wanted.items())
        return f'{json.dumps(answer)[:-1]}, "cards": [{", ".join(cards)}]}}'

    def note_editing(self, brand: str, proposal_id: str, editor: str) -> None:
        """A desk says so with each look, for as long as its form is open."""
        now = time.monotonic()
        recent = {key: until for key, until in self._editing.items() if until > now}
        self._editing = recent | {(brand, proposal_id, editor): now + _EDITING_SECONDS}

    def _encode(self, row: int, _changed: int) -> str:
        return json.dumps(stored_card(self._db, self._verdicts.publishers, row))

    def _forget(self) -> None:
        self._snapshots = {}
        self._card.cache_clear()

    def _snapshot(self, filters: Filters, may_be_old: bool) -> _Snapshot:
        with self._taking:
            known, now = self._snapshots.get(filters), time.monotonic()
            lasts = _MUTES_SECONDS if known and known.stamp == self._board.stamp else _FRESH_SECONDS * may_be_old
            if not known or now - known.taken_at >= lasts:
                self._snapshots = {key: s for key, s in self._snapshots.items() if now - s.taken_at < _MUTES_SECONDS}
                known = self._snapshots[filters] = self._take(filters)
            return known

    def _take(self, filters: Filters) -> _Snapshot:
        stamp, mutes, visible = self._board.stamp, self._verdicts.reports.mutes(), filters.brands.sql
        stories = [mute.name for mute in mutes if mute.scope == "story"]
        muted = json.dumps(stories), json.dumps(self._muted_sections(mutes))
        is_muted = """(article_id IN (SELECT value FROM json_each(?))
            OR brand || ' ' || coalesce(section, '') IN (SELECT value FROM json_each(?)))"""
        sql = f"""SELECT source, section, brand, {is_muted} AS muted, count(*) AS count, sum(later) AS later
            FROM proposals WHERE status = 'open' AND {visible} GROUP BY 1, 2, 3, 4"""
        groups = self._db.rows(sql, *muted)
        mentions, words = mentioning(filters.search)
        chosen = f"{visible} AND ? IN ('', brand) AND ? IN ('', source) AND ? IN ('', section) AND {mentions}"
        choices = filters.brand, filters.source, filters.section, *words
        matching = f"FROM proposals WHERE status = 'open' AND {is_muted} = ? AND {chosen}"
        values = *muted, filters.muted, *choices
        top = self._db.rows(f"SELECT rowid, changed {matching} ORDER BY {BY_URGENCY} LIMIT ?", *values, filters.limit)
        sql = f"SELECT rowid, changed FROM proposals WHERE rowid IN ({_UNPUBLISHED}) AND {chosen}"
        unpublished = self._db.rows(f"{sql} ORDER BY closed_at LIMIT {_MOST_UNPUBLISHED}", *choices)
        sql = f"SELECT count(*) FROM proposals WHERE rowid IN ({_UNPUBLISHED} AND publication = 'failed') AND {visible}"
        counts = {
            "unpublished": self._db.value(sql),
            "later": sum(group["later"] for group in groups if not group["muted"]),
            "open": sum(group["count"] for group in groups if not group["muted"]),
            "muted": sum(group["count"] for group in groups if group["muted"]),
            "matching": len(top)
            if len(top) < filters.limit
            else self._db.value(f"SELECT count(*) {matching}", *values),
            "sources": sorted({group["source"] for group in groups if group["source"]}),
            "sections": sorted({group["section"] for group in groups if group["section"]}),
        }
        return _Snapshot(stamp, time.monotonic(), [(row[0], row[1]) for row in (*unpublished, *top)], counts)

    def _muted_sections(self, mutes: Sequence[Mute]) -> list[str]:
        """Each after its brand, as open proposals spell it. SQLite could not ignore accents, as the alerts do."""
        muted = {(mute.brand, searchable(mute.name)) for mute in mutes if mute.scope == "section"}
        if not muted:
            return []
        in_use = self._db.rows("SELECT DISTINCT brand, section FROM proposals WHERE status = 'open'")
        return [f"{brand} {section}" for brand, section in in_use if section and (brand, searchable(section)) in muted]
