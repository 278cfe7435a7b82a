"""Write the editors' verdicts out: as they are, as histories or labelled pairs to train on, or for a spreadsheet."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from monitor.brands import ALL_BRANDS, BrandSet
from monitor.infra.database import Database
from monitor.messages import Feedback, Job
from monitor.text.normalise import as_html

Shape = Literal["jsonl", "training", "labelled", "csv"]

NOT_A_LABEL = ("The proposal is wrong", "Being fixed elsewhere")
"""Dismissals that do not say that the headline was right."""

_LAST_COLUMNS = ("kind", "title", "edit_url", "brand")
"""They stand at the end, so that a spreadsheet which counts columns goes on working."""
_LEFT_OUT = ("schema_version", "old_body", "new_body", "stale_words")
_COLUMNS = [*(name for name in Feedback.model_fields if name not in _LEFT_OUT + _LAST_COLUMNS), *_LAST_COLUMNS]


def stored_feedback(db: Database, brands: BrandSet = ALL_BRANDS) -> Iterator[Feedback]:
    """Less the verdicts that were reopened."""
    last, sql = 0, f"SELECT rowid, feedback FROM verdicts WHERE rowid > ? AND reopened_at IS NULL AND {brands.sql}"
    while rows := db.rows(f"{sql} ORDER BY rowid LIMIT 200", last):
        yield from (Feedback.model_validate_json(row[1]) for row in rows)
        last = rows[-1][0]


def export_desk(db: Database, shape: Shape, brands: BrandSet = ALL_BRANDS) -> Iterator[str]:
    """A headline that an editor flagged is a labelled pair too, even if it never got a verdict."""
    yield from export_feedback(stored_feedback(db, brands), shape)
    sql = f"SELECT job FROM misses WHERE ? AND {brands.sql} AND proposal_id NOT IN (SELECT proposal_id FROM verdicts)"
    for job in (Job.model_validate_json(row[0]) for row in db.rows(sql, shape == "labelled")):
        texts = {"headline": job.proposal.current_headline, "old_body": job.old_body, "new_body": job.new_body}
        row = {name: as_html(text) or None for name, text in texts.items()}
        yield json.dumps(row | {"label": "wrong", "source": job.proposal.source}, ensure_ascii=False) + "\n"


def export_feedback(verdicts: Iterable[Feedback], shape: Shape) -> Iterator[str]:
    if shape == "csv":
        yield "\ufeff" + spreadsheet_row(_COLUMNS)
    for feedback in verdicts:
        if shape == "csv":
            yield spreadsheet_row(feedback.model_dump(mode="json")[name] for name in _COLUMNS)
        elif shape == "jsonl":
            yield feedback.model_dump_json() + "\n"
        else:
            rows = as_revisions(feedback) if shape == "training" else as_labelled(feedback)
            yield from (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_labelled(feedback: Feedback) -> list[dict[str, Any]]:
    """A new headline confirms the alert, and a dismissal says that the old one fits."""
    if not _judges_a_headline(feedback):
        return []
    texts = {"headline": feedback.current_headline, "old_body": feedback.old_body, "new_body": feedback.new_body}
    texts["mended"] = feedback.headline or ""
    # The stale words were the reader's own guess, so only those that the editor took out are kept.
    stale = [words for words in feedback.stale_words if feedback.headline and words not in feedback.headline]
    label = (feedback.kind or "wrong") if feedback.headline else "fits"
    escaped = {name: as_html(text) or None for name, text in texts.items()}
    return [escaped | {"label": label, "stale_words": stale, "source": feedback.source}]


def as_revisions(feedback: Feedback) -> list[dict[str, Any]]:
    """The two versions that the editor compared, the second with the headline that the editor left."""
    if not (_judges_a_headline(feedback) and feedback.old_body):
        return []
    shared = {"article_id": f"{feedback.article_id}#{feedback.proposal_id}", "source": feedback.source}
    texts = (
        (feedback.current_headline, feedback.old_body),
        (feedback.headline or feedback.current_headline, feedback.new_body),
    )
    return [
        shared
        | {"version": version, "revised_at": feedback.decided_at.isoformat()}
        | {"headline": as_html(headline), "body": as_html(body)}
        for version, (headline, body) in enumerate(texts, start=1)
    ]


def _judges_a_headline(feedback: Feedback) -> bool:
    """Whether the verdict says that the current headline was right, or that it was wrong."""
    return bool(feedback.current_headline and (feedback.headline or feedback.reason not in NOT_A_LABEL))


def spreadsheet_row(cells: Iterable[object]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell
        for cell in cells
    )
    return line.getvalue()
