"""Open what the desk has stored, for a command that only reads it."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.errors import BrokerError
from monitor.infra.database import DATABASE, Database
from monitor.infra.logs import log
from monitor.settings import Settings


def desk_databases(settings: Settings) -> Iterator[Database]:
    """That of `serve` and that of a desk worker, which may be running. With a broker, the second comes from Kafka."""
    embedded, workers_copy = settings.data_dir / DATABASE, settings.worker_database_path("desk")
    local = [path for path in (embedded, workers_copy) if path.exists()]
    if not settings.uses_kafka:
        yield from _opened(local or [embedded])  # opening a missing one raises the error that says what to do
        return
    with TemporaryDirectory() as folder:
        rebuilt = Path(folder) / DATABASE
        try:
            asyncio.run(_rebuild(settings, rebuilt, may_use_feedback=workers_copy not in local))
        except BrokerError as error:
            if not local:
                raise
            log.warning("reading only this machine's copy, which may be out of date", cause=str(error))
            paths = local
        else:
            paths = [embedded, rebuilt] if embedded in local else [rebuilt]
        yield from _opened(paths)


def _opened(paths: list[Path]) -> Iterator[Database]:
    for path in paths:
        with Database(path, read_only=True) as database:
            yield database


async def _rebuild(settings: Settings, path: Path, *, may_use_feedback: bool) -> None:
    """From the desk's changelog. Without that, the feedback topic has the verdicts, but less than a worker's copy."""
    from monitor.runtime.kafka.backfill import Backfill
    from monitor.runtime.kafka.replica import open_replica
    from monitor.runtime.kafka.topics import Topics, ensure_topics

    topics = Topics.of(settings)
    findings = await ensure_topics(settings, create=False, only=[topics.desk, topics.feedback])
    unusable = {finding.topic: finding.problem for finding in findings if finding.loses_data}
    with Database(path) as database:
        if topics.desk not in unusable:
            async with open_replica(settings, topics.desk, database) as replica:
                await replica.catch_up()
            if replica.is_whole:
                return
        if may_use_feedback and topics.feedback not in unusable:
            await Backfill(settings).fill_verdicts(database)
            return
    raise BrokerError(f"the topic {topics.desk}: {unusable.get(topics.desk, 'no desk has written to it yet')}")
