"""The models behind the paper's tables. Each is trained and decoded once, and kept, so a table can be resumed."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from monitor.errors import InputError
from monitor.generator.bart.representations import InputFormat, Representation
from monitor.generator.base import Generator, StaleStory
from monitor.messages import digest
from monitor.settings import load_settings
from training.corpus.pairs import Pair, read_pairs, read_split, split_files
from training.models.batches import batched
from training.models.writer.examples import Selection, paper_examples, select

_VALID_PAIRS = 160


class Row(NamedTuple):
    """One system of the paper's table."""

    model: Literal["pointer", "bart"]
    representation: Representation
    pairs: Selection = "filtered"

    @property
    def name(self) -> str:
        return "-".join(self)


@dataclass(frozen=True)
class Runs:
    """Trains each of a table's models once, and keeps its predictions."""

    data: Path
    folder: Path
    test_file: Path | None
    base: str
    revision: str | None
    minutes: float
    max_tokens: int
    report: Callable[[str], None]
    beams: int = 20

    @cached_property
    def test(self) -> list[Pair]:
        files = [self.test_file] if self.test_file else split_files(self.data, "test")
        pairs = [pair for path in files for pair in read_pairs(path)]
        if not any(pair.updated and pair.passed for pair in pairs):
            raise InputError(f"{files[0]} has no filtered positive; make the data with `headline-monitor corpus`")
        return pairs

    def input_of(self, row: Row) -> InputFormat:
        return InputFormat(row.representation, treebank=row.model == "pointer", max_tokens=self.max_tokens)

    def model(self, row: Row) -> Path:
        folder, done = self.folder / row.name, self.folder / row.name / "budget.json"
        budget = {"minutes": self.minutes, "max_tokens": self.max_tokens, "base": self.base}
        if not done.exists():
            self.report(f"Training {row.name}")
            self._train(row, folder)
            done.write_text(json.dumps(budget))
        elif json.loads(done.read_text()) != budget:
            raise InputError(f"{folder} was trained with {done.read_text()}; choose another --runs")
        return folder / "best"

    def predictions(self, row: Row, pairs: Sequence[Pair]) -> list[str]:
        """The model's own first choice: no guard, and copying is allowed."""
        model, path = self.model(row), self.folder / row.name / f"predictions-{self.beams}.json"
        known: dict[str, str] = json.loads(path.read_text()) if path.exists() else {}
        keys = [digest(pair.old_headline, pair.old_body, pair.new_body) for pair in pairs]
        if missing := [(key, pair) for key, pair in zip(keys, pairs, strict=True) if key not in known]:
            self.report(f"Decoding {len(missing):,} pairs with {row.name}")
            with tempfile.TemporaryDirectory() as cache:
                generator = _generator(row, model, Path(cache), self.beams)
                for batch in batched(missing, 2):
                    written = generator.write([StaleStory(p.old_headline, p.old_body, p.new_body) for _, p in batch])
                    for (key, pair), candidates in zip(batch, written, strict=True):
                        known[key] = candidates[0].text if candidates else pair.old_headline
                    path.with_suffix(".part").write_text(json.dumps(known))
                    path.with_suffix(".part").replace(path)
        return [known[key] for key in keys]

    @cached_property
    def _splits(self) -> tuple[list[Pair], list[Pair]]:
        return read_split(self.data, "train"), read_split(self.data, "valid")

    def _train(self, row: Row, folder: Path) -> None:
        from training.models.writer.train import Recipe, train_bart
        from training.papers.pointer import PointerRecipe, train_pointer

        train, valid = (select(pairs, row.pairs) for pairs in self._splits)
        input_format = self.input_of(row)
        if row.model == "pointer":
            train_pointer(
                PointerRecipe(input_format, minutes=self.minutes), train, valid, folder / "best", None, self.report
            )
        else:
            recipe = Recipe(self.base, self.revision, input_format, epochs=5, minutes=self.minutes)
            valid = valid[:: 1 + len(valid) // _VALID_PAIRS]
            train_bart(recipe, paper_examples(train, input_format), paper_examples(valid, input_format), folder)


def _generator(row: Row, model: Path, cache: Path, beams: int) -> Generator:
    from export.build import Target, cached_export
    from export.checkpoint import Checkpoint
    from monitor.generator.bart.engine import OnnxBart
    from monitor.generator.bart.generator import BartGenerator
    from monitor.generator.baselines.pointer import Pointer

    if row.model == "pointer":
        return Pointer(model, beams)
    # With no shortlist, since a model that reads only the old headline has to guess its new words.
    exported = cached_export(Checkpoint.at(str(model)), cache, Target("int8"))
    return BartGenerator(OnnxBart(exported, "cpu", load_settings().threads), beams, by_mean=True)
