"""Add the parts that face the newsroom (poller, notifier, desk) to a service, in either runtime."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from monitor.brands import channel_name
from monitor.errors import BrokerError
from monitor.generator.propose import Proposer
from monitor.infra import metrics
from monitor.infra.database import Database
from monitor.infra.service import Service
from monitor.intake.inbox import Inbox
from monitor.messages import Report
from monitor.newsroom.alerts.channels import alert_sender, configured_channels, summary_of, webhook_sender
from monitor.newsroom.alerts.notifier import Notifier
from monitor.newsroom.alerts.outbox import Outbox, Sender
from monitor.newsroom.cms import CmsPublisher
from monitor.newsroom.desk.board import Board
from monitor.newsroom.desk.verdicts import PUBLISHING, Verdicts
from monitor.newsroom.reports import REPORT_SECONDS, Reports
from monitor.settings import Settings

CMS_CHANNEL = "cms:verdicts"

Tell = Callable[[Report], Awaitable[None]]
"""Hands a report to the notifier and the desk."""


def add_poller(service: Service, database: Database, settings: Settings, inbox: Inbox, tell: Tell) -> None:
    pollers = []
    feeds = [(url, name) for name, brand in settings.all_brands.items() for url in dict.fromkeys(brand.feeds)]
    if feeds:
        from monitor.intake.feeds.fetch import Fetcher
        from monitor.intake.feeds.poller import Poller

        fetcher = Fetcher(allow_private=settings.allow_private_addresses)
        pollers = [Poller(url, database, fetcher, inbox, settings, brand) for url, brand in feeds]
    for poller in pollers:
        service.add(poller.poll)
        service.add(poller.follow)
    service.add(
        partial(_keep_reporting, f"ingest {database.identity}", lambda: {"sources": [p.health for p in pollers]}, tell)
    )


def add_notifier(
    service: Service, database: Database, settings: Settings, reports: Reports, desk_url: str | None, tell: Tell
) -> Notifier:
    channels, outbox = configured_channels(settings), Outbox(database)
    notifier = Notifier(
        database,
        channels,
        settings.settle_seconds,
        reports,
        settings.writer_wait_seconds,
        settings.timezone,
        only_urgent=settings.notify_urgency == "now",
    )
    for channel in channels:
        send, sent = alert_sender(channel, desk_url), partial(notifier.record_sent, channel.name)
        service.add(partial(outbox.deliver, channel.name, send, sent, summary_of(channel, desk_url)))
    service.add(hourly(notifier.prune))
    service.add(
        partial(
            _keep_reporting, f"notifier {database.identity}", partial(_health, outbox, [c.name for c in channels]), tell
        )
    )
    return notifier


def add_desk(
    service: Service, database: Database, settings: Settings, reports: Reports, senders: Mapping[str, Sender]
) -> Verdicts:
    """Each verdict goes to every one of `senders`, and to the webhook of its brand's CMS."""
    brands, board, outbox = settings.all_brands, Board(database), Outbox(database)
    webhooks = {
        channel_name(name, CMS_CHANNEL): webhook_sender(brand.cms_webhook, brand.webhook_secret)
        for name, brand in brands.items()
        if brand.cms_webhook
    }

    def channels(brand: str) -> list[str]:
        return [*senders, *({channel_name(brand, CMS_CHANNEL)} & webhooks.keys())]

    publishers = {name: CmsPublisher(brand.cms) for name, brand in brands.items()}
    verdicts = Verdicts(board, reports, channels, publishers, settings.undo_seconds, settings.expire_days)
    for name, sender in {**senders, **webhooks, PUBLISHING: verdicts.publish}.items():
        service.add(partial(outbox.deliver, name, sender))
    if settings.verdict_days:
        service.add(hourly(partial(board.forget_verdicts, settings.verdict_days)))
    service.add(verdicts.keep_finalising)
    service.add(hourly(board.prune))
    health = partial(_health, outbox, list(webhooks))
    service.add(
        partial(_keep_reporting, f"desk {database.identity}", health, lambda r: asyncio.to_thread(reports.put, r))
    )
    metrics.OPEN_PROPOSALS.set_function(board.count_open)
    return verdicts


def add_llm_report(service: Service, reporter: str, proposer: Callable[[], Proposer | None], tell: Tell) -> None:
    """`proposer` gives None while the models load."""

    def look() -> dict[str, Any]:
        loaded = proposer()
        return {"llms": [loaded.llm.health] if loaded and loaded.llm else []}

    service.add(partial(_keep_reporting, f"generator {reporter}", look, tell))


def _health(outbox: Outbox, channels: list[str]) -> dict[str, Any]:
    return {"channels": list(map(outbox.health, channels))}


async def _keep_reporting(reporter: str, look: Callable[[], dict[str, Any]], tell: Tell) -> None:
    reported, reported_at = None, 0.0
    while True:
        found = await asyncio.to_thread(look)
        if found != reported or (any(found.values()) and time.monotonic() - reported_at > REPORT_SECONDS):
            with suppress(BrokerError):
                await tell(Report(reporter=reporter, reported_at=datetime.now(UTC), **found))
                reported, reported_at = found, time.monotonic()
        await asyncio.sleep(1)


def hourly(task: Callable[[], None]) -> Callable[[], Coroutine[Any, Any, None]]:
    async def repeat() -> None:
        while True:
            await asyncio.to_thread(task)
            await asyncio.sleep(3600)

    return repeat
