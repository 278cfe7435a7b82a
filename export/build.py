"""Write an exported folder, whole or not at all."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock
from rich.console import Console
from rich.progress import Progress
from tokenizers import AddedToken, Tokenizer

from export.checkpoint import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Checkpoint, ExportError, read_json
from export.deberta import write_reader
from export.manifest import FORMAT, Export, Manifest, Precision

# BART's first two position embeddings are never used.
_POSITION_OFFSET = 2
_GRAPHS = 1
"""Raised when the graphs get faster in the same format, so that a cache builds them again."""


@dataclass(frozen=True)
class Target:
    """The form that a model is exported in."""

    precision: Precision = "float32"
    shortlist: int | None = None
    """How many common tokens to score beside the article's own. None scores the whole vocabulary."""
    is_screen: bool = False
    """A screen marks no words and its answer can be rough, which makes its graph quicker."""


def export_model(
    checkpoint: Checkpoint, output: Path, target: Target, check: Callable[[Path], object] | None = None
) -> None:
    """Export into `output`, which appears only once it is complete and `check` has passed."""
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise ExportError(f"{output} already exists; choose a new folder")
    source, is_reader = checkpoint.folder(), checkpoint.is_reader()
    unfinished = output.with_name(f".{output.name}.partial")
    try:
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        if is_reader:
            Console(stderr=True).print("Building the reader's ONNX model")
            write_reader(checkpoint, unfinished, target.precision, _name(checkpoint), target.is_screen)
        else:
            _write(checkpoint, source, unfinished, target)
        if check:
            check(unfinished)
        unfinished.replace(output)
    except OSError as error:
        raise ExportError(f"cannot write the model to {output}: {error}") from error
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def cached_export(checkpoint: Checkpoint, cache: Path, target: Target) -> Path:
    """The checkpoint's export in `cache`. Of several processes that ask at once, one builds and the others wait."""
    outputs = "screen" if target.is_screen else target.shortlist or "all"
    folder = cache / f"{_digest(checkpoint)}-{target.precision}-{outputs}-v{FORMAT}.{_GRAPHS}"
    if not _is_whole(folder):
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not _is_whole(folder):
                    shutil.rmtree(folder, ignore_errors=True)
                    export_model(checkpoint, folder, target)
        except OSError as error:
            raise ExportError(f"cannot write to {cache} ({error}); set HEADLINE_MONITOR_CACHE_DIR") from error
    return folder


def _is_whole(folder: Path) -> bool:
    try:
        Export.read(folder)
    except ExportError:
        return False
    return True


def _name(checkpoint: Checkpoint) -> str:
    return f"{Path(checkpoint.base).name}-{_digest(checkpoint)}"


def _digest(checkpoint: Checkpoint) -> str:
    digest = hashlib.sha256(f"{checkpoint.base}@{checkpoint.revision}".encode())
    files = [checkpoint.adapter / ADAPTER_CONFIG, checkpoint.adapter / ADAPTER_WEIGHTS] if checkpoint.adapter else []
    for path in [*files, Path(checkpoint.base) / "model.safetensors"]:
        if path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]


def _write(checkpoint: Checkpoint, source: Path, folder: Path, target: Target) -> None:
    import onnx

    from export.graphs import decoder_graph, embedding_table, encoder_graph, is_tied, output_layer, select_graph
    from export.layers import save_graph

    config = read_json(source / "config.json")
    if config.get("model_type") != "bart":
        raise ExportError(
            f"{checkpoint.base} is a {config.get('model_type')} model; only BART and a reader can be exported"
        )
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task("Building the ONNX model", total=4)
        weights = checkpoint.weights()
        progress.advance(task)
        bias = output_layer(weights)[1]
        # An article's own tokens are scored from the embedding table, so a shortlist needs that to be the output layer.
        common = min(len(bias), (is_tied(weights) and target.shortlist) or len(bias))
        np.save(folder / "bias.npy", bias)
        onnx.save(select_graph(config, target.precision), folder / "select.onnx")
        for name, build in (("encoder", encoder_graph), ("decoder", partial(decoder_graph, common=common))):
            save_graph(build(weights, config, target.precision), folder / f"{name}.onnx")
            np.save(folder / f"{name}_positions.npy", weights[f"{name}.embed_positions.weight"][_POSITION_OFFSET:])
            progress.advance(task)
        added, tokenizer = checkpoint.added_tokens(), Tokenizer.from_file(str(source / "tokenizer.json"))
        table = embedding_table(weights)
        table = (
            np.vstack([np.resize(table, (tokenizer.get_vocab_size(), table.shape[1])), *added.values()])
            if added
            else table
        )
        tokenizer.add_special_tokens([AddedToken(tag, lstrip=True, normalized=False) for tag in added])
        np.save(folder / "embeddings.npy", table)
        tokenizer.save(str(folder / "tokenizer.json"))
        progress.advance(task)
    card = checkpoint.training_card()
    manifest = Manifest(
        name=_name(checkpoint),
        representation=card.get("representation"),
        **{key: card[key] for key in ("treebank", "max_tokens", "beams") if key in card},
        precision=target.precision,
        common_tokens=common,
        layers=config["decoder_layers"],
        heads=config["decoder_attention_heads"],
        width=config["d_model"],
        embedding_scale=config["d_model"] ** 0.5 if config.get("scale_embedding") else 1.0,
        start_tokens=(config["decoder_start_token_id"], config["bos_token_id"]),
        end_token=config["eos_token_id"],
        pad_token=config["pad_token_id"],
        files={path.name: path.stat().st_size for path in sorted(folder.iterdir())},
    )
    manifest.write(folder)
