"""Assemble the embedded service."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from monitor import metrics, newsroom
from monitor.assemble import build_detector, build_proposer
from monitor.database import Database
from monitor.embedded.pipeline import Pipeline
from monitor.generator.propose import Proposer
from monitor.service import Service
from monitor.settings import Settings
from monitor.web.parts import Parts
from monitor.web.server import address_of, listen, serve_http

DATABASE = "monitor.sqlite3"


@dataclass(frozen=True)
class Embedded:
    service: Service
    pipeline: Pipeline
    address: str


def build_service(
    settings: Settings, database: Database, proposer: Proposer | None = None, *, or_any_port: bool = False
) -> Embedded:
    """Revisions are taken at once; without a `proposer`, their jobs wait while the model loads."""
    socket, service, detector = listen(settings, settings.port, or_any=or_any_port), Service(), build_detector(settings)
    desk = newsroom.add_desk(service, database, settings, {})
    pipeline = Pipeline(database, detector, desk)
    desk.on_verdict = pipeline.judge
    notifier = newsroom.add_notifier(service, database, settings, settings.desk_url or address_of(socket))
    pipeline.listeners.append(notifier.record)
    if settings.feeds:
        newsroom.add_poller(service, database, settings, pipeline)
    parts = Parts(inbox=pipeline, desk=desk, detector=detector, proposer=proposer)

    async def generate() -> None:
        parts.proposer = parts.proposer or await asyncio.to_thread(build_proposer, settings)
        await pipeline.generate(parts.proposer)

    service.add(generate)
    service.add(pipeline.keep_time)
    service.add(newsroom.hourly(pipeline.prune))
    service.readiness.append(lambda: None if parts.proposer else "the model is loading")
    metrics.CONSUMER_LAG.labels("jobs").set_function(pipeline.waiting_jobs)
    serve_http(service, settings, parts, socket)
    return Embedded(service, pipeline, address_of(socket))
