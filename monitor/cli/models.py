"""The commands that train and export models."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from monitor.cli import options as o
from monitor.cli.training_setup import DATA, TorchDevice, checkpoint_name, given_flags, require_extra
from monitor.errors import ModelError

app = typer.Typer()
train = typer.Typer(help="Train a model on revision histories.", no_args_is_help=True)
app.add_typer(train, name="train")

Data = Annotated[Path, Option(help="A folder of NAME-train and NAME-valid histories; see docs/models.md.")]
Made = Annotated[int, Option(min=0, help="Made-up revisions of each kind, from headlines-train; 0 for none.")]
Minutes = Annotated[float | None, Option(min=0.001, help="Stop after this much processor time.")]
# Spelled out, since importing them would slow every command's start.
PaperInput = Literal["h1", "b2", "h1+b2", "h1+b2+b1", "h1+edits", "h1+changes"]
Representation = Literal["stale-words", "lead-changes", "lead-changes-2", PaperInput]
Selection = Literal["mended", "grounded", "filtered", "positive", "all"]
HubRevision = Annotated[str | None, Option(help="The base checkpoint's revision on the hub.")]


@app.command()
def export(
    checkpoint: Annotated[
        str | None, typer.Argument(help="A folder or a hub name.  [default: the shipped adapter]")
    ] = None,
    output: Annotated[Path, Option(help="The folder to create.")] = Path("build/model"),
    adapter: Annotated[Path | None, Option(help="A LoRA adapter to merge into the checkpoint.")] = None,
    reader: Annotated[bool, Option("--reader", help="With no checkpoint: the shipped reader, not the writer.")] = False,
    revision: HubRevision = None,
    precision: Annotated[
        Literal["int8", "float16", "float32"], Option(help="int8 is for a CPU, float16 for a GPU.")
    ] = "int8",
    shortlist: Annotated[bool, Option(help="Score only common tokens and the article's own.")] = True,
) -> None:
    """Turn a writer or a reader into ONNX graphs, and check them against transformers if that is installed."""
    from export.build import Target, export_model
    from export.checkpoint import Checkpoint, ExportError
    from monitor.detector.calibration import CALIBRATION, SCREEN, Calibration
    from monitor.generator.bart.generator import SHIPPED_ADAPTER, SHORTLIST
    from monitor.reader.engine import OnnxReader
    from monitor.runtime.assemble import SHIPPED_READER
    from training.evaluation.export_check import can_verify, verify, verify_reader

    def check(source: Checkpoint, folder: Path) -> None:
        if source.adapter and (source.adapter / CALIBRATION).exists():  # a checker needs none
            Calibration.load(source.adapter).save(folder)
        if source.adapter and (source.adapter / SCREEN).is_dir():
            screen = Checkpoint.at(str(source.adapter / SCREEN))
            export_model(screen, folder / SCREEN, Target(precision, is_screen=True), partial(check, screen))
        if not can_verify(source):
            typer.echo("Not verified: that needs the train extra.")
            return
        gap = (
            verify_reader(source, folder, OnnxReader(folder, "cpu").run)
            if source.is_reader()
            else verify(source, folder)
        )
        typer.echo(f"Verified: within {gap:.1e} of transformers.")

    try:
        if checkpoint and adapter:
            source = Checkpoint(checkpoint, revision, adapter)
        else:
            source = Checkpoint.at(
                checkpoint or str(adapter or (SHIPPED_READER if reader else SHIPPED_ADAPTER)), revision
            )
        export_model(source, output, Target(precision, SHORTLIST if shortlist else None), partial(check, source))
    except ExportError as error:
        raise ModelError(str(error)) from error
    use = "--model"
    if source.is_reader():
        use = "--reader" if (output / CALIBRATION).exists() else "`checker`"
    typer.echo(f"Wrote {output}. Use it with {use}.")


@train.command()
def classifier(
    data: Data = DATA,
    output: Annotated[Path, Option(help="The file to write.")] = Path("build/classifier.npz"),
    features: Annotated[Literal["best", "paper", "tracking", "both"], Option(help="best tries each set.")] = "best",
    made: Made = 150,
    seed: int = 0,
) -> None:
    """Fit the first paper's classifier, which says whether a publisher would change the headline."""
    from training.models.classifier import train_classifier

    result = train_classifier(
        data, ("paper", "tracking", "both") if features == "best" else [features], made, seed, typer.echo
    )
    result.save(output)
    typer.echo(f"Wrote {output}, with the {result.features.name} features. Use it with --classifier.")


