"""Split a file, a request or a Kafka value into records. One bad record never costs the others."""

from __future__ import annotations

import gzip
import io
import itertools
import json
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.infra import limits
from monitor.infra.clock import TRUSTED
from monitor.infra.logs import where
from monitor.infra.php import starts_with_php_notice, without_php_notices
from monitor.intake.documents import (
    MARKUP_FORMATS,
    TABLE_FORMATS,
    ReadOptions,
    is_gzip,
    read_json_document,
    read_markup,
)
from monitor.intake.formats.common import PROBLEM, PUBLISHED_AT, TEASER
from monitor.intake.formats.schema_org import EXPIRES
from monitor.intake.formats.table import find_header, read_rows
from monitor.intake.times import parse_time
from monitor.intake.validate import Fields, Record, field_name
from monitor.text.encoding import decode, decode_lines
from monitor.text.links import is_url, story_key

NO_RECORDS = "it holds no records"
_TOO_LARGE = "too large: the limit is {:,} bytes for one line or document"
_TOO_MANY_VALUES = f"too many values: the limit is {limits.JSON_VALUES:,} in one JSON document; send JSON Lines"
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_HEADER_LINES = 30
_SCHEDULED = timedelta(hours=14), timedelta(days=366)
"""A time of publication that is nearer is in the wrong zone, and one that is further off is a slip."""
_BINARY = {b"PK\x03\x04": "a zip or Excel file", b"\xd0\xcf\x11\xe0": "an old Office file", b"%PDF": "a PDF"}
_TELEPRINTER = {
    "ANPA-1312": re.compile(rb"[\x00\x16\s]*\x01[A-Za-z]\d{4}[\x1f\t]"),
    "IPTC 7901": re.compile(rb"[\x00\x16\s]*(?:\x01|ZCZC)\s*[A-Za-z]*\d{3,4} +\w +\w"),
    "ANPA-1312 or IPTC 7901": re.compile(rb"[\x00\x16\s]*\x01\s*\w[^\x00\x02]*\x02"),
}
# Not strict, so that a tab or line end typed into a string is text.
_JSON = json.JSONDecoder(strict=False)
_NOT_JSON = object()
_GAP = re.compile(r"[\s,]*")


def read_files(names: Iterable[str], options: ReadOptions, now: datetime | None = None) -> Iterator[Record]:
    """`-` is standard input."""
    ids: dict[str, str] = {}
    for name in names:
        label = "standard input" if name == "-" else name
        try:
            with io.FileIO(sys.stdin.fileno(), closefd=False) if name == "-" else io.FileIO(Path(name)) as file:
                records = _read(io.BufferedReader(file), label, options, now, ids)
                yield next(records, Record(label, error=NO_RECORDS))
                yield from records
        except OSError as error:
            yield Record(name, error=f"cannot be read: {error.strerror or error}")


