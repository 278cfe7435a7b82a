"""The routes that take articles: /v1/revisions and /v1/check."""

from __future__ import annotations

import asyncio
import re
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from monitor.brands import DEFAULT_BRAND
from monitor.errors import InputError
from monitor.intake.documents import ReadOptions, is_gzip
from monitor.intake.feeds.fetch import Fetcher, FetchError
from monitor.intake.feeds.following import Story
from monitor.intake.feeds.pages import read_from_page
from monitor.intake.read import parse_json, read_bytes
from monitor.intake.validate import field_name
from monitor.messages import Decision, Revision
from monitor.newsroom.web.access import Access
from monitor.runtime.check import check_pair, check_versions
from monitor.runtime.http.components import Components
from monitor.runtime.http.rate_limit import RateLimiter
from monitor.runtime.http.senders import Senders
from monitor.runtime.priority import LIVE_BYTES, LIVE_RECORDS
from monitor.settings import Settings
from monitor.text.encoding import decode
from monitor.text.links import is_url

_REQUESTS_AT_ONCE = 8
"""Of live ones, and again of imports."""
_RESPOND_ASYNC = re.compile(r"(?:^|,)\s*respond-async\s*(?:[,;]|$)", re.IGNORECASE)


class Rejection(BaseModel):
    """A record of the request that was not taken."""

    position: str
    cause: str
    article_id: str | None


class Receipt(BaseModel):
    """The answer to a request with revisions."""

    accepted: int
    rejected: list[Rejection]


def revision_routes(settings: Settings, access: Access, components: Components) -> APIRouter:
    router, senders = APIRouter(prefix="/v1"), Senders(settings, access)
    limiter = RateLimiter(settings.max_revisions_per_second)
    # Live requests count against imports too, but an import never uses up what they are allowed.
    import_limiter = RateLimiter(settings.max_revisions_per_second)
    importing, parsing_import = asyncio.Semaphore(_REQUESTS_AT_ONCE), asyncio.Lock()
    reading = asyncio.Semaphore(_REQUESTS_AT_ONCE)
    fetcher = Fetcher(allow_private=settings.allow_private_addresses)
    one = Revision.model_json_schema()

    async def submit_revisions(
        request: Request,
        format: Annotated[str | None, Query(description="Where it should not be detected.")] = None,
        brand: Annotated[str | None, Query(description="Where neither a key nor a signature says.")] = None,
    ) -> JSONResponse:
        """Takes one record or many, in any supported format. Answers once they are durable, before the model runs.

        With `Prefer: respond-async` it does not wait for the detector either.
        """
        assert components.inbox
        body, brands = await senders.read_body(request, "revisions")
        options = replace(ReadOptions.of(settings), format=format or settings.format)
        brand = senders.brand(brands, brand)
        is_async = any(map(_RESPOND_ASYNC.search, request.headers.getlist("prefer")))
        take = components.store if is_async and components.store else components.inbox.submit
        async with AsyncExitStack() as slot:
            if _unpacked_size(body) > LIVE_BYTES:
                await slot.enter_async_context(importing)
                import_limiter.check()
                async with parsing_import:
                    records = await asyncio.to_thread(read_bytes, body, "the request", options)
            else:
                await slot.enter_async_context(reading)
                limiter.check()
                records = await asyncio.to_thread(read_bytes, body, "the request", options)
                if len(records) <= LIVE_RECORDS:
                    limiter.spend(len(records))
                else:
                    await slot.aclose()
                    await slot.enter_async_context(importing)
                    import_limiter.check()
            import_limiter.spend(len(records))
            letters = await take([replace(record, brand=brand) for record in records])
        rejected = [Rejection(**letter.model_dump()) for letter in letters]
        receipt = Receipt(accepted=len(records) - len(letters), rejected=rejected)
        headers = {"Preference-Applied": "respond-async"} if is_async else None
        return JSONResponse(receipt.model_dump(), 202 if receipt.accepted else 422, headers)

    async def ping(request: Request) -> dict[str, bool]:
        """Says whether revisions would be taken from this sender, and keeps nothing."""
        await senders.read_body(request, "revisions")
        return {"accepted": True}

    if components.inbox:
        router.post(
            "/revisions",
            status_code=202,
            response_model=Receipt,
            responses={422: {"model": Receipt, "description": "Every record was rejected."}},
            openapi_extra=_takes({"oneOf": [one, {"type": "array", "items": one}]}),
        )(submit_revisions)

    @router.post(
        "/check",
        openapi_extra=_takes(
            {
                "type": "object",
                "properties": {
                    "old": one,
                    "new": one,
                    "earlier": {"type": "array", "items": one},
                    "link": {"type": "string"},
                    "brand": {"type": "string"},
                },
            }
        ),
    )
    async def check(request: Request) -> Decision:
        """Decides on `new` as the version after `old`, or alone, and keeps nothing. `article_id` may be left out.

        With a list of `earlier` versions in the place of `old`, the answer is the decision on the last real change.
        With `link`, the story is read from that page, and `new` may give it another headline.
        """
        body, brands = await senders.read_body(request, "check")
        try:
            pair = parse_json(decode(body))
        except (ValueError, RecursionError):
            raise InputError("the request is not JSON") from None
        if not isinstance(pair, dict):
            raise InputError("send an object with the revision `new` and, if there is one, `old`")
        brand = senders.brand(brands, pair.get("brand") or request.query_params.get("brand")) or DEFAULT_BRAND
        async with reading:
            limiter.check()
            limiter.spend(2)
            import_limiter.spend(2)
            if not (proposer := await asyncio.to_thread(components.loaded_proposer)):
                raise HTTPException(503, "the model is loading", {"Retry-After": "5"})
            detector = await asyncio.to_thread(components.loaded_detector)
            new = pair.get("new")
            if link := pair.get("link"):
                new = await _linked_story(link, fetcher) | (new if isinstance(new, dict) else {})
            # The first plugin sends drafts without saying so.
            if isinstance(new, dict) and "x-headline-signature" in request.headers and not link:
                new = new if "status" in map(field_name, new) else new | {"status": "draft"}
            with components.priority.live():
                if "earlier" in pair:
                    return await asyncio.to_thread(check_versions, pair["earlier"], new, detector, proposer, brand)
                return await asyncio.to_thread(check_pair, pair.get("old"), new, detector, proposer, brand)

    if components.inbox:
        router.post("/ping")(ping)
    return router


async def _linked_story(link: object, fetcher: Fetcher) -> dict[str, Any]:
    """Read as a feed's link is: robots.txt is obeyed, and a private address is refused."""
    if not is_url(link):
        raise InputError("The link must start with http:// or https://.")
    try:
        visit = await read_from_page(
            Story(article_id="check", feed_id="", host="", changed_at=0), str(link).strip(), fetcher
        )
    except FetchError as error:
        raise InputError(f"That page could not be read: {error}.") from None
    return {
        name: value for name, value in (visit.fields or {}).items() if name in ("headline", "body", "titles", "source")
    }


def _unpacked_size(body: bytes) -> int:
    """As gzip's last four bytes give it. This only chooses the queue; `read_bytes` keeps to the limit."""
    return max(len(body), int.from_bytes(body[-4:], "little") if is_gzip(body) else 0)


def _takes(schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
