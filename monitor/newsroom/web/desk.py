"""The routes behind the desk, and its page."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from monitor.messages import Feedback, Proposal
from monitor.newsroom.desk import views
from monitor.newsroom.desk.board import Desk, Judgement, Refusal
from monitor.newsroom.desk.export import Shape, export_feedback, stored_feedback
from monitor.newsroom.web.access import COOKIE, SESSION_SECONDS, Access

STATIC = Path(__file__).parent / "static"


def page_routes(access: Access) -> APIRouter:
    """The page holds no data, so it needs no token."""
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @router.post("/session", status_code=204)
    def sign_in(request: Request, response: Response, token: Annotated[str, Body(embed=True)]) -> None:
        if not access.is_token(token.strip()):
            raise HTTPException(401, "That is not the desk's token.")
        secure = request.headers.get("origin", "").startswith("https:")
        session = access.session()
        response.set_cookie(COOKIE, session, SESSION_SECONDS, httponly=True, samesite="strict", secure=secure)

    return router


def desk_routes(access: Access, desk: Desk) -> APIRouter:
    router = APIRouter(prefix="/v1", dependencies=[Depends(access.require)])

    @router.get("/proposals")
    def list_proposals(
        status: Literal["open", "resolved", "withdrawn", "all"] = "open",
        article_id: str | None = None,
        source: str | None = None,
        section: str | None = None,
        limit: Annotated[int, Query(ge=1, le=100_000)] = 1000,
        offset: Annotated[int, Query(ge=0, lt=2**62)] = 0,
    ) -> list[Proposal]:
        """Open proposals, the most urgent first; or closed ones, the latest first."""
        return views.list_proposals(
            desk.db, status, limit, offset, article_id=article_id, source=source, section=section
        )

    @router.post(
        "/proposals/{proposal_id}/verdict", responses={409: {"description": "The proposal is no longer open."}}
    )
    def give_verdict(proposal_id: str, judgement: Judgement) -> Feedback:
        """Accept, edit or dismiss a proposal. The first verdict wins."""
        try:
            return desk.judge(proposal_id, judgement)
        except Refusal as refusal:
            raise HTTPException(refusal.status, str(refusal)) from None

    @router.get("/timeline")
    def timeline(article_id: str) -> list[dict[str, Any]]:
        """A story's decisions and verdicts, newest first."""
        return views.timeline(desk.db, article_id)

    @router.get("/statistics")
    def statistics(
        days: Annotated[int, Query(ge=1, le=90)] = 7, utc_offset: Annotated[int, Query(ge=-900, le=900)] = 0
    ) -> dict[str, Any]:
        """Volume, acceptance and the median time to fix. `utc_offset` is in minutes."""
        return views.statistics(desk.db, days, utc_offset)

    @router.get("/feedback")
    def feedback(shape: Shape = "jsonl") -> StreamingResponse:
        """Every verdict: as JSON Lines, as revision histories or labelled pairs for training, or as CSV."""
        kind, suffix = ("text/csv", "csv") if shape == "csv" else ("application/jsonl", "jsonl")
        headers = {"Content-Disposition": f'attachment; filename="feedback.{suffix}"'}
        return StreamingResponse(export_feedback(stored_feedback(desk.db), shape), headers=headers, media_type=kind)

    @router.get("/board", include_in_schema=False)
    def board(
        since: str = "",
        q: str = "",
        source: str = "",
        section: str = "",
        story: str = "",
        limit: Annotated[int, Query(ge=1, le=5000)] = 50,
    ) -> dict[str, Any]:
        stamp = desk.stamp
        return {"stamp": stamp} | ({} if stamp == since else views.board(desk.db, q, source, section, story, limit))

    return router
