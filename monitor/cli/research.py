"""The commands that build a corpus, score models and analyse them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from monitor.cli import options as o
from monitor.cli.training_setup import DATA, require_extra

if TYPE_CHECKING:
    from monitor.generator.propose import Proposer
    from monitor.messages import Decision
    from monitor.settings import Settings
    from training.corpus.labelled import LabelledPair
    from training.papers.runs import Runs

app = typer.Typer()
evaluate = typer.Typer(help="Score the models, and reproduce the papers' tables.", no_args_is_help=True)
app.add_typer(evaluate, name="evaluate")

CORPUS, RUNS = Path("build/corpus"), Path("build/runs")

Corpus = Annotated[Path, Option("--data", help="A folder that `corpus` wrote.")]
RunsFolder = Annotated[Path, Option("--runs", help="Where each row's model and predictions are kept.")]
Test = Annotated[Path | None, Option("--test", help="One file to score on.  [default: every NAME-test in --data]")]
Budget = Annotated[float, Option(min=0.001, help="Processor minutes of training for a model that is missing.")]
LabelledFile = Annotated[Path, typer.Argument(help="A file of labelled pairs, such as labelled/NAME-test.jsonl.gz.")]
WriteRequests = Annotated[Path | None, Option(help="Write the language model's requests here, for a batch API.")]
AnswersFile = Annotated[Path | None, Option(help="That batch's results, to score in the place of live calls.")]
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
    from monitor.intake.documents import ReadOptions
    from monitor.messages import DeadLetter
    from training.corpus.build import build_corpus
    from training.corpus.made import write_made_pairs
    from training.corpus.sources import read_histories
    from training.corpus.update_filter import UpdateFilter

    settings, rejected = o.settings_from(context), False

    def report(letter: DeadLetter) -> None:
        nonlocal rejected
        rejected = True
        o.report_rejection(letter)

    histories = read_histories(archives, ReadOptions.of(settings), report)
    typer.echo(build_corpus(histories, UpdateFilter.of(settings), output, name).table())
    if stories:
        path = output / f"{name}-made-train.jsonl.gz"
        typer.echo(f"Wrote {write_made_pairs(stories, made, path):,} made-up pairs to {path}.")
    raise typer.Exit(rejected)


@evaluate.command()
def alerts(
    context: typer.Context,
    labelled: LabelledFile,
    detector: o.Detector = None,
    reader: o.Reader = None,
    classifier: o.Classifier = None,
    device: o.Device = None,
    write_requests: WriteRequests = None,
    answers: AnswersFile = None,
    config: o.Config = None,
) -> None:
    """Score the alerts against labels, at each sensitivity and with confidence intervals."""
    from monitor.generator.propose import Proposer
    from training.corpus.labelled import read_labelled
    from training.evaluation.alerts import alerts_table

    pairs, settings = read_labelled(labelled), o.settings_from(context)
    if not (settings.llm or write_requests or answers):
        typer.echo(alerts_table(pairs, settings))
    elif result := _replayed(pairs, settings, Proposer([]), write_requests, answers):
        typer.echo(alerts_table(pairs, settings.model_copy(update={"llm": None}), *result))


@evaluate.command()
def proposals(
    context: typer.Context,
    labelled: LabelledFile,
    detector: o.Detector = None,
    reader: o.Reader = None,
    generator: o.Generator = None,
    model: o.Model = None,
    device: o.Device = None,
    write_requests: WriteRequests = None,
    answers: AnswersFile = None,
    config: o.Config = None,
) -> None:
    """Count the needed alerts, the interruptions and the mended headlines of the monitor as it is configured."""
    from monitor.generator.propose import Proposer
    from monitor.runtime.assemble import build_proposer
    from training.corpus.labelled import read_labelled
    from training.evaluation.proposals import proposals_table

    pairs, settings = read_labelled(labelled), o.settings_from(context)
    proposer = Proposer([]) if write_requests else build_proposer(settings)
    if result := _replayed(pairs, settings, proposer, write_requests, answers):
        typer.echo(proposals_table(pairs, *result))


def _replayed(
    pairs: list[LabelledPair],
    settings: Settings,
    proposer: Proposer,
    requests_file: Path | None,
    answers_file: Path | None,
) -> tuple[list[Decision], list[str]] | None:
    """The decisions and what they cost; or None where the requests were only written to a file."""
    from monitor.errors import InputError
    from monitor.generator.llm.client import LlmClient
    from monitor.runtime.assemble import build_detector
    from training.evaluation.batch import Answers, Requests
    from training.evaluation.proposals import cost, decisions_on

    if (requests_file or answers_file) and not settings.llm:
        raise InputError("requests and answers are a language model's; name it in the settings, under [llm]")
    if requests_file and answers_file:
        raise InputError("give --write-requests first, and --answers in a second run")
    requests, answers = Requests(), Answers(answers_file) if answers_file else None
    if settings.llm:
        llm = settings.llm.model_copy(update={"daily_tokens": None}) if answers else settings.llm
        proposer = replace(proposer, llm=LlmClient(llm, requests if requests_file else answers))
    decisions = decisions_on(pairs, build_detector(settings), proposer)
    if requests_file:
        requests.save(requests_file)
        typer.echo(f"Wrote {len(requests.bodies):,} requests to {requests_file}. Score their results with --answers.")
        return None
    missing = [f"{answers.missing:,} requests have no answer in {answers_file}."] if answers and answers.missing else []
    return decisions, cost(pairs, decisions, proposer) + missing


@evaluate.command()
def product(
    context: typer.Context,
    histories: Annotated[Path, typer.Argument(help="A file of revision histories, such as NAME-test.jsonl.gz.")],
    compare: Annotated[
        list[str] | None,
        Option(metavar="GENERATOR", help="May be repeated.  [default: copy, substitution, bart, auto]"),
    ] = None,
    detector: o.Detector = None,
    classifier: o.Classifier = None,
    model: o.Model = None,
    device: o.Device = None,
    beams: o.Beams = None,
    config: o.Config = None,
) -> None:
    """Score the monitor against what editors did, at each sensitivity and with confidence intervals."""
    from monitor.errors import InputError
    from training.corpus.pairs import read_pairs
    from training.evaluation.product import detection_table, writing_table

    generators = [
        o.settings_from(context, generator=name).generator
        for name in compare or ("copy", "substitution", "bart", "auto")
    ]
    pairs = read_pairs(histories)
    if not any(pair.updated for pair in pairs):
        raise InputError(f"{histories} has no two versions of an article between which the body and headline changed")
    typer.echo(detection_table(pairs, o.settings_from(context)))
    typer.echo(writing_table(pairs, o.settings_from(context), generators))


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
    beams: Annotated[int, Option(min=1, max=64)] = 20,
    treebank: Annotated[bool, Option(help="Score Penn Treebank tokens in lower case, or words as written.")] = True,
) -> None:
    """Reproduce a table of "Updated Headline Generation", training the models that are missing."""
    from monitor.generator.paper.treebank import treebank_tokens
    from training.papers import tables

    found = replace(_runs(data, runs, test, minutes, base, needs_torch=number != "A.3"), beams=beams)
    build = {"3": tables.generation_table, "A.5": tables.filtering_table, "A.6": tables.pipeline_table}.get(number)
    typer.echo(build(found, treebank_tokens if treebank else str.split) if build else tables.classifier_table(found))


@evaluate.command()
def hmm(data: Annotated[Path, Option(help="As for `train hmm`.")] = DATA, test: Test = None) -> None:
    """Reproduce the HMM paper's ablation."""
    from training.papers.hmm_table import hmm_table

    typer.echo(hmm_table(data, test, partial(typer.echo, err=True)))


