"""Assemble a worker from its roles. Each role that consumes is a Faust app with a consumer group of its own."""

from __future__ import annotations

import asyncio
import gc
import os
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from importlib.util import find_spec
from socket import gethostname

from monitor.errors import BrokerError, SettingsError
from monitor.infra.database import Database, claim_folder
from monitor.infra.logs import log
from monitor.infra.service import Service
from monitor.intake.documents import ReadOptions
from monitor.messages import Decision, Erasure, Flag, Job, Proposal, Report, Verdict
from monitor.newsroom.alerts.outbox import Outbox
from monitor.newsroom.erasure import erase
from monitor.newsroom.reports import Reports
from monitor.runtime import newsroom
from monitor.runtime.assemble import build_detector, build_proposer
from monitor.runtime.http.components import Components
from monitor.runtime.http.server import listen, serve_http
from monitor.runtime.kafka.backfill import Backfill
from monitor.runtime.kafka.connection import KafkaPublisher, open_publisher
from monitor.runtime.kafka.detector import KafkaDetector
from monitor.runtime.kafka.envelopes import POSITION
from monitor.runtime.kafka.generator import JOBS_WINDOW, KafkaGenerator
from monitor.runtime.kafka.intake import Intake
from monitor.runtime.kafka.newsroom import KafkaInbox, follow_erasures, stored
from monitor.runtime.kafka.registry import Registry
from monitor.runtime.kafka.stage import Delivery, build_app
from monitor.runtime.kafka.standby import Standby
from monitor.runtime.kafka.stores import LocalStore, MemoryStore, RocksStore
from monitor.runtime.kafka.supervision import consume, watch_broker
from monitor.runtime.kafka.table import StateTable
from monitor.runtime.kafka.topics import ROLE_TOPICS, Topics, ensure_topics, open_admin
from monitor.runtime.kafka.trusted_time import TrustedTime
from monitor.runtime.timekeeping import compare_clock, watch_clock
from monitor.settings import Settings

PORTS = {"desk": 8470, "detector": 8471, "generator": 8472, "notifier": 8473, "ingest": 8474}

_FEEDBACK_CHANNEL = "kafka:feedback"
_STATUS_CHANNEL = "kafka:status"
_NEW_JOB_SECONDS = 3600
"""Older jobs are skipped, so that a notifier reading the topic for the first time does not alert on all of them."""
_NEW_OBJECTS = 50_000
"""Between a detector's garbage collections. Python's default has it search the cached sentences again and again."""


async def run_worker(role: str, settings: Settings) -> None:
    roles = set(PORTS) if role == "all" else {role}
    if role == "detector":
        gc.set_threshold(_NEW_OBJECTS)
    is_chosen = "port" in settings.model_fields_set
    port = settings.port if is_chosen or role == "all" else PORTS[role]
    socket = listen(settings, port, or_any=not is_chosen and not roles & {"desk", "ingest"})
    cluster = await _check_topics(settings, roles)
    async with AsyncExitStack() as stack:
        worker = _Worker(settings, await stack.enter_async_context(open_publisher(settings)), stack, cluster)
        if "detector" in roles:
            worker.add_detector()
        if "generator" in roles:
            worker.add_generator()
        if "notifier" in roles:
            worker.add_notifier()
        if "ingest" in roles:
            worker.add_ingest()
        if "desk" in roles:
            worker.add_desk()
        serve_http(worker.service, settings, worker.components, socket)
        await worker.service.run()


async def _check_topics(settings: Settings, roles: set[str]) -> str:
    """Returns the cluster's id."""
    needed = Topics.of(settings).named(topic for role in roles for topic in ROLE_TOPICS[role])
    for finding in await ensure_topics(settings, only=needed):
        if finding.loses_data:
            raise BrokerError(f"the topic {finding.topic}: {finding.problem}")
        if finding.problem:
            log.warning(finding.problem, topic=finding.topic)
    async with open_admin(settings) as admin:
        return str((await admin.describe_cluster())["cluster_id"])


