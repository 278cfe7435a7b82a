"""The commands that need no broker."""

from __future__ import annotations

import sys
from datetime import UTC, datetime
from typing import Annotated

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
    format: o.Format = None,
    threshold: o.Threshold = None,
    classifier: o.Classifier = None,
    generator: o.Generator = None,
    model: o.Model = None,
    device: o.Device = None,
    beams: o.Beams = None,
    config: o.Config = None,
) -> None:
    """Run files of revisions through the monitor and print its proposals. Exits 1 if any record was rejected."""
    from monitor.assemble import build_detector, build_proposer
    from monitor.cli.show import Printer
    from monitor.intake.read import read_files
    from monitor.intake.times import parse_time
    from monitor.replay import replay as run

    settings, fixed = o.settings_from(context), parse_time(now, "--now") if now else None
    printer, rejected = Printer.for_output(json), False
    records = read_files(files, settings.read_options, fixed)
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
