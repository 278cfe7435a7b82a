"""What an exported folder says about itself."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from export.checkpoint import ExportError, read_json

FORMAT = 2
"""In format 1 the writer's decoder has a cache for each beam, and a reader always marks tokens."""
MANIFEST = "manifest.json"

Precision = Literal["float32", "float16", "int8"]


class Export(BaseModel):
    """What every manifest has."""

    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    role: str = "writer"
    name: str
    """The base model and a digest of the trained weights. Proposals carry the writer's as `model`."""
    precision: Precision
    files: dict[str, int]
    """Each file's size, which shows a copy that was cut short."""

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=2) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = read_json(folder / MANIFEST)
        if fields.get("format") not in range(1, FORMAT + 1):
            raise ExportError(
                f"{folder} has format {fields.get('format')}, and this release reads up to {FORMAT}; upgrade"
            )
        role, wanted = fields.get("role", "writer"), cls.model_fields["role"].default
        if cls is not Export and role != wanted:
            raise ExportError(
                f"{folder} is a {role}, not a {wanted}; a reader goes in --reader, and a writer in --model"
            )
        try:
            manifest = cls.model_validate(fields)
        except ValidationError as error:
            raise ExportError(
                f"{folder / MANIFEST} is damaged ({error.errors()[0]['loc'][0]}); export again"
            ) from error
        for name, size in manifest.files.items():
            if not (folder / name).is_file() or (folder / name).stat().st_size != size:
                raise ExportError(f"{folder / name} is missing or incomplete; copy or export the model again")
        return manifest


class ReaderManifest(Export):
    role: str = "reader"
    heads: int
    positions: dict[str, int]
    """How the base model buckets relative positions."""
    coarse_positions: tuple[int, int] | None = None
    """How many relative positions on each side are exact, and how many of the further ones share an embedding."""


class Manifest(Export):
    """The writer's."""

    representation: str | None
    """The input that the model was trained on; null for a checkpoint that was not trained here."""
    treebank: bool = False
    max_tokens: int = 192
    beams: int | None = None
    """The width that its recipe asks for, where the settings name none."""
    common_tokens: int
    """The decoder scores this many of the commonest tokens, and each article's own."""
    layers: int
    heads: int
    width: int
    embedding_scale: float
    start_tokens: tuple[int, int]
    end_token: int
    pad_token: int
