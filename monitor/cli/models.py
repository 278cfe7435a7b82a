"""The commands that train and export models."""

from __future__ import annotations

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer
from typer import Option

from monitor.errors import ModelError

app = typer.Typer()
train = typer.Typer(help="Train a model on revision histories.", no_args_is_help=True)
app.add_typer(train, name="train")

BASE, BASE_REVISION = "facebook/bart-base", "aadd2ab0ae0c8268c7c9693540e9904811f36177"
DATA = Path("../shared/data")

Data = Annotated[Path, Option(help="A folder of NAME-train and NAME-valid histories; see docs/models.md.")]
Made = Annotated[int, Option(min=0, help="Made-up revisions of each kind, from headlines-train; 0 for none.")]
Revision = Annotated[str | None, Option(help="The base checkpoint's revision on the hub.")]


@app.command()
def export(
    checkpoint: Annotated[
        str | None, typer.Argument(help="A folder or a hub name.  [default: the shipped adapter]")
    ] = None,
    output: Annotated[Path, Option(help="The folder to create.")] = Path("build/model"),
    adapter: Annotated[Path | None, Option(help="A LoRA adapter to merge into the checkpoint.")] = None,
    revision: Revision = None,
) -> None:
    """Turn a BART checkpoint into ONNX graphs, and check them against transformers if that is installed."""
    from export.build import export_model
    from export.checkpoint import Checkpoint, ExportError
    from export.verify import can_verify, verify
    from monitor.generator.bart import SHIPPED_ADAPTER

    def check(source: Checkpoint, folder: Path) -> None:
        if can_verify(source):
            typer.echo(f"Verified: log-probabilities are within {verify(source, folder):.1e} of transformers'.")
        else:
            typer.echo("Not verified: that needs the train extra.")

    try:
        if checkpoint and adapter:
            source = Checkpoint(checkpoint, revision, adapter)
        else:
            source = Checkpoint.at(checkpoint or str(adapter or SHIPPED_ADAPTER), revision)
        export_model(source, output, partial(check, source))
    except ExportError as error:
        raise ModelError(str(error)) from error
    typer.echo(f"Wrote {output}. Use it with --model.")


@train.command()
def classifier(
    data: Data = DATA,
    output: Annotated[Path, Option(help="The file to write.")] = Path("build/classifier.npz"),
    features: Annotated[Literal["best", "paper", "tracking", "both"], Option(help="best tries each set.")] = "best",
    made: Made = 150,
    seed: int = 0,
) -> None:
    """Fit the classifier that says whether a headline is stale."""
    from monitor.detector.classifier import FeatureSet
    from training.classifier import train_classifier

    chosen = get_args(FeatureSet) if features == "best" else [features]
    result = train_classifier(data, chosen, made, seed, typer.echo)
    result.save(output)
    typer.echo(f"Wrote {output}, with the {result.features.name} features. Use it with --classifier.")


@train.command()
def bart(
    data: Data = DATA,
    output: Annotated[Path, Option(help="The run's folder. The same command resumes from it.")] = Path("build/bart"),
    base: Annotated[str, Option(help="Any BART checkpoint: a folder or a hub name.")] = BASE,
    revision: Revision = None,
    rank: Annotated[int, Option(min=1, help="The LoRA adapter's rank.")] = 16,
    full: Annotated[bool, Option("--full", help="Train every weight, with no adapter.")] = False,
    learning_rate: Annotated[float | None, Option(min=0, help="[default: 6e-4, or 3e-5 with --full]")] = None,
    batch_size: Annotated[int, Option(min=1)] = 16,
    epochs: Annotated[float, Option(min=0)] = 1.5,
    made: Made = 350,
    checkpoint_every: Annotated[int, Option(min=1, metavar="STEPS")] = 100,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    seed: int = 0,
) -> None:
    """Fine-tune BART to update headlines."""
    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        raise ModelError("training BART needs the train extra: run `make install-train`")
    from training.bart import Recipe, train_bart
    from training.examples import load_examples

    revision = revision or (BASE_REVISION if base == BASE else None)
    base = str(Path(base).resolve()) if Path(base).is_dir() else base
    rate = learning_rate or (3e-5 if full else 6e-4)
    recipe = Recipe(base, revision, 0 if full else rank, rate, batch_size, epochs, seed)
    examples, valid = load_examples(data, made, seed)
    typer.echo(f"{len(examples):,} training and {len(valid):,} validation examples")
    loss = train_bart(recipe, examples, valid, output, device=device, checkpoint_every=checkpoint_every)
    typer.echo(f"Wrote {output / 'best'}, with a validation loss of {loss:.4f}. Use it with --model.")
