"""The commands that build a corpus, score models and analyse them."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from monitor.cli import options as o
from monitor.cli.models import require

if TYPE_CHECKING:
    from training.evaluation.runs import Runs

app = typer.Typer()
evaluate = typer.Typer(help="Score the models, and reproduce the papers' tables.", no_args_is_help=True)
app.add_typer(evaluate, name="evaluate")

CORPUS, RUNS = Path("build/corpus"), Path("build/runs")

Corpus = Annotated[Path, Option("--data", help="A folder that `corpus` wrote.")]
RunsFolder = Annotated[Path, Option("--runs", help="Where each row's model and predictions are kept.")]
Test = Annotated[Path | None, Option("--test", help="One file to score on.  [default: every NAME-test in --data]")]
Budget = Annotated[float, Option(min=0.001, help="Processor minutes of training for a model that is missing.")]
Base = Annotated[str | None, Option(help="The BART checkpoint.  [default: facebook/bart-base]")]


@app.command()
def corpus(
    context: typer.Context,
    archives: Annotated[
        list[Path],
        typer.Argument(
            help="Revision files, NewsEdits or diffengine databases, HREN id lists, or the desk's feedback."
        ),
    ],
    output: Annotated[Path, Option(help="The folder for NAME-train, NAME-valid and NAME-test.")] = CORPUS,
    name: str = "corpus",
    stories: Annotated[
        Path | None, Option(help="Headlines with bodies, from which to make up more training pairs.")
    ] = None,
    made: Annotated[int, Option(min=1, help="With --stories: the pairs of each kind, hard negatives too.")] = 350,
    format: o.Format = None,
    classifier: o.Classifier = None,
    threshold: o.Threshold = None,
    config: o.Config = None,
) -> None:
    """Build training pairs from revision histories. Files named NAME-train, -valid or -test keep their split."""
    from monitor.assemble import build_detector
    from monitor.messages import DeadLetter
    from training.corpus.build import build_corpus
    from training.corpus.made import write_made_pairs
    from training.corpus.sources import read_histories

    settings, rejected = o.settings_from(context), False

    def report(letter: DeadLetter) -> None:
        nonlocal rejected
        rejected = True
        o.report_rejection(letter)

    histories = read_histories(archives, settings.read_options, report)
    typer.echo(build_corpus(histories, build_detector(settings), output, name).table())
    if stories:
        path = output / f"{name}-made-train.jsonl.gz"
        typer.echo(f"Wrote {write_made_pairs(stories, made, path):,} made-up pairs to {path}.")
    raise typer.Exit(rejected)


@evaluate.command()
def table(
    number: Annotated[
        Literal["3", "A.3", "A.5", "A.6"],
        typer.Argument(help="3: every model and input. A.3: the classifier. A.5: filtering. A.6: the pipeline."),
    ],
    data: Corpus = CORPUS,
    runs: RunsFolder = RUNS,
    test: Test = None,
    minutes: Budget = 8,
    base: Base = None,
    treebank: Annotated[bool, Option(help="Score Penn Treebank tokens in lower case, or words as written.")] = True,
) -> None:
    """Reproduce a table of "Updated Headline Generation", training the models that are missing."""
    from monitor.text.treebank import treebank_tokens
    from training.evaluation import paper_tables as tables

    found = _runs(data, runs, test, minutes, base, needs_torch=number != "A.3")
    build = {"3": tables.generation_table, "A.5": tables.filtering_table, "A.6": tables.pipeline_table}.get(number)
    typer.echo(build(found, treebank_tokens if treebank else str.split) if build else tables.classifier_table(found))


def _runs(data: Path, folder: Path, test: Path | None, minutes: float, base: str | None, *, needs_torch: bool) -> Runs:
    from training.evaluation.runs import Runs

    revision = None
    if needs_torch:
        require("train")
        from training.presets import PRESETS

        base, revision = (base, None) if base else (PRESETS["ours"][0].base, PRESETS["ours"][0].revision)
    return Runs(data, folder, test, base or "", revision, minutes, 256, partial(typer.echo, err=True))
