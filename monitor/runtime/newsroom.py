"""Add the parts that face the newsroom (poller, notifier, desk) to a service, in either runtime."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from typing import Any

from monitor.infra import metrics
from monitor.infra.database import Database
from monitor.infra.service import Service
from monitor.intake.inbox import Inbox
from monitor.newsroom.alerts.channels import alert_sender, configured_channels, webhook_sender
from monitor.newsroom.alerts.notifier import Notifier
from monitor.newsroom.alerts.outbox import Outbox, Sender
from monitor.newsroom.desk.board import Desk
from monitor.settings import Settings

CMS_CHANNEL = "cms:verdicts"


def add_poller(service: Service, database: Database, settings: Settings, inbox: Inbox) -> None:
    from monitor.intake.feeds.fetch import Fetcher
    from monitor.intake.feeds.poller import Poller

    fetcher = Fetcher(allow_private=settings.allow_private_addresses)
    for url in dict.fromkeys(settings.feeds):
        poller = Poller(url, database, fetcher, inbox, settings)
        service.add(poller.poll)
        service.add(poller.follow)


def add_notifier(service: Service, database: Database, settings: Settings, desk_url: str | None) -> Notifier:
    channels, outbox = configured_channels(settings), Outbox(database)
    notifier = Notifier(database, channels, settings.settle_seconds)
    for channel in channels:
        sender = alert_sender(channel, desk_url)
        service.add(partial(outbox.deliver, channel.name, sender, partial(notifier.sent, channel.name)))
    service.add(hourly(notifier.prune))
    return notifier


def add_desk(service: Service, database: Database, settings: Settings, senders: Mapping[str, Sender]) -> Desk:
    """Each verdict goes to every one of `senders`, and to the CMS's webhook."""
    if settings.cms_webhook:
        senders = {**senders, CMS_CHANNEL: webhook_sender(settings.cms_webhook, settings.webhook_secret)}
    outbox = Outbox(database)
    desk = Desk(database, outbox, list(senders))
    for name, sender in senders.items():
        service.add(partial(outbox.deliver, name, sender))
    service.add(hourly(desk.prune))
    metrics.OPEN_PROPOSALS.set_function(desk.count_open)
    return desk


def hourly(task: Callable[[], None]) -> Callable[[], Coroutine[Any, Any, None]]:
    async def repeat() -> None:
        while True:
            await asyncio.to_thread(task)
            await asyncio.sleep(3600)

    return repeat
