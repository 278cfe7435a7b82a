"""Check each thing that the monitor depends on, and say how to mend it."""

from __future__ import annotations

import os
import re
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from importlib.metadata import distributions
from typing import NamedTuple

from monitor.errors import InputError, MonitorError
from monitor.generator.llm.client import LlmClient
from monitor.generator.llm.question import NoAnswer, Question
from monitor.infra.database import Database
from monitor.infra.onnx_sessions import cuda_problem, has_gpu_wheel
from monitor.intake.feeds.apis import FeedAddress
from monitor.intake.feeds.fetch import FetchError
from monitor.messages import Job, Proposal
from monitor.newsroom.alerts.channels import alert_sender, configured_channels
from monitor.newsroom.alerts.outbox import Undelivered
from monitor.newsroom.cms import NotPublished, site_of
from monitor.newsroom.reports import Reports
from monitor.newsroom.web.keys import Keys
from monitor.newsroom.web.provider import CALLBACK, Provider
from monitor.runtime.assemble import build_detector, build_proposer
from monitor.runtime.audit import read_once
from monitor.runtime.check import check_pair
from monitor.runtime.kafka.topics import ensure_topics
from monitor.settings import Settings

_OLD = {"headline": "Test: two swans rescued from made-up pond", "body": "Two swans were rescued from a made-up pond."}
_NEW = {"body": "Five swans were rescued from a made-up pond."}


class Result(NamedTuple):
    """One line of the report."""

    subject: str
    is_ok: bool | None
    """None for what could not be checked."""
    text: str


async def examine(settings: Settings, *, send_test: bool) -> AsyncIterator[Result]:
    checks = {
        "models": _models(settings),
        "llm": _llm(settings),
        "sign-in": _sign_in(settings),
        "data": _data(settings),
        "feeds": _feeds(settings),
        "cms": _sites(settings),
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
        "`make install-gpu`, or uninstall both and install onnxruntime-gpu alone"
    )


async def _models(settings: Settings) -> AsyncIterator[Result]:
    if clash := wheel_clash({(found.name or "").lower().replace("_", "-") for found in distributions()}):
        yield Result("device", False, clash)
    elif settings.device != "cpu" and has_gpu_wheel() and (problem := cuda_problem()):
        yield Result("device", False, problem)
    detector = build_detector(settings)
    judge = detector.judge
    yield Result("classifier", True, f"{judge.assessor.classifier.features.name} features, threshold {judge.threshold}")
    if reader := judge.assessor.reader:
        yield Result("reader", True, f"{reader.model.name} on {reader.model.device}")
    elif settings.detector == "auto" and not settings.classifier:
        yield Result("reader", False, "it cannot be loaded, so only words are compared; `--detector reader` says why")
    else:
        yield Result("reader", True, "none, as the settings ask: only words are compared")
    if screen := judge.assessor.screen:
        yield Result("screen", True, f"{screen.model.name} on {screen.model.device}")
    proposer = build_proposer(settings)
    decision = check_pair(_OLD, _NEW, detector.without_second_opinion(), proposer)
    text = decision.proposal and decision.proposal.proposed_headline
    where = f"{proposer.model} on {proposer.device}" if proposer.model else settings.generator
    yield Result("generator", bool(text) or not proposer.model, f"{where} proposes {text!r} for a made-up story")


async def _llm(settings: Settings) -> AsyncIterator[Result]:
    if not settings.llm:
        return
    client = LlmClient(settings.llm)
    (answer,) = client.ask([Question(Job(proposal=_test_proposal(), old_body=_OLD["body"], new_body=_NEW["body"]))])
    subject, cost = f"llm {settings.llm.model}", f"{client.health.tokens:,} tokens in {client.health.seconds} s"
    if isinstance(answer, NoAnswer):
        yield Result(subject, False, f"{answer}; check url, model, key and options in [llm]")
    else:
        yield Result(subject, answer.label == "wrong", f"it calls a made-up wrong headline {answer.label}; {cost}")


async def _sign_in(settings: Settings) -> AsyncIterator[Result]:
    if keys := Keys(settings.keys_path).all():
        yield Result("keys", True, f"{len(keys)} in {settings.keys_path}")
    if settings.oidc:
        await (provider := Provider(settings.oidc, settings.desk_url)).discover()
        untried = f"only signing in shows whether it knows the client and {provider.desk_url}{CALLBACK}"
        yield Result("sign-in", None, f"{settings.oidc.issuer} answers; {untried}")
        for name, brand in settings.all_brands.items():
            if not brand.editors and (name in settings.brands or not settings.brands):
                yield Result(f"brand {name}", None, "it names no editors, so only administrators can give verdicts")


