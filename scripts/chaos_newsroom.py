"""The newsroom around the fault test: editors at the desk, a channel, and stories under embargo."""

from __future__ import annotations

import asyncio
import json
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from typing import Any

import httpx

SECRET_WORD = "Quillwort"
"""Only drafts have it, and revisions whose embargo outlasts the test."""


class Channel(ThreadingHTTPServer):
    """Keeps the JSON that it is sent."""

    def __init__(self) -> None:
        alerts = self.alerts = list[dict[str, Any]]()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(ValueError, OSError):  # its sender was killed
                    alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                    self.send_response_only(200)
                    self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Editors:
    """Answer an open proposal every few seconds, whenever the desk is up."""

    def __init__(self, port: int, rng: Random) -> None:
        self.port, self._rng = port, rng
        self._client = httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}/v1")
        self.given: set[str] = set()
        """The proposals on which the desk confirmed a verdict."""

    async def open_proposals(self) -> list[dict[str, Any]]:
        while True:
            with suppress(httpx.TransportError):
                return list((await self._client.get("/proposals", params={"limit": 100_000})).json())
            await asyncio.sleep(1)

    async def work(self) -> None:
        while True:
            await asyncio.sleep(2)
            if proposals := await self.open_proposals():
                chosen, action = self._rng.choice(proposals)["proposal_id"], self._rng.choice(("accept", "dismiss"))
                with suppress(httpx.TransportError):
                    if (await self._client.post(f"/proposals/{chosen}/verdict", json={"action": action})).is_success:
                        self.given.add(chosen)

    async def finish(self, working: asyncio.Task[None]) -> None:
        await asyncio.sleep(5 * (not self.given))
        working.cancel()


def with_embargoes(stream: list[dict[str, Any]], rng: Random) -> list[dict[str, Any]]:
    """Some revisions wait a few seconds. Others are followed by a draft, or by one that waits for a day."""
    changed, now = [], datetime.now(UTC)
    for revision in stream:
        luck = rng.random()
        changed.append(
            revision | ({"embargoed_until": (now + timedelta(seconds=8)).isoformat()} if luck < 0.05 else {})
        )
        if luck > 0.9:
            held = {"status": "draft"} if luck > 0.95 else {"embargoed_until": (now + timedelta(days=1)).isoformat()}
            secret = {"headline": f"{SECRET_WORD} named", "body": f"{SECRET_WORD} is named.\n{revision['body']}"}
            changed.append(revision | secret | {"version": revision["version"] + 1, "status": "published"} | held)
    return changed
