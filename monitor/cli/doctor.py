"""Check each thing that the monitor depends on, and say how to mend it."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from importlib.metadata import distributions
from typing import NamedTuple

from monitor.errors import MonitorError
from monitor.infra.database import Database
from monitor.intake.documents import ReadOptions
from monitor.intake.feeds.apis import FeedAddress
from monitor.intake.feeds.fetch import Fetcher, FetchError
from monitor.intake.read import NO_RECORDS, read_bytes
from monitor.messages import Proposal
from monitor.newsroom.alerts.channels import alert_sender, configured_channels
from monitor.newsroom.alerts.outbox import Undelivered
from monitor.runtime.assemble import build_detector, build_proposer
from monitor.runtime.check import check_pair
from monitor.runtime.kafka.topics import ensure_topics
from monitor.settings import Settings

_OLD = {"headline": "Test: two swans rescued from made-up pond", "body": "Two swans were rescued from a made-up pond."}
_NEW = {"body": "Five swans were rescued from a made-up pond."}


class Result(NamedTuple):
    """One line of the report."""

    subject: str
    is_ok: bool
    text: str


async def examine(settings: Settings, *, send_test: bool) -> AsyncIterator[Result]:
    checks = {
        "models": _models(settings),
        "data": _data(settings),
        "feeds": _feeds(settings),
        "channels": _channels(settings, send_test),
        "broker": _broker(settings),
    }
    for subject, check in checks.items():
        try:
            async for result in check:
                yield result
        except MonitorError as error:
            yield Result(subject, False, str(error))


def wheel_clash(installed: set[str]) -> str | None:
    if not {"onnxruntime", "onnxruntime-gpu"} <= installed:
        return None
    return (
        "onnxruntime and onnxruntime-gpu overwrite each other; run "
        "`pip uninstall -y onnxruntime onnxruntime-gpu && pip install onnxruntime-gpu`, or `make install-gpu`"
    )


async def _models(settings: Settings) -> AsyncIterator[Result]:
    if clash := wheel_clash({(found.name or "").lower().replace("_", "-") for found in distributions()}):
        yield Result("device", False, clash)
    detector = build_detector(settings)
    judge = detector.judge
    yield Result("classifier", True, f"{judge.assessor.classifier.features.name} features, threshold {judge.threshold}")
    if reader := judge.assessor.reader:
        yield Result("reader", True, f"{reader.model.name} on {reader.model.device}")
    elif settings.detector == "auto" and not settings.classifier:
        yield Result("reader", False, "it cannot be loaded, so only words are compared; `--detector reader` says why")
    else:
        yield Result("reader", True, "none, as the settings ask: only words are compared")
    proposer = build_proposer(settings)
    decision = check_pair(_OLD, _NEW, detector, proposer)
    text = decision.proposal and decision.proposal.proposed_headline
    where = f"{proposer.model} on {proposer.device}" if proposer.model else settings.generator
    yield Result("generator", bool(text) or not proposer.model, f"{where} proposes {text!r} for a made-up story")


async def _data(settings: Settings) -> AsyncIterator[Result]:
    folder = next(path for path in (settings.data_dir, *settings.data_dir.absolute().parents) if path.exists())
    is_writable = folder.is_dir() and os.access(folder, os.W_OK)
    yield Result(
        "data", is_writable, f"{settings.data_dir}{'' if is_writable else ' cannot be written; set --data-dir'}"
    )
    names = {channel.name for channel in configured_channels(settings)}
    for path in sorted(settings.data_dir.glob("*.sqlite3")):
        with Database(path, read_only=True) as database:
            verdict = database.value("PRAGMA quick_check")
            yield Result(path.name, verdict == "ok", "intact" if verdict == "ok" else "damaged; restore a backup")
            for name, count in database.rows(
                "SELECT channel, count(*) FROM outbox WHERE attempts > 2 OR due_at < unixepoch() - 600 GROUP BY 1"
            ):
                mend = "check its address" if name in names or ":" in name else "add a channel with that name again"
                yield Result(f"channel {name}", False, f"{count} messages are waiting; {mend}")


async def _feeds(settings: Settings) -> AsyncIterator[Result]:
    for feed in map(FeedAddress, settings.feeds):
        try:
            response = await Fetcher(allow_private=settings.allow_private_addresses).get(feed.url, trusted=True)
        except FetchError as error:
            yield Result(f"feed {feed.name}", False, f"{error}; check the address")
            continue
        records = read_bytes(response.body, "the feed", ReadOptions.of(settings))
        count = sum(bool(record.fields and record.fields.get("article_id")) for record in records)
        is_ok = bool(count) or records[0].error == NO_RECORDS
        yield Result(f"feed {feed.name}", is_ok, f"{count} stories" if is_ok else f"not a feed: {records[0].error}")


async def _channels(settings: Settings, send_test: bool) -> AsyncIterator[Result]:
    texts = {"current_headline": _OLD["headline"], "reason": "This is a test from `headline-monitor doctor`."}
    test = Proposal(
        proposal_id="test",
        sequence=1,
        article_id="test",
        version=1,
        status="open",
        created_at=datetime.now(UTC),
        **texts,
    )
    for channel in configured_channels(settings):
        try:
            send = alert_sender(channel, settings.desk_url)
            if send_test:
                await send(test.encode())
        except Exception as error:
            cause = error if isinstance(error, Undelivered | MonitorError) else type(error).__name__
            yield Result(f"channel {channel.name}", False, f"{cause}; check its URL")
        else:
            text = "a test alert was delivered" if send_test else "the URL is well formed; try --send-test"
            yield Result(f"channel {channel.name}", True, text)


async def _broker(settings: Settings) -> AsyncIterator[Result]:
    if not settings.uses_kafka:
        yield Result("broker", True, "none is set, and `serve` needs none; give --broker to check one")
        return
    findings = await ensure_topics(settings, create=False)
    yield Result("broker", True, settings.broker)
    for finding in findings:
        yield Result(f"topic {finding.topic}", not finding.problem, finding.problem or finding.note)
