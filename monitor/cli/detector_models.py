"""The commands that train the detector's models on labelled pairs."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from monitor.cli import options as o
from monitor.cli.models import DATA, given, require

train = typer.Typer()

Data = Annotated[Path, Option(help="A folder with labelled/NAME-train and NAME-valid; see docs/training.md.")]


@train.command()
def gate(
    data: Data = DATA,
    output: Annotated[Path, Option(help="The file to write.")] = Path("build/gate.npz"),
    seed: int = 0,
) -> None:
    """Fit the word-level classifier that decides which changes the reader sees."""
    from training.models.gate import train_gate

    train_gate(data, seed, typer.echo).save(output)
    typer.echo(f"Wrote {output}. Use it with --classifier, after `train calibration` with the same flag.")


@train.command()
def reader(
    context: typer.Context,
    data: Data = DATA,
    output: Annotated[Path, Option(help="The run's folder. The same command resumes from it.")] = Path("build/reader"),
    start_from: Annotated[str | None, Option(metavar="FOLDER|shipped", help="An adapter to train further.")] = None,
    verdicts: Annotated[Path | None, Option(help="A writer's labelled candidates; see docs/training.md.")] = None,
    base: Annotated[str | None, Option(help="A DeBERTa-v3 entailment model: a folder or a hub name.")] = None,
    rank: Annotated[int | None, Option(min=1, help="The LoRA adapter's rank.")] = None,
    layers: Annotated[int | None, Option(min=1, help="How many of the top layers are adapted.")] = None,
    learning_rate: Annotated[float | None, Option(min=0)] = None,
    epochs: Annotated[int | None, Option(min=1)] = None,
    share: Annotated[float | None, Option(min=0.01, max=1, help="Of the examples that are not candidates.")] = None,
    seed: int = 0,
    classifier: o.Classifier = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
) -> None:
    """Fine-tune the reader, and calibrate it. With no validation pairs it keeps the calibration of --start-from."""
    require("train")
    from monitor.detector.calibration import CALIBRATION
    from monitor.runtime.assemble import SHIPPED_READER
    from training.corpus.labelled import labelled_files
    from training.corpus.pairs import read_split
    from training.models.devices import torch_device
    from training.models.reader.train import ReaderRecipe, train_reader
    from training.verdicts import read_verdicts

    earlier = SHIPPED_READER if start_from == "shipped" else start_from and Path(start_from)
    recipe = ReaderRecipe(seed=seed, start_from=str(earlier) if earlier else None)
    recipe = replace(recipe, **given(rank=rank, layers=layers, learning_rate=learning_rate, epochs=epochs, share=share))
    if base:
        recipe = replace(recipe, base=str(Path(base).resolve()) if Path(base).is_dir() else base, revision=None)
    valid = labelled_files(data, "valid", required=not earlier)
    candidates = read_verdicts(verdicts, read_split(data, "train")) if verdicts else []
    train_reader(recipe, data, candidates, output, torch_device(device).type, typer.echo)
    if earlier and not valid:
        shutil.copyfile(earlier / CALIBRATION, output / "adapter" / CALIBRATION)
    else:
        calibration(context, output / "adapter", data)
    typer.echo(f"Wrote {output / 'adapter'}. Use it with --reader.")


@train.command()
def calibration(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A reader's folder, into which the calibration is written.")],
    data: Data = DATA,
    classifier: o.Classifier = None,
) -> None:
    """Fit a reader's score and thresholds on the validation pairs."""
    from monitor.detector.classifier import GATE, Classifier
    from monitor.runtime.assemble import load_reader
    from training.corpus.labelled import labelled_files, read_labelled
    from training.models.reader.calibration import calibrate

    settings = o.settings_from(context, reader=folder, detector="reader")
    files, loaded = list(map(read_labelled, labelled_files(data, "valid"))), load_reader(settings)
    assert loaded is not None
    result = calibrate(loaded, Classifier.load(settings.classifier or GATE), files)
    result.save(folder)
    typer.echo(f"Thresholds: {result.thresholds}, and {result.strict_threshold} with no earlier version")
