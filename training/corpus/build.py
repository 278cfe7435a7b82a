"""Write a corpus: pairs split by time, each marked by whether the classifier passes it, and table 2."""

from __future__ import annotations

import gzip
import itertools
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.text.diff import Change, edit_sequence
from monitor.text.normalise import as_html
from monitor.text.sentences import Sentence
from training.corpus.pairing import pairs_of
from training.corpus.pairs import Pair
from training.corpus.sources import History
from training.corpus.update_filter import UpdateFilter
from training.evaluation.tables import Table

SPLITS = ("train", "valid", "test")

_CUTS = (0.8, 0.9)
_KINDS = ("Filtered positives", "All positives", "Negatives")


@dataclass
class Statistics:
    """How many pairs each split has, and why others were dropped."""

    counts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    dropped: Counter[str] = field(default_factory=Counter)

    def add(self, split: str, pair: Pair, passed: bool) -> None:
        self.counts[_KINDS[1] if pair.updated else _KINDS[2]][split] += 1
        if not (passed and pair.updated):
            return
        self.counts[_KINDS[0]][split] += 1
        change = Change(pair.old_body, pair.new_body)
        sizes = {
            "H1": len(Sentence(pair.old_headline).tokens),
            "H2": len(Sentence(pair.new_headline).tokens),
            "B1": sum(len(sentence.tokens) for sentence in change.old),
            "B2": sum(len(sentence.tokens) for sentence in change.new),
            "B edits": len(edit_sequence(change.edits).split()),
            "B edits (change only)": len(edit_sequence(change.edits, changes_only=True).split()),
        }
        for name, size in sizes.items():
            self.counts[name][split] += size

    def table(self) -> Table:
        rows: list[list[Any]] = [[kind, *(self.counts[kind][split] for split in SPLITS)] for kind in _KINDS]
        for name, totals in self.counts.items():
            if name not in _KINDS:
                rows.append([f"Tokens in {name}", *(totals[s] / max(1, self.counts[_KINDS[0]][s]) for s in SPLITS)])
        notes = [f"{count:,} pairs were dropped because {reason}." for reason, count in self.dropped.most_common()]
        return Table(
            "The corpus (table 2)",
            ["", "Train", "Valid", "Test"],
            rows,
            ["Lengths are means over the filtered positives.", *notes],
        )


def build_corpus(histories: Iterable[History], update_filter: UpdateFilter, output: Path, name: str) -> Statistics:
    """Each pair is written as an article of two versions, so that whatever reads revisions reads a corpus."""
    statistics = Statistics()
    output.mkdir(parents=True, exist_ok=True)
    paths = {split: output / f"{name}-{split}.jsonl.gz" for split in SPLITS}
    with ExitStack() as stack:
        files = {s: stack.enter_context(gzip.open(_partial(p), "wt", 4, encoding="utf-8")) for s, p in paths.items()}
        for number, (split, article, pair) in enumerate(_split_pairs(histories, statistics.dropped)):
            passed = update_filter.passes(pair)
            statistics.add(split, pair, passed)
            files[split].writelines(pair_lines(f"{article}#{number}", pair, passed=passed))
    for path in paths.values():
        if statistics.counts:
            _partial(path).replace(path)
        _partial(path).unlink(missing_ok=True)
    if not statistics.counts:
        raise InputError("the archive has no two versions of an article with different bodies")
    return statistics


def pair_lines(article_id: str, pair: Pair, **extra: object) -> Iterator[str]:
    for version, texts in enumerate(((pair.old_headline, pair.old_body), (pair.new_headline, pair.new_body)), start=1):
        fields = {"article_id": article_id, "version": version, "source": pair.source, **extra}
        yield json.dumps(fields | {"headline": as_html(texts[0]), "body": as_html(texts[1])}, ensure_ascii=False) + "\n"


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.part".replace(".jsonl", ""))


def _split_pairs(histories: Iterable[History], dropped: Counter[str]) -> Iterator[tuple[str, str, Pair]]:
    """An article belongs where its first pair falls, and loses any pair that falls later."""
    with closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE pairs (article TEXT, time REAL, pair TEXT)")
        for revisions, split in histories:
            for pair, time in pairs_of(revisions, dropped):
                if split:
                    yield split, revisions[0].article_id, pair
                elif time is None:
                    dropped["they have no revised_at to split by; name the files NAME-train, -valid and -test"] += 1
                else:
                    row = (revisions[0].article_id, time.timestamp(), json.dumps(astuple(pair)))
                    spool.execute("INSERT INTO pairs VALUES (?, ?, ?)", row)
        spool.execute("CREATE INDEX by_time ON pairs (time)")
        (count,) = spool.execute("SELECT count(*) FROM pairs").fetchone()
        sql = "SELECT time FROM pairs ORDER BY time LIMIT 1 OFFSET ?"
        cuts = [spool.execute(sql, [int(share * count)]).fetchone()[0] for share in _CUTS if count]
        for article, group in itertools.groupby(
            spool.execute("SELECT * FROM pairs ORDER BY rowid"), lambda row: row[0]
        ):
            placed = [(sum(time >= cut for cut in cuts), stored) for _, time, stored in group]
            for place, stored in placed:
                if place == min(placed)[0]:
                    yield SPLITS[place], article, Pair(*json.loads(stored))
                else:
                    dropped["their article began in an earlier split"] += 1
