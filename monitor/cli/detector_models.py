"""The commands that train the detector's models on labelled pairs."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from monitor.cli import options as o
from monitor.cli.training_setup import DATA, TorchDevice, checkpoint_name, given_flags, require_extra
from monitor.errors import InputError

if TYPE_CHECKING:
    from training.corpus.labelled import LabelledPair

train = typer.Typer()

Data = Annotated[Path, Option(help="A folder with labelled/NAME-train and NAME-valid; see docs/training.md.")]
CandidateLabels = Annotated[Path | None, Option(help="A writer's labelled candidates; see docs/training.md.")]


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
    verdicts: CandidateLabels = None,
    transfer_set: Annotated[Path | None, Option(help="Learn from this file of teachers' answers instead.")] = None,
    base: Annotated[str | None, Option(help="A DeBERTa-v3 entailment model: a folder or a hub name.")] = None,
    rank: Annotated[int | None, Option(min=1, help="The LoRA adapter's rank.")] = None,
    layers: Annotated[int | None, Option(min=1, help="How many of the top layers are adapted.")] = None,
    learning_rate: Annotated[float | None, Option(min=0)] = None,
    batch_size: Annotated[int | None, Option(min=1)] = None,
    epochs: Annotated[int | None, Option(min=1)] = None,
    share: Annotated[float, Option(min=0.01, max=1, help="Of the examples that are not candidates.")] = 1,
    written_share: Annotated[float, Option(min=0, max=1, help="Of the pairs in written/, for each epoch.")] = 1,
    repeats: Annotated[int, Option(min=1, help="How often an epoch has each real pair.")] = 1,
    seed: int = 0,
    classifier: o.Classifier = None,
    device: TorchDevice = "auto",
) -> None:
    """Fine-tune the reader, and calibrate it. With no validation pairs it keeps the calibration of --start-from."""
    require_extra("train")
    from export.checkpoint import ADAPTER_CONFIG, Checkpoint
    from monitor.detector.calibration import CALIBRATION
    from monitor.runtime.assemble import SHIPPED_READER
    from training.corpus.labelled import labelled_files
    from training.models.devices import torch_device
    from training.models.reader.distillation import TaughtEpochs
    from training.models.reader.epochs import LabelledEpochs
    from training.models.reader.train import ReaderRecipe, train_reader

    if transfer_set and (verdicts or share < 1):
        raise InputError("a --transfer-set is learned whole and alone; give --verdicts to `train transfer-set`")
    earlier = SHIPPED_READER if start_from == "shipped" else start_from and Path(start_from)
    recipe = ReaderRecipe(seed=seed, start_from=str(earlier) if earlier else None)
    flags = given_flags(rank=rank, layers=layers, learning_rate=learning_rate, batch_size=batch_size, epochs=epochs)
    recipe = replace(recipe, **flags)
    if base:
        recipe = replace(recipe, base=checkpoint_name(base), revision=None)
    elif earlier and (earlier / ADAPTER_CONFIG).is_file():
        own = Checkpoint.at(str(earlier))
        recipe = replace(recipe, base=own.base, revision=own.revision)
    valid = labelled_files(data, "valid", required=not (earlier and (earlier / CALIBRATION).exists()))
    examples = (
        TaughtEpochs(transfer_set)
        if transfer_set
        else LabelledEpochs(data, _verdicts(verdicts, data), share, written_share, repeats)
    )
    train_reader(recipe, examples, output, torch_device(device).type, typer.echo)
    if earlier and not valid:
        shutil.copyfile(earlier / CALIBRATION, output / "adapter" / CALIBRATION)
    else:
        calibration(context, output / "adapter", data)
    typer.echo(f"Wrote {output / 'adapter'}. Use it with --reader.")


@train.command()
def screen(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The reader's folder, which gets it.")],
    data: Data = DATA,
    output: Annotated[Path, Option(help="The run's folder. The same command resumes from it.")] = Path("build/screen"),
    base: Annotated[str | None, Option(help="A small DeBERTa-v3 entailment model: a folder or a hub name.")] = None,
    epochs: Annotated[int, Option(min=1)] = 1,
    seed: int = 0,
    classifier: o.Classifier = None,
    device: TorchDevice = "auto",
) -> None:
    """Fine-tune the small model that spares a reader the headlines which plainly fit, and calibrate the two."""
    require_extra("train")
    from monitor.detector.calibration import SCREEN
    from training.corpus.labelled import labelled_files
    from training.models.devices import torch_device
    from training.models.reader.epochs import ScreenEpochs
    from training.models.reader.train import SCREEN_RECIPE, train_reader

    labelled_files(data, "valid")  # fails now, and not after the training, if there are none
    recipe = replace(SCREEN_RECIPE, epochs=epochs, seed=seed)
    if base:
        recipe = replace(recipe, base=checkpoint_name(base), revision=None)
    train_reader(recipe, ScreenEpochs(data), output, torch_device(device).type, typer.echo)
    shutil.rmtree(folder / SCREEN, ignore_errors=True)
    shutil.copytree(output / "adapter", folder / SCREEN)
    calibration(context, folder, data)
    typer.echo(f"Wrote {folder / SCREEN}. It is used whenever that reader is.")


@train.command()
def transfer_set(
    context: typer.Context,
    teachers: Annotated[list[Path], typer.Argument(exists=True, file_okay=False, help="Large readers' adapters.")],
    data: Data = DATA,
    output: Annotated[Path, Option(help="The file to write.")] = Path("build/transfer-set.npz"),
    verdicts: CandidateLabels = None,
    workers: Annotated[int, Option(min=1, help="Processes that write candidates, at 1 GB each.")] = os.cpu_count() or 1,
    seed: int = 0,
    device: TorchDevice = "auto",
) -> None:
    """Have large readers answer many more examples than are labelled, for `train reader --transfer-set`."""
    require_extra("train")
    from tokenizers import Tokenizer

    from export.checkpoint import Checkpoint, ExportError
    from export.deberta import first_adapted_layer
    from training.models.devices import torch_device
    from training.models.reader import distillation, transfer

    try:
        checkpoints, where = [Checkpoint.at(str(folder)) for folder in teachers], torch_device(device).type
        files = [c.folder() / "tokenizer.json" for c in checkpoints if first_adapted_layer(c) >= 0]
    except ExportError as error:
        raise InputError(str(error)) from error
    tokenizers = [Tokenizer.from_file(str(file)) for file in files]
    if len(set(map(distillation.vocabulary, tokenizers))) > 1:
        raise InputError("the teachers have different vocabularies; give adapters of one family of models")
    settings = o.settings_from(context)
    examples = list(transfer.transfer_set(data, _verdicts(verdicts, data), settings, tokenizers[0], workers, seed))
    distillation.save_taught(examples := distillation.taught(examples, checkpoints, where), tokenizers[0], output)
    typer.echo(f"Wrote {len(examples):,} examples to {output}. Use it with `train reader --transfer-set`.")


def _verdicts(path: Path | None, data: Path) -> list[LabelledPair]:
    from training.corpus.labelled import read_labelled_split, read_own_pairs, read_written
    from training.corpus.pairs import read_split, split_files
    from training.verdicts import read_verdicts

    if not path:
        return []
    histories = read_split(data, "train") if split_files(data, "train", required=False) else []
    labelled = *read_labelled_split(data, "train"), *read_written(data), *read_own_pairs(data)
    return read_verdicts(path, [*histories, *labelled])


@train.command()
def calibration(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="A reader's folder, into which the calibration is written.")],
    data: Data = DATA,
    classifier: o.Classifier = None,
) -> None:
    """Fit a reader's score and thresholds, and its screen's, on the validation pairs."""
    from monitor.detector.assess import Assessor
    from monitor.detector.classifier import GATE, Classifier
    from monitor.runtime.assemble import load_reader, load_screen
    from training.corpus.labelled import labelled_files, read_labelled
    from training.models.reader.calibration import calibrate, calibrate_screen

    settings = o.settings_from(context, reader=folder, detector="reader", screen=True)
    files, loaded = list(map(read_labelled, labelled_files(data, "valid"))), load_reader(settings)
    assert loaded is not None
    result = calibrate(loaded, gate := Classifier.load(settings.classifier or GATE), files)
    if screen := load_screen(settings):
        result = calibrate_screen(Assessor(gate, loaded, result), screen, [pair for file in files for pair in file])
    result.save(folder)
    urgent, strict = result.urgent_threshold, result.strict_threshold
    typer.echo(f"Thresholds: {result.thresholds}; {urgent} for `now`; {strict} with no earlier version")