@evaluate.command()
def sheet(
    output: Annotated[Path, typer.Argument(help="The CSV file to write. Give each rater a copy.")],
    scheme: Annotated[
        Literal["updates", "hmm"], Option(help="Five items on updates, or two on new headlines.")
    ] = "updates",
    examples: Annotated[int, Option(min=1)] = 200,
    data: Corpus = CORPUS,
    runs: RunsFolder = RUNS,
    test: Test = None,
    minutes: Budget = 8,
    base: Base = None,
    seed: int = 0,
) -> None:
    """Write a blind, shuffled sheet for people to rate, and beside it the key."""
    from training.papers.rated_systems import rated_systems
    from training.papers.ratings import write_sheet

    found = _runs(data, runs, test, minutes, base, needs_torch=scheme == "updates")
    key = write_sheet(*rated_systems(found, scheme, examples, seed), scheme, output, seed)
    typer.echo(f"Wrote {output}. Keep {key} from the raters.")


@evaluate.command()
def ratings(
    key: Annotated[Path, typer.Argument(help="The key that `evaluate sheet` wrote.")],
    sheets: Annotated[list[Path], typer.Argument(help="The filled sheets, one for each rater.")],
) -> None:
    """Read filled sheets into mean ratings, ANOVA, Tukey's HSD and agreement."""
    require_extra("research")
    from training.papers.ratings import rating_tables, read_ratings

    typer.echo("\n".join(map(str, rating_tables(*read_ratings(key, sheets)))))


@app.command()
def analyze(
    what: Annotated[
        Literal["jaccard", "attention", "weights", "samples"],
        typer.Argument(help="Figure 2; figures 3 and 4; appendix A.1; table A.7."),
    ],
    output: Annotated[Path, Option(help="The folder for the plots.")] = Path("build/analysis"),
    data: Corpus = CORPUS,
    runs: RunsFolder = RUNS,
    test: Test = None,
    minutes: Budget = 8,
    base: Base = None,
    classifier: Annotated[Path | None, Option(help="For weights.  [default: one with the paper's features]")] = None,
) -> None:
    """Reproduce an analysis of "Updated Headline Generation"."""
    require_extra("research")
    from monitor.detector.classifier import Classifier
    from training.papers import analysis
    from training.papers.tables import paper_classifier

    found = _runs(data, runs, test, minutes, base, needs_torch=what in ("jaccard", "attention"))
    if what == "weights":
        model = Classifier.load(classifier) if classifier else paper_classifier(found)
        typer.echo(analysis.classifier_weights(model, found.test, output))
    elif what == "samples":
        typer.echo(analysis.filter_samples(found.test, count=5, seed=0))
    else:
        typer.echo((analysis.jaccard_gain if what == "jaccard" else analysis.attention_by_span)(found, output))


def _runs(data: Path, folder: Path, test: Path | None, minutes: float, base: str | None, *, needs_torch: bool) -> Runs:
    from training.papers.runs import Runs

    revision = None
    if needs_torch:
        require_extra("train")
        from training.models.writer.presets import PRESETS

        base, revision = (base, None) if base else (PRESETS["ours"][0].base, PRESETS["ours"][0].revision)
    return Runs(data, folder, test, base or "", revision, minutes, 256, partial(typer.echo, err=True))
