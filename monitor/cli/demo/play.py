"""Play the made-up news day through the embedded service."""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
import tomllib
import webbrowser
from collections.abc import Callable, Iterator
from pathlib import Path

from monitor.generator.propose import Proposer
from monitor.intake.validate import Fields, Record
from monitor.messages import Proposal
from monitor.settings import Settings

NOTICE = "Every story, place and person in this demo is made up."
SOURCE = "Orlby Courier (made up)"


def news_day() -> Iterator[Record]:
    latest: dict[str, Fields] = {}
    revisions = tomllib.loads((Path(__file__).parent / "day.toml").read_text(encoding="utf-8"))["revision"]
    for number, change in enumerate(revisions, start=1):
        before = latest.get(change["article_id"], {"version": 0, "source": SOURCE})
        latest[change["article_id"]] = fields = before | change | {"version": before["version"] + 1}
        yield Record(f"the demo, revision {number}", fields)


async def play(settings: Settings, proposer: Proposer, pause: float, show: Callable[[Proposal], None]) -> None:
    """It has a database of its own, and none of the settings' feeds, channels, webhooks or named brands."""
    from monitor.infra.database import DATABASE, Database
    from monitor.runtime.embedded.serve import build_service

    settings = settings.model_copy(
        update={"feeds": (), "notify": (), "channels": (), "cms": (), "cms_webhook": None, "brands": {}}
    )
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder) / DATABASE) as database:
        embedded = build_service(settings, database, proposer, or_any_port="port" not in settings.model_fields_set)
        embedded.pipeline.listeners.append(show)

        async def publish() -> None:
            print(f"The desk is at {embedded.address}\n", file=sys.stderr)
            if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
                await asyncio.to_thread(webbrowser.open, embedded.address)
            for record in news_day():
                await embedded.pipeline.submit([record])
                await asyncio.sleep(pause)
            print(f"The day is over. The desk stays open at {embedded.address} until Ctrl-C.", file=sys.stderr)

        embedded.service.add(publish)
        await embedded.service.run()