@train.command()
def bart(
    data: Data = DATA,
    output: Annotated[Path, Option(help="The run's folder. The same command resumes from it.")] = Path("build/bart"),
    preset: Annotated[
        Literal["ours", "mended", "paper"], Option(help="The defaults for the flags below; see docs/training.md.")
    ] = "ours",
    base: Annotated[str | None, Option(help="Any BART checkpoint: a folder or a hub name.")] = None,
    revision: HubRevision = None,
    representation: Annotated[Representation | None, Option("--input", help="What the model reads.")] = None,
    treebank: Annotated[bool | None, Option(help="Penn Treebank tokens in lower case.")] = None,
    max_tokens: Annotated[int | None, Option(min=8, max=1024)] = None,
    pairs: Annotated[Selection | None, Option(help="Which pairs to learn from.")] = None,
    rank: Annotated[int | None, Option(min=1, help="The LoRA adapter's rank.")] = None,
    full: Annotated[bool, Option("--full", help="Train every weight, with no adapter.")] = False,
    learning_rate: Annotated[float | None, Option(min=0, help="[default: 4e-4, or 5e-5 in full]")] = None,
    batch_size: Annotated[int | None, Option(min=1)] = None,
    epochs: Annotated[float | None, Option(min=0)] = None,
    max_steps: Annotated[int | None, Option(min=1)] = None,
    minutes: Minutes = None,
    made: Made = 350,
    checkpoint_every: Annotated[int, Option(min=1, metavar="STEPS")] = 100,
    device: TorchDevice = "auto",
    seed: int = 0,
    start_from: Annotated[Path | None, Option(exists=True, help="An adapter's folder, to train it further.")] = None,
    verifier: Annotated[bool, Option(hidden=True)] = False,
    verdicts: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """Fine-tune BART to update headlines."""
    require_extra("train")
    from training.models.writer.examples import load_examples
    from training.models.writer.mended import mended_examples
    from training.models.writer.presets import PRESETS
    from training.models.writer.train import train_bart

    if verifier or verdicts:
        typer.echo(
            "The reader now checks proposals, so no verifier is trained: see `train reader --verdicts`.", err=True
        )
    recipe, selection = PRESETS[preset]
    if base:
        recipe = replace(
            recipe,
            base=checkpoint_name(base),
            revision=recipe.revision if base == recipe.base else None,
        )
    if full or rank:
        recipe = replace(recipe, rank=0 if full else rank or 0, learning_rate=5e-5 if full else 4e-4)
    reads = replace(
        recipe.input, **given_flags(representation=representation, treebank=treebank, max_tokens=max_tokens)
    )
    flags = given_flags(revision=revision, learning_rate=learning_rate, batch_size=batch_size, epochs=epochs)
    recipe = replace(recipe, input=reads, max_steps=max_steps, minutes=minutes, seed=seed, **flags)
    recipe = replace(recipe, start_from=str(start_from) if start_from else None)
    if (pairs or selection) == "mended":
        examples, valid = mended_examples(data, reads, bool(made), seed)
    else:
        examples, valid = load_examples(data, reads, pairs or selection, made, seed)
    typer.echo(f"{len(examples):,} training and {len(valid):,} validation examples")
    loss = train_bart(recipe, examples, valid, output, device=device, checkpoint_every=checkpoint_every)
    typer.echo(f"Wrote {output / 'best'}, with a validation loss of {loss:.4f}. Use it with --model.")


@train.command()
def average(
    earlier: Annotated[Path, typer.Argument(help="An adapter's folder.")],
    later: Annotated[Path, typer.Argument(help="One that was trained further from it.")],
    output: Annotated[Path, Option(help="The folder to create.")] = Path("build/average"),
) -> None:
    """Average two adapters of one line of training."""
    from training.models.average import average_adapters

    average_adapters(earlier, later, output)
    typer.echo(f"Wrote {output}. Use it with --model, or with --reader after `train calibration`.")


@train.command()
def ranking(
    context: typer.Context,
    data: Data = DATA,
    output: Annotated[Path, Option(help="The file to write.")] = Path("build/ranking.json"),
    labels: Annotated[Path | None, Option(help="Which candidates could be published; see docs/training.md.")] = None,
    model: o.Model = None,
    reader: o.Reader = None,
) -> None:
    """Fit the model that chooses among a writer's candidates, on labelled pairs that the writer has not learned."""
    from monitor.runtime.assemble import build_detector, build_proposer
    from training.models.writer.ranking import read_labels, train_ranking

    known, settings = read_labels(labels) if labels else {}, o.settings_from(context, generator="auto")
    train_ranking(data, build_detector(settings), build_proposer(settings), known, typer.echo).save(output)
    typer.echo(f"Wrote {output}. Use it with the `ranking` setting.")


@train.command(hidden=True)
def forecast(data: Data = DATA, output: Path | None = None, seed: int = 0) -> None:
    typer.echo("Proposals are no longer ranked by a forecast, so none is trained: see `train ranking`.", err=True)


@train.command()
def pointer(
    data: Data = DATA,
    output: Annotated[Path, Option(help="The folder to write.")] = Path("build/pointer"),
    representation: Annotated[PaperInput, Option("--input", help="What the network reads.")] = "h1+changes",
    pairs: Annotated[Selection, Option(help="Which pairs to learn from.")] = "positive",
    glove: Annotated[Path | None, Option(help="Word vectors to start from, such as glove.6B.300d.txt.")] = None,
    max_tokens: Annotated[int, Option(min=8, help="Of each body.")] = 256,
    epochs: Annotated[int, Option(min=1)] = 100,
    minutes: Minutes = None,
    seed: int = 0,
) -> None:
    """Train the paper's pointer network."""
    require_extra("train")
    from monitor.generator.bart.representations import InputFormat
    from training.corpus.pairs import read_split
    from training.models.writer.examples import select
    from training.papers.pointer import PointerRecipe, train_pointer

    recipe = PointerRecipe(InputFormat(representation, True, max_tokens), epochs=epochs, minutes=minutes, seed=seed)
    training, valid = (select(read_split(data, split), pairs) for split in ("train", "valid"))
    loss = train_pointer(recipe, training, valid, output, glove, typer.echo)
    typer.echo(f"Wrote {output}, with a validation loss of {loss:.4f}. Use it with --generator pointer --model.")


@train.command()
def hmm(
    data: Data = DATA,
    output: Annotated[Path, Option(help="The file to write.")] = Path("build/hmm.npz"),
    trigrams: Annotated[bool, Option(help="Model headlines by trigrams, which is several times slower.")] = False,
    story_bigrams: Annotated[bool, Option(help="Model stories by bigrams.")] = False,
    in_order: Annotated[bool, Option(help="Learn only from headlines whose words come in story order.")] = False,
    variants: Annotated[
        Literal["none", "uniform", "learned"], Option(help="How a word's forms are weighed.")
    ] = "learned",
) -> None:
    """Train the HMM that writes a headline from a story's own words, and tune its penalties."""
    from training.corpus.pairs import split_files
    from training.papers.hmm import count_hmm, held_out_stories, training_stories, tune

    counted = count_hmm(training_stories(data), in_order=in_order, trigrams=trigrams, story_bigrams=story_bigrams)
    model = tune(replace(counted, variants=variants), held_out_stories(split_files(data, "valid")))
    model.save(output)
    typer.echo(f"Wrote {output}, with {model.penalties}. Use it with the `hmm` setting.")