class _Worker:
    def __init__(self, settings: Settings, publisher: KafkaPublisher, stack: AsyncExitStack, cluster: str) -> None:
        self.service = Service()
        self.components = Components(
            load_detector=partial(build_detector, settings), load_proposer=partial(build_proposer, settings)
        )
        self._settings, self._publisher, self._stack, self._cluster = settings, publisher, stack, cluster
        self._topics = Topics.of(settings)
        self._inbox = KafkaInbox(self._topics, publisher, settings.brands)
        watch_broker(self.service, publisher)

    def add_detector(self) -> None:
        app, topics = build_app(self._settings, "detector"), self._topics
        table = StateTable(app, topics.state, self._stores())
        trusted_time = TrustedTime(partial(compare_clock, settings=self._settings))
        detector = KafkaDetector(build_detector(self._settings), table, topics, self._publisher, trusted_time)
        options, registry = ReadOptions.of(self._settings), Registry(self._settings)
        intake = Intake(topics, options, self._publisher, registry, self._settings.brands)
        handlers = {topics.revisions: detector.after_clock_check(intake.handle), topics.events: detector.handle}
        consume(self.service, app, handlers)
        self.service.add(partial(detector.keep_time, app))

    def add_generator(self) -> None:
        """The model loads while the worker joins its group, and jobs wait for it."""
        generator: KafkaGenerator | None = None

        async def load() -> None:
            nonlocal generator
            self.components.proposer = await asyncio.to_thread(build_proposer, self._settings)
            generator = KafkaGenerator(self.components.proposer, self._topics, self._publisher)

        async def handle(waiting: Sequence[Delivery]) -> int:
            return await (generator.handle(waiting) if generator else asyncio.sleep(0.05, 0))

        self.service.add(load)
        if self._settings.llm:
            name = f"{gethostname()} {os.getpid()}"
            newsroom.add_llm_report(self.service, name, lambda: self.components.proposer, self._inbox.tell)
        self.service.readiness.append(lambda: None if generator else "the model is loading")
        consume(self.service, build_app(self._settings, "generator"), {self._topics.jobs: handle}, JOBS_WINDOW)

    def add_notifier(self) -> None:
        database, standby = self._database("notifier"), Standby(self._settings, "notifier", self.service, self._stack)
        self.service.add(partial(standby.run, database, partial(self._start_notifier, database)))

    def _start_notifier(self, database: Database) -> None:
        watch_clock(self.service, database, self._settings)
        settings, topics = self._settings, self._topics
        reports = Reports(database)
        notifier = newsroom.add_notifier(self.service, database, settings, reports, settings.desk_url, self._inbox.tell)

        def on_job(job: Job, _: Delivery) -> None:
            notifier.record_unwritten(job.proposal)

        handlers = {
            topics.proposals: stored(database, Proposal, lambda proposal, _: notifier.record(proposal)),
            topics.jobs: stored(database, Job, on_job, newer_than=_NEW_JOB_SECONDS),
            topics.status: stored(
                database, Report, lambda r, _: erase(database, r.erasure) if r.erasure else notifier.record_report(r)
            ),
        }
        consume(self.service, build_app(settings, "notifier"), handlers)

    def add_ingest(self) -> None:
        self.components.inbox = self._inbox
        if any(brand.feeds for brand in self._settings.all_brands.values()):
            database = self._database("ingest")
            watch_clock(self.service, database, self._settings)
            newsroom.add_poller(self.service, database, self._settings, self._inbox, self._inbox.tell)
            self.service.add(partial(follow_erasures, self._settings, database))

    def add_desk(self) -> None:
        database, standby = self._database("desk"), Standby(self._settings, "desk", self.service, self._stack)
        backfill, self.components.why_no_desk = Backfill(self._settings), standby.why_not_active
        self.service.add(partial(standby.run, database, partial(self._start_desk, database, backfill), backfill.fill))

    def _start_desk(self, database: Database, backfill: Backfill) -> None:
        watch_clock(self.service, database, self._settings)
        topics, inbox = self._topics, self._inbox
        reports, outbox, senders = Reports(database), Outbox(database), {_FEEDBACK_CHANNEL: inbox.send_feedback}
        desk = self.components.desk = newsroom.add_desk(self.service, database, self._settings, reports, senders)
        board = desk.board

        def queue_event(event: Verdict | Flag | Erasure) -> None:
            """A flag is queued in the same channel as verdicts, so that it cannot overtake the one that it reopens."""
            if not isinstance(event, Verdict):
                outbox.add(_FEEDBACK_CHANNEL, event.article_id, event.encode())

        desk.on_event, desk.on_report = queue_event, lambda report: outbox.add(_STATUS_CHANNEL, "", report.encode())
        self.service.add(
            partial(outbox.deliver, _STATUS_CHANNEL, lambda sent: inbox.tell(Report.model_validate_json(sent)))
        )
        handlers = {
            topics.proposals: stored(database, Proposal, lambda proposal, _: board.record(proposal)),
            topics.jobs: stored(database, Job, lambda job, _: board.keep_bodies(job)),
            topics.decisions: stored(
                database, Decision, lambda d, delivery: board.note(backfill.placed(d), delivery.headers.get(POSITION))
            ),
            topics.status: stored(
                database, Report, lambda r, _: board.erase(r.erasure) if r.erasure else reports.put(r)
            ),
        }
        # Each database has its own consumer group, so that a new one reads the topics from the start.
        consume(self.service, build_app(self._settings, f"desk-{database.identity}"), handlers)

    def _database(self, role: str) -> Database:
        return self._stack.enter_context(Database(self._settings.worker_database_path(role)))

    def _stores(self) -> Callable[[int], LocalStore]:
        if self._settings.state_store == "memory":
            return lambda _: MemoryStore()
        if not find_spec("rocksdict"):
            raise SettingsError(
                "state_store = rocksdb needs the rocksdb extra: pip install 'headline-monitor[rocksdb]'"
            )
        folder = self._settings.data_dir / "rocksdb" / self._cluster / self._topics.state
        self._stack.enter_context(claim_folder(folder / "detector"))
        return lambda number: RocksStore(folder / str(number))
