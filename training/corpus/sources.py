"""Read revision histories from each kind of archive, one article at a time."""

from __future__ import annotations

import itertools
import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from monitor.errors import InputError
from monitor.infra.database import Database
from monitor.intake.documents import ReadOptions
from monitor.intake.read import read_files
from monitor.intake.validate import Record, validate
from monitor.messages import DeadLetter, Feedback, Revision
from monitor.newsroom.desk.export import as_revisions, stored_feedback
from training.corpus.files import read_lines

Report = Callable[[DeadLetter], None]

_HREN_ID = re.compile(r"([\w-]+)_(\d+):(\d+)-(\d+)-(\d+)-(\d+):\d+")
_SPLIT = re.compile(r"[-_](train|valid|test)\b")


class History(NamedTuple):
    """One article's revisions."""

    revisions: list[Revision]
    split: str | None
    """Where the archive has already put it."""


def read_histories(paths: Sequence[Path], options: ReadOptions, report: Report) -> Iterator[History]:
    """An article's versions may be spread over the files, so they are sorted on disk and not in memory."""
    with closing(sqlite3.connect("")) as spool:
        spool.execute("CREATE TABLE versions (article TEXT, version INTEGER, time REAL, split TEXT, revision BLOB)")
        for path in paths:
            split = match[1] if (match := _SPLIT.search(path.name)) else None
            spool.executemany(
                "INSERT INTO versions VALUES (?, ?, ?, ?, ?)",
                (
                    (r.article_id, r.version, r.revised_at and r.revised_at.timestamp(), split, r.encode())
                    for r in _published(_records(path, options), report)
                ),
            )
        spool.execute("CREATE INDEX in_order ON versions (article, version, time)")
        rows = spool.execute("SELECT article, split, revision FROM versions ORDER BY article, version, time, rowid")
        for _, group in itertools.groupby(rows, key=lambda row: row[0]):
            found = list(group)
            yield History([Revision.model_validate_json(row[2]) for row in found], found[0][1])


def _published(records: Iterable[Record], report: Report) -> Iterator[Revision]:
    now = datetime.now(UTC)
    for revision in map(validate, records):
        if isinstance(revision, DeadLetter):
            report(revision)
        elif revision.status != "withdrawn" and not revision.is_held(now):
            yield revision


def _records(path: Path, options: ReadOptions) -> Iterator[Record]:
    try:
        with path.open("rb") as file:
            is_database = file.read(16) == b"SQLite format 3\x00"
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    opening = "" if is_database else "".join(line[:2000] for line in itertools.islice(read_lines(path), 5))
    if is_database:
        yield from _database(path)
    elif _HREN_ID.search(opening):
        yield from _hren(path)
    elif '"proposal_id"' in opening and '"old_body"' in opening:
        yield from _feedback_file(path)
    else:
        yield from read_files([str(path)], options)


def _open(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
    connection.row_factory, connection.text_factory = sqlite3.Row, lambda data: data.decode(errors="replace")
    return connection


def _database(path: Path) -> Iterator[Record]:
    try:
        with closing(_open(path)) as connection:
            tables = {row[0] for row in connection.execute("SELECT name FROM sqlite_master")}
            if "entryversion" in tables:
                for row in connection.execute("SELECT rowid AS row_number, * FROM entryversion"):
                    yield Record(f"{path}, row {row['row_number']}", _entry_version(dict(row), path.stem))
                return
    except (sqlite3.Error, KeyError) as error:
        raise InputError(f"{path} is not a readable NewsEdits or diffengine database ({error})") from error
    if "verdicts" not in tables:
        raise InputError(f"{path} has neither an entryversion table (NewsEdits, diffengine) nor the desk's verdicts")
    with Database(path, read_only=True) as database:
        yield from (
            Record(str(path), fields) for verdict in stored_feedback(database) for fields in as_revisions(verdict)
        )


def _entry_version(row: dict[str, object], archive: str) -> dict[str, object]:
    return {
        "article_id": f"{archive}:{row['entry_id']}",
        "version": row.get("version"),
        "revised_at": row["created"],
        "headline": row["title"],
        "body": row["summary"] or "",
        "source": row.get("source") or archive.removeprefix("newssniffer-"),
    }


def _hren(path: Path) -> Iterator[Record]:
    """Each id names four versions in a NewsEdits database, which must be in the list's folder."""
    try:
        ids = [item["id"] for item in json.loads("".join(read_lines(path)))]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} must be a JSON array of objects with an id") from None
    matches = sorted(filter(None, map(_HREN_ID.fullmatch, ids)), key=lambda match: match[1])
    yield from (Record(str(path), error=f"{name[:80]} is no HREN id") for name in ids if not _HREN_ID.fullmatch(name))
    for name, group in itertools.groupby(matches, key=lambda match: match[1]):
        archive, wanted = path.with_name(re.sub(r"-db$", ".db", name)), list(group)
        if not archive.exists():
            raise InputError(f"{path} needs {archive}; put the NewsEdits databases in the same folder")
        with closing(_open(archive)) as connection:
            # The archive has no index, so one pass finds the rows for every id.
            articles, rows = {int(match[2]) for match in wanted}, {}
            for row_id, article, version in connection.execute("SELECT rowid, entry_id, version FROM entryversion"):
                with suppress(TypeError, ValueError):
                    if int(article) in articles:
                        rows[int(article), int(float(version))] = row_id
            for match in wanted:
                found = [rows.get((int(match[2]), int(version))) for version in match.groups()[2:]]
                if None in found:
                    yield Record(f"{path}, {match[0]}", error=f"{archive.name} lacks one of its versions")
                    continue
                sql = "SELECT * FROM entryversion WHERE rowid = ?"
                old_title, new_title, old, new = (dict(connection.execute(sql, [n]).fetchone()) for n in found)
                for version, (title, body) in enumerate(((old_title, old), (new_title, new))):
                    pair = {"article_id": match[0], "version": version, "headline": title["title"]}
                    yield Record(f"{path}, {match[0]}", _entry_version(body, archive.stem) | pair)


def _feedback_file(path: Path) -> Iterator[Record]:
    for number, line in enumerate(read_lines(path), start=1):
        try:
            revisions = as_revisions(Feedback.model_validate_json(line)) if line.strip() else []
        except ValueError:
            yield Record(f"{path}, line {number}", error="not a verdict, as `headline-monitor feedback` prints them")
        else:
            yield from (Record(f"{path}, line {number}", fields) for fields in revisions)
