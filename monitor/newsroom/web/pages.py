"""The desk's page, and the routes that only the page uses."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Query, Response
from fastapi.responses import FileResponse

from monitor.infra import limits
from monitor.messages import Proposal
from monitor.newsroom.desk import views
from monitor.newsroom.desk.cards import card_of, stored_card
from monitor.newsroom.desk.queue import Filters, Queue
from monitor.newsroom.desk.verdicts import Verdicts
from monitor.newsroom.web.access import Access
from monitor.newsroom.web.callers import Caller
from monitor.newsroom.web.ownership import Ownership
from monitor.settings import Brand, Style
from monitor.style import breaches

STATIC = Path(__file__).parent / "static"

_Limit = Annotated[int, Query(ge=1, le=5000)]
_Rows = Annotated[str, Query(pattern=r"^(\d{1,15},?)*$")]


def page_routes(access: Access, verdicts: Verdicts, owners: Ownership, brands: Mapping[str, Brand]) -> APIRouter:
    """The page holds no data, so it needs no token."""
    router, queue, db = APIRouter(include_in_schema=False), Queue(verdicts), verdicts.board.db
    viewer, editor = access.needs("read"), access.needs("verdicts")

    @router.get("/")
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @router.get("/v1/board")
    def board(
        since: Annotated[str, Query(pattern=r"^\d{0,18}$")] = "",
        held: _Rows = "",
        q: str = "",
        brand: str = "",
        source: str = "",
        section: str = "",
        muted: bool = False,
        story: str = "",
        editing: Annotated[str, Query(max_length=100)] = "",
        limit: _Limit = 50,
        caller: Caller = viewer,
    ) -> Response:
        sql = f"SELECT brand FROM proposals WHERE proposal_id = ? AND {caller.brands('verdicts').sql}"
        if editing and (edited := db.value(sql, editing)):
            queue.note_editing(edited, editing, caller.name or "Someone")
        filters = Filters(q, source, section, muted, limit, brand, caller.brands("read"))
        return Response(queue.look(filters, int(since or 0), _numbers(held), story), media_type="application/json")

    @router.get("/v1/board/closed")
    def closed(q: str = "", limit: _Limit = 30, caller: Caller = viewer) -> list[dict[str, Any]]:
        rows = views.closed_rows(db, caller.brands("read"), q, limit)
        return [stored_card(db, verdicts.publishers, row) for row in rows]

    @router.get("/v1/board/changed")
    def changed(held: _Rows, since: int = Query(ge=0, lt=2**62), caller: Caller = viewer) -> dict[str, Any]:
        stamp, rows, visible = verdicts.board.stamp, _numbers(held), caller.brands("read")
        cards = [stored_card(db, verdicts.publishers, row) for row in views.changed_rows(db, visible, rows, since)]
        return {"stamp": stamp, "cards": cards, "gone": views.gone_rows(db, visible, rows)}

    @router.get("/v1/board/story")
    def story(article_id: str, caller: Caller = viewer) -> dict[str, Any]:
        if not (found := views.find_story(db, article_id)) or found["brand"] not in caller.brands("read"):
            raise HTTPException(404, "The monitor has no record of this story from the last 90 days.")
        sql = "SELECT rowid FROM proposals WHERE article_id = ? AND opened_at NOTNULL ORDER BY sequence DESC"
        card = (row := db.value(sql, article_id)) and stored_card(db, verdicts.publishers, row)
        mutes = [mute for mute in verdicts.reports.mutes() if mute.brand == found["brand"]]
        return found | {"timeline": views.timeline(db, article_id), "card": card, "mutes": mutes}

    @router.post("/v1/board/card", dependencies=[viewer])
    def card(proposal: Proposal) -> dict[str, Any]:
        return card_of(proposal)

    @router.post("/v1/board/style")
    def style(
        proposal_id: Annotated[str, Body(max_length=100)],
        text: Annotated[str, Body(max_length=limits.HEADLINE_CHARACTERS)],
        caller: Caller = editor,
    ) -> dict[str, Any]:
        brand = brands.get(owners.proposal(caller, "verdicts", proposal_id))
        sql = "SELECT proposal, new_body FROM proposals LEFT JOIN bodies USING (article_id) WHERE proposal_id = ?"
        if not (row := db.row(sql, proposal_id)):
            raise HTTPException(404, "There is no such proposal.")
        rules, title = (brand and brand.style) or Style(), Proposal.model_validate_json(row["proposal"]).title
        return {"warnings": breaches(rules, " ".join(text.split()), title, row["new_body"] or "")}

    return router


def _numbers(rows: str) -> list[int]:
    return [int(row[:15]) for row in rows.split(",") if row]
