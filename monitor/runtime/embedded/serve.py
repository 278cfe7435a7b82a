"""Assemble the embedded service."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from functools import partial

from monitor.generator.propose import Proposer
from monitor.infra import metrics
from monitor.infra.clock import TRUSTED
from monitor.infra.database import Database
from monitor.infra.service import Service
from monitor.messages import Report
from monitor.newsroom.reports import Reports
from monitor.runtime import newsroom
from monitor.runtime.assemble import build_detector, build_proposer
from monitor.runtime.embedded.pipeline import Pipeline
from monitor.runtime.http.components import Components
from monitor.runtime.http.server import address_of, listen, serve_http
from monitor.runtime.timekeeping import watch_clock
from monitor.settings import Settings


@dataclass(frozen=True)
class Embedded:
    """The assembled service, before it runs."""

    service: Service
    pipeline: Pipeline
    address: str


def build_service(
    settings: Settings, database: Database, proposer: Proposer | None = None, *, or_any_port: bool = False
) -> Embedded:
    """Revisions are taken at once; without a `proposer`, their jobs wait while the model loads."""
    socket = listen(settings, settings.port, or_any=or_any_port)
    service, detector = Service(), build_detector(settings)
    watch_clock(service, database, settings)
    reports = Reports(database)
    desk = newsroom.add_desk(service, database, settings, reports, {})
    pipeline = Pipeline(database, detector, desk.board, trusted=TRUSTED.now)

    async def tell(report: Report) -> None:
        await asyncio.to_thread(notifier.record_report, report)

    desk_url = settings.desk_url or address_of(socket)
    notifier = newsroom.add_notifier(service, database, settings, reports, desk_url, tell)
    desk.on_event = pipeline.submit_from_desk
    desk.on_report = notifier.record_report
    pipeline.on_job = notifier.record_unwritten
    pipeline.listeners.append(notifier.record)
    newsroom.add_poller(service, database, settings, pipeline, tell)
    components = Components(
        inbox=pipeline,
        desk=desk,
        detector=detector,
        proposer=proposer,
        store=pipeline.store,
        priority=pipeline.priority,
    )

    async def generate() -> None:
        components.proposer = components.proposer or await asyncio.to_thread(build_proposer, settings)
        await pipeline.generate(components.proposer)

    service.add(generate)
    newsroom.add_llm_report(service, database.identity, lambda: components.proposer, tell)
    service.add(pipeline.keep_time)
    for is_import in (False, True):
        service.add(partial(pipeline.decide_stored, is_import))
    service.add(newsroom.hourly(pipeline.prune))
    service.readiness.append(lambda: None if components.proposer else "the model is loading")
    metrics.CONSUMER_LAG.labels("jobs").set_function(pipeline.waiting_jobs)
    metrics.CONSUMER_LAG.labels("arrivals").set_function(pipeline.arrivals.count)
    serve_http(service, settings, components, socket)
    return Embedded(service, pipeline, address_of(socket))