async def _data(settings: Settings) -> AsyncIterator[Result]:
    folder = next(path for path in (settings.data_dir, *settings.data_dir.absolute().parents) if path.exists())
    is_writable = folder.is_dir() and os.access(folder, os.W_OK)
    yield Result(
        "data", is_writable, f"{settings.data_dir}{'' if is_writable else ' cannot be written; set --data-dir'}"
    )
    for path in sorted(settings.data_dir.glob("*.sqlite3")):
        with Database(path, read_only=True) as database:
            integrity = database.value("PRAGMA quick_check")
            yield Result(path.name, integrity == "ok", "intact" if integrity == "ok" else "damaged; restore a backup")
            for name, count, refusal in database.rows(
                """SELECT channel, count(*), max(set_aside) FROM outbox
                WHERE attempts > 2 OR set_aside NOTNULL OR due_at < unixepoch() - 600 GROUP BY 1"""
            ):
                state = f"were set aside ({refusal})" if refusal else "are waiting"
                yield Result(f"channel {name}", False, f"{count} messages {state}; mend its address, and restart")
            for source in (source for source in Reports(database).sources() if source.failing_since):
                yield Result(f"feed {source.name}", False, f"failing since {source.failing_since:%c}: {source.error}")


async def _feeds(settings: Settings) -> AsyncIterator[Result]:
    for url in (url for brand in settings.all_brands.values() for url in brand.feeds):
        subject = f"feed {FeedAddress(url).name}"
        try:
            records, health, failures = await read_once(url, settings, pages=3)
        except (FetchError, InputError) as error:
            yield Result(subject, False, f"{error}; check the address")
            continue
        pages = f"; of the pages that were tried, {len(failures)} failed: {failures[0]}" if failures else ""
        stories = "1 story" if health.stories == 1 else f"{health.stories} stories"
        text = f"{stories}, from the {health.kind} at {health.address}{pages}"
        # Stories beside a failed page are only partly checked, and a feed with neither is not checked at all.
        yield Result(subject, None if bool(records) == bool(failures) else bool(records), text)


async def _sites(settings: Settings) -> AsyncIterator[Result]:
    for cms in (cms for brand in settings.all_brands.values() for cms in brand.cms):
        try:
            await site_of(cms).check_login()
            is_safe, writing = await site_of(cms).check_writing() if cms.publish else (True, "")
        except NotPublished as error:
            yield Result(f"cms {cms.url}", False, str(error))
        else:
            yield Result(
                f"cms {cms.url}", is_safe, f"signed in; publishing is {f'on: {writing}' if cms.publish else 'off'}"
            )


def _test_proposal() -> Proposal:
    texts = {"current_headline": _OLD["headline"], "reason": "This is a test from `headline-monitor doctor`."}
    return Proposal(
        proposal_id="test",
        sequence=1,
        article_id="test",
        version=1,
        status="open",
        created_at=datetime.now(UTC),
        **texts,
    )


async def _channels(settings: Settings, send_test: bool) -> AsyncIterator[Result]:
    for channel in configured_channels(settings):
        try:
            send = alert_sender(channel, settings.desk_url)
            if send_test:
                await send(_test_proposal().encode())
        except Exception as error:
            cause = error if isinstance(error, Undelivered | MonitorError) else type(error).__name__
            yield Result(f"channel {channel.name}", False, f"{cause}; check its URL")
        else:
            text = "a test alert was delivered" if send_test else "the URL is well formed; try --send-test"
            if re.match(r"slack://(?!xox)(?:[^/]+/){3}(?:#|%23)", channel.url.get_secret_value()):
                text += "; a Slack app's webhook ignores the #channel, so use a bot's token or that channel's webhook"
            yield Result(f"channel {channel.name}", send_test or None, text)


async def _broker(settings: Settings) -> AsyncIterator[Result]:
    if not settings.uses_kafka:
        yield Result("broker", True, "none is set, and `serve` needs none; give --broker to check one")
        return
    findings = await ensure_topics(settings, create=False)
    yield Result("broker", True, settings.broker)
    for finding in findings:
        yield Result(f"topic {finding.topic}", not finding.problem, finding.problem or finding.note)