def read_bytes(data: bytes | None, name: str, options: ReadOptions) -> list[Record]:
    """One message's records. Unlike a file, which is streamed, it is limited as a whole."""
    try:
        if data and is_gzip(data):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(options.most_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        return [Record(name, error=f"the gzip data is damaged ({error})")]
    if not data or not data.strip():
        return [Record(name, error="the record is empty")]
    if len(data) > options.most_bytes:
        return [Record(name, error=_TOO_LARGE.format(options.most_bytes))]
    if is_gzip(data):
        return [Record(name, error="the record is gzipped twice")]
    try:
        found = _read(io.BufferedReader(io.BytesIO(without_php_notices(data))), name, options, None, {})
        records = list(itertools.islice(found, options.most_records + 1))
    except Exception as error:  # a parser's fault must not stop a service that would then meet the message again
        return [Record(name, error=f"the reader failed: {where(error)}")]
    if len(records) > options.most_records:
        return [Record(name, error=f"too many records: the limit is {options.most_records:,} in one message")]
    return records or [Record(name, error=NO_RECORDS)]


def _read(stream: Any, name: str, options: ReadOptions, now: datetime | None, ids: dict[str, str]) -> Iterator[Record]:
    """`ids` has the first id of each story that a feed names by its address, which may be spelled in several ways."""
    try:
        if is_gzip(stream.peek(2)):
            stream = io.BufferedReader(gzip.GzipFile(fileobj=stream))
        for place, fields in _articles(stream, options):
            if isinstance(fields, str):
                yield Record(f"{name}{place}", error=_why_not_json(fields), raw=fields)
            else:
                if TEASER in fields and is_url(address := fields["article_id"]):
                    fields["article_id"] = ids.setdefault(story_key(address), address)
                yield Record(f"{name}{place}", _timed(fields, options.timezone, now), fields.get(PROBLEM))
    except InputError as error:
        yield Record(name, error=str(error))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        yield Record(name, error=f"the gzip data is damaged or cut short ({error})")
    except UnicodeError:
        yield Record(name, error="the UTF-16 or UTF-32 text is damaged; save it again as UTF-8")


def _articles(stream: Any, options: ReadOptions) -> Iterator[tuple[str, Fields | str]]:
    """Each article's place and fields; a line that is not JSON comes as text."""
    head = stream.peek(4096)[:4096]
    if head[:4] in _BINARY:
        raise InputError(f"this is {_BINARY[head[:4]]}; save it as CSV or JSON Lines")
    if wire := next((name for name, header in _TELEPRINTER.items() if header.match(head)), None):
        raise InputError(f"this is {wire} wire copy, which is not read; ask the agency for NewsML-G2, NITF or ninjs")
    if starts_with_php_notice(head):
        stream = io.BufferedReader(io.BytesIO(without_php_notices(stream.read(options.most_bytes + 1))))
        head = stream.peek(4096)[:4096]
    may_be_markup = options.format == "auto" and not head.startswith(b"{")
    if options.format in MARKUP_FORMATS or (may_be_markup and decode(head).lstrip()[:1] == "<"):
        if len(data := stream.read(options.most_bytes + 1)) > options.most_bytes:
            raise InputError(_TOO_LARGE.format(options.most_bytes))
        yield from _numbered("", read_markup(data, options))
        return

    lines = _lines(stream)
    opening = []
    for line in itertools.islice(lines, _HEADER_LINES):
        opening.append(line)
        if line.lstrip().startswith(("{", "[")):
            break
    if options.format in ("auto", *TABLE_FORMATS) and (header := find_header(opening, options.mapping)):
        rows = read_rows(itertools.chain(opening[header.line + 1 :], lines), header)
        yield from ((f", line {number}", fields) for number, fields in rows)
        return
    is_json = bool(opening) and opening[-1].lstrip().startswith(("{", "["))
    is_table = not is_json and sum(bool(re.search(r"[,;\t]", line)) for line in opening) > 1
    if options.format in TABLE_FORMATS or (options.format == "auto" and is_table):
        raise InputError("no row names the columns article_id and body; rename them, or set a [mapping]")
    lines = itertools.chain(opening, lines)
    if is_json and options.format != "jsonl" and _parse(opening[-1]) is _NOT_JSON:
        yield from _pretty_or_broken(lines, options)
    else:
        yield from _json_lines(lines, options)


def _lines(stream: Any) -> Iterator[str]:
    """An overlong line is cut one past the limit, and the rest of it is skipped."""
    pieces = decode_lines(stream, limits.DOCUMENT_BYTES + 1)
    for line in pieces:
        rest = line
        while len(line) > limits.DOCUMENT_BYTES and rest and not rest.endswith("\n"):
            rest = next(pieces, "")
        yield line.lstrip("\ufeff")


def _json_lines(lines: Iterable[str], options: ReadOptions) -> Iterator[tuple[str, Fields | str]]:
    for number, line in enumerate(lines, start=1):
        if line.strip():
            document = _parse(line)
            place = f", line {number}"
            yield from (
                [(place, line)] if document is _NOT_JSON else _numbered(place, read_json_document(document, options))
            )


def _pretty_or_broken(lines: Iterator[str], options: ReadOptions) -> Iterator[tuple[str, Fields | str]]:
    """The first line is no whole value: these are indented documents, or JSON Lines with a bad first line."""
    held, size = [], 0
    while size <= limits.DOCUMENT_BYTES and (line := next(lines, None)) is not None:
        held.append(line)
        size += len(line)
    text, start, number = "".join(held), 0, 1
    is_bounded = size <= limits.DOCUMENT_BYTES and not _has_too_many_values(text)
    while is_bounded:
        gap = _GAP.match(text, start)
        begin = gap.end() if gap else start
        number += text.count("\n", start, begin)
        if begin == len(text):
            return
        try:
            document, end = _JSON.raw_decode(text, begin)
        except (ValueError, RecursionError):
            break
        yield from _numbered(f", line {number}", read_json_document(document, options))
        number, start = number + text.count("\n", begin, end), end
    rest = ["\n"] * (number - 1) + held[number - 1 :]
    if any(line.startswith("{") and _parse(line) is not _NOT_JSON for line in rest):
        yield from _json_lines(itertools.chain(rest, lines), options)
    else:
        yield f", line {number}", "".join(rest)


def parse_json(text: str) -> Any:
    """Raises InputError past the limit, and what `json` raises."""
    if _has_too_many_values(text):
        raise InputError(_TOO_MANY_VALUES)
    return _JSON.decode(text)


def _has_too_many_values(text: str) -> bool:
    def is_over(part: str) -> bool:
        return len(part) > limits.JSON_VALUES and sum(map(part.count, ",[{")) > limits.JSON_VALUES

    return is_over(text) and (text.count('"') > 8 * limits.JSON_VALUES or is_over(_STRING.sub("", text)))


def _parse(text: str) -> Any:
    try:
        return parse_json(text) if len(text) <= limits.DOCUMENT_BYTES else _NOT_JSON
    except (InputError, ValueError, RecursionError):
        return _NOT_JSON


def _why_not_json(text: str) -> str:
    if len(text) > limits.DOCUMENT_BYTES:
        return _TOO_LARGE.format(limits.DOCUMENT_BYTES)
    try:
        parse_json(text.rstrip())
    except InputError as error:
        return str(error)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if error.lineno > 1 else ""
        return f"not JSON: {error.msg.removesuffix(' at')} at {line}column {error.colno}"
    except RecursionError:
        return "the JSON is nested too deeply"
    except ValueError:
        return "the JSON has a number with too many digits"
    return "not JSON"


def _numbered(place: str, articles: Iterable[Fields]) -> Iterator[tuple[str, Fields]]:
    rest = iter(articles)
    first = list(itertools.islice(rest, 2))
    for number, fields in enumerate(itertools.chain(first, rest), start=1):
        yield (f"{place}, item {number}" if len(first) > 1 else place), fields


def _timed(fields: Fields, zone: tzinfo | None, now: datetime | None) -> Fields:
    """With its times in UTC, withdrawn if it has expired, and held if it is yet to be published."""

    def moment(name: str) -> datetime | None:
        with suppress(InputError):  # validation reports it
            return parse_time(fields[name], name, zone or UTC) if fields.get(name) else None
        return None

    for name in fields if zone else ():
        if field_name(name) in ("revised_at", "embargoed_until") and (known := moment(name)):
            fields[name] = known.isoformat()
    expires, published = moment(EXPIRES), moment(PUBLISHED_AT)
    machine_now, now = now or datetime.now(UTC), now or TRUSTED.now()
    if expires and expires <= now:
        return fields | {"status": "withdrawn"}
    # A story that is dated now by a doubted clock is no scheduled one.
    if published and _SCHEDULED[0] < published - now < _SCHEDULED[1] and abs(published - machine_now) > _SCHEDULED[0]:
        return fields | {"embargoed_until": published.isoformat(), "revised_at": None}
    return fields
