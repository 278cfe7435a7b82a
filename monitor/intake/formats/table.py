"""CSV and TSV, as a spreadsheet saves them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from monitor.infra import limits
from monitor.intake.formats.common import PROBLEM
from monitor.intake.validate import Fields, field_name

csv.field_size_limit(limits.DOCUMENT_BYTES)


class Header(NamedTuple):
    """A table's header row, and the field of each column."""

    line: int
    delimiter: str
    columns: list[str | None]


def find_header(lines: Sequence[str], mapping: Mapping[str, str]) -> Header | None:
    """The first of these lines that names an id column and one more of ours. Title and blank rows may come before."""
    theirs = {_spaced(column): name for name, column in mapping.items()}
    for index, line in enumerate(lines):
        for delimiter in ",;\t|" if len(line) < 10_000 and not line.lstrip().startswith(("{", "[")) else "":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = [theirs.get(_spaced(cell)) or field_name(cell) for cell in cells]
            if "article_id" in columns and len(set(columns) - {None}) > 1:
                return Header(index, delimiter, columns)
    return None


def read_rows(lines: Iterator[str], header: Header) -> Iterator[tuple[int, Fields]]:
    """Each row below the header, with the number of the line that it starts on."""
    names = [name for name in header.columns if name]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        yield header.line + 1, {PROBLEM: f"the header has two {twice[0]} columns; remove one"}
        return
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        number = header.line + 2 + rows.line_num
        try:
            cells = next(rows, None)
        except csv.Error as error:
            yield number, {PROBLEM: f"the row's quote marks do not pair up ({error}); double each one inside a cell"}
            continue
        if cells is None:
            return
        fields: Fields = {
            name: cell for name, cell in zip(header.columns, cells, strict=False) if name and cell.strip()
        }
        if re.fullmatch(r"\d+\.0+", fields.get("article_id", "")):  # a number, as a data frame writes it
            fields["article_id"] = fields["article_id"].partition(".")[0]
        if any(cell.strip() for cell in cells[len(header.columns) :]):
            problem = f"the row has more cells than the header; quote each cell that has {header.delimiter!r} in it"
            yield number, {"article_id": fields.get("article_id"), PROBLEM: problem}
        elif any(map(str.strip, cells)) and field_name(fields.get("article_id")) != "article_id":
            yield number, fields


def _spaced(name: str) -> str:
    return " ".join(name.lower().split())
