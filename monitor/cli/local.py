"""The commands that need no broker."""

from __future__ import annotations

import logging
import sys
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Literal

import typer

from monitor.cli import options as o

app = typer.Typer()


@app.command()
def replay(
    context: typer.Context,
    files: o.Files,
    json: o.Json = False,
    every: Annotated[bool, typer.Option("--all", help="Print every decision, not only the proposals.")] = False,
    now: Annotated[str | None, typer.Option(metavar="TIME", help="Set the clock, which embargoes go by.")] = None,
    brand: o.Brand = None,
    format: o.Format = None,
    sensitivity: o.Sensitivity = None,
    threshold: o.Threshold = None,
    classifier: o.Classifier = None,
    detector: o.Detector = None,
    reader: o.Reader = None,
    generator: o.Generator = None,
    model: o.Model = None,
    device: o.Device = None,
    beams: o.Beams = None,
    config: o.Config = None,
) -> None:
    """Run files of revisions through the monitor and print its proposals. Exits 1 if any record was rejected."""
    from monitor.cli.show import Printer
    from monitor.intake.documents import ReadOptions
    from monitor.intake.read import read_files
    from monitor.intake.times import parse_time
    from monitor.runtime.assemble import build_detector, build_proposer
    from monitor.runtime.replay import replay as run

    settings, fixed = o.settings_from(context), parse_time(now, "--now") if now else None
    printer, rejected = Printer.for_output(json), False
    records = o.of_brand(read_files(files, ReadOptions.of(settings), fixed), brand, settings)
    for decision in run(
        records, build_detector(settings), build_proposer(settings), lambda: fixed or datetime.now(UTC)
    ):
        if decision.outcome == "rejected":
            rejected = True
            print(f"rejected: {decision.reason}", file=sys.stderr)
        if every:
            printer.decision(decision)
        elif decision.proposal:
            printer.proposal(decision.proposal)
    raise typer.Exit(rejected)


@app.command()
def audit(
    context: typer.Context,
    sources: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Files, feeds or sites' addresses; - is standard input.")
    ],
    json: o.Json = False,
    every: Annotated[bool, typer.Option("--all", help="Print every story's decision, in the order read.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most stories to take from one feed or site.")] = 100,
    past_days: Annotated[
        float | None,
        typer.Option(min=0, max=3650, help="Replay a WordPress site's revisions of so many days, to see past alerts."),
    ] = None,
    format: o.Format = None,
    strict_threshold: Annotated[float | None, typer.Option(help="The score from which a headline is wrong.")] = None,
    reader: o.Reader = None,
    generator: o.Generator = None,
    model: o.Model = None,
    device: o.Device = None,
    beams: o.Beams = None,
    config: o.Config = None,
) -> None:
    """Judge stories as they stand, and list the wrong headlines, worst first. Exits 1 if any record was rejected."""
    from collections import Counter

    from monitor.cli.show import Printer
    from monitor.runtime.assemble import build_detector, build_proposer
    from monitor.runtime.audit import audit as run
    from monitor.runtime.audit import read_sources
    from monitor.runtime.replay import replay

    def say(text: str) -> None:
        print(text, file=sys.stderr)

    settings, printer = o.settings_from(context, detector="reader", check_new_headlines=True), Printer.for_output(json)
    records, counts, wrong = list(read_sources(sources, settings, limit, say, past_days)), Counter[str](), []
    models = build_detector(settings), build_proposer(settings)
    for decision in replay(records, *models, lambda: datetime.now(UTC)) if past_days else run(records, *models):
        is_counted = decision.checked == "meaning" or decision.outcome in ("stale", "rejected")
        counts[decision.outcome if is_counted else "skipped"] += 1
        if decision.outcome == "rejected":
            say(f"rejected: {decision.reason}")
        if every:
            printer.decision(decision)
        elif decision.outcome == "stale" and decision.proposal:
            wrong.append(decision.proposal)
    for proposal in sorted({(p.article_id, p.advice): p for p in wrong}.values(), key=lambda p: -(p.score or 0)):
        printer.proposal(proposal)
    if past_days:
        say(f"Stale after {counts['stale']:,} of {counts.total():,} revisions.")
        raise typer.Exit(bool(counts["rejected"]))
    skipped = f" {counts['skipped']:,} more had no headline, no story in English or were not published."
    say(f"Wrong: {counts['stale']:,} of {counts['stale'] + counts['first_seen']:,}.{skipped * bool(counts['skipped'])}")
    raise typer.Exit(bool(counts["rejected"]))


@app.command()
def demo(
    context: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Print the proposals and exit, with no desk.")] = False,
    json: o.Json = False,
    pause: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="Between two revisions.")] = 1.5,
    port: o.Port = None,
    detector: o.Detector = None,
    reader: o.Reader = None,
    generator: o.Generator = None,
    model: o.Model = None,
    device: o.Device = None,
    config: o.Config = None,
) -> None:
    """Play a made-up news day through the real pipeline, onto the desk."""
    import asyncio

    from monitor.cli.demo.play import NOTICE, news_day, play
    from monitor.cli.show import Printer
    from monitor.runtime.assemble import build_detector, build_proposer
    from monitor.runtime.replay import replay as run

    settings, printer = o.settings_from(context), Printer(as_json=json)
    proposer = build_proposer(settings)
    print(NOTICE, end="\n\n", file=sys.stderr if json else sys.stdout, flush=True)
    if not once:
        asyncio.run(play(settings, proposer, pause, printer.proposal))
        return
    for decision in run(news_day(), build_detector(settings), proposer, lambda: datetime.now(UTC)):
        if decision.proposal:
            printer.proposal(decision.proposal)


@app.command()
def serve(
    context: typer.Context,
    feeds: o.Feeds = None,
    notify: o.Notify = None,
    host: o.Host = None,
    port: o.Port = None,
    data_dir: o.DataDir = None,
    format: o.Format = None,
    sensitivity: o.Sensitivity = None,
    threshold: o.Threshold = None,
    classifier: o.Classifier = None,
    detector: o.Detector = None,
    reader: o.Reader = None,
    generator: o.Generator = None,
    model: o.Model = None,
    device: o.Device = None,
    beams: o.Beams = None,
    confirm_date: o.ConfirmDate = None,
    config: o.Config = None,
) -> None:
    """Run the whole monitor in one process over SQLite: feeds, the API, alerts and the desk."""
    import asyncio

    from monitor.infra.database import DATABASE, Database
    from monitor.runtime.embedded.serve import build_service

    settings = o.settings_from(context, logging.INFO)
    with Database(settings.data_dir / DATABASE) as database:
        asyncio.run(build_service(settings, database).service.run())


@app.command()
def feedback(
    context: typer.Context,
    shape: Annotated[
        Literal["jsonl", "training", "labelled", "csv"],
        typer.Option("--as", help="training prints revision histories, and labelled pairs for `train reader`."),
    ] = "jsonl",
    broker: o.Broker = None,
    topic_prefix: o.TopicPrefix = None,
    data_dir: o.DataDir = None,
    config: o.Config = None,
) -> None:
    """Print the editors' verdicts, from Kafka if a broker is set. The service may be running."""
    from monitor.cli.desk_databases import desk_databases
    from monitor.newsroom.desk.export import export_desk

    for number, database in enumerate(desk_databases(o.settings_from(context))):
        has_header_already = shape == "csv" and number > 0
        lines = islice(export_desk(database, shape), int(has_header_already), None)
        sys.stdout.buffer.writelines(line.encode() for line in lines)
