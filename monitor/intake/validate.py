"""Turn a record's fields into a revision, or into a dead letter. No message here repeats the record's text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar, cast, get_args

from monitor.errors import InputError
from monitor.intake import limits
from monitor.intake.times import parse_time
from monitor.logs import where
from monitor.messages import HEADLINE, DeadLetter, Revision, Status
from monitor.text.normalise import normalise_body, normalise_headline

T = TypeVar("T")
Fields = dict[str, Any]

_NAMES = {name.replace("_", ""): name for name in Revision.model_fields}
_TITLE_FIELD = re.compile(r"titles ?\. ?(\w[\w -]{0,29})")
_KINDS = {bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "an object", str: "text"}
_WHOLE_NUMBER = re.compile(r"[+-]?(?:\d{1,19}|\d{1,3}(?:,\d{3}){1,5})(?:\.0{1,2})?")
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d\d")
_CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_NESTING_TAG = re.compile(
    r"<(/?)(?!(?:p|li|br|hr|img|t[dhr]|d[td]|option|meta|link|input|source|wbr)\b)[a-z][^<>]*(?<!/)>", re.I
)
_COPIED_CHARACTERS = 200_000


@dataclass(frozen=True)
class Record:
    """One article as a reader found it, in the monitor's own field names, or the reason that it found none."""

    position: str
    fields: Fields | None = None
    error: str | None = None
    raw: str | None = None
    """The input, where that could not be read as fields."""


def field_name(name: object) -> str | None:
    """Ours for "Article ID", "articleId" and the like. "Titles.SEO" is one of the titles, as a table has them."""
    if title := _TITLE_FIELD.fullmatch(str(name).strip().lower()):
        return f"titles.{title[1]}"
    return _NAMES.get(re.sub(r"[\W_]", "", str(name)).lower())


def validate(record: Record) -> Revision | DeadLetter:
    fields: Fields = {}
    try:
        fields = _known(record.fields or {})
        if record.error:
            raise InputError(record.error)
        return _revision(fields)
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"the record could not be read: {where(error)}"
        return DeadLetter(
            cause=_CONTROL.sub(" ", cause),
            position=_CONTROL.sub(" ", record.position),
            article_id=_if_valid(_article_id, fields.get("article_id")),
            version=_if_valid(_version, fields.get("version")),
            record=_copy(record),
        )


def parse_revision(fields: Mapping[str, Any]) -> Revision:
    """Raises InputError."""
    return _revision(_known(fields))


def check_depth(markup: str, name: str) -> None:
    """An HTML parser's time grows with the square of the depth."""
    depth = 0
    for closing in _NESTING_TAG.findall(markup):
        depth = max(0, depth - 1) if closing else depth + 1
        if depth > limits.HTML_DEPTH:
            raise InputError(f"{name} has HTML nested deeper than the limit of {limits.HTML_DEPTH} elements")


def _known(fields: Mapping[str, Any]) -> Fields:
    known: Fields = {}
    for key, value in fields.items():
        name = field_name(key)
        blank = value is None or (isinstance(value, str) and name != "body" and not value.strip())
        if name and not blank and known.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, with different values")
    return known


def _revision(fields: Fields) -> Revision:
    article_id, status = _article_id(fields.get("article_id")), _status(fields.get("status", "published"))
    if "body" not in fields and status != "withdrawn":
        raise InputError("body is missing; only a withdrawn article may have none")
    headline = normalise_headline(_text(fields.get("headline", ""), "headline", limits.HEADLINE_CHARACTERS))
    return Revision(
        article_id=article_id,
        body="" if status == "withdrawn" else _body(fields["body"]),
        headline=headline or None,
        titles=_titles(fields),
        version=_version(fields.get("version")),
        revised_at=_time(fields, "revised_at"),
        status=status,
        embargoed_until=_time(fields, "embargoed_until"),
        source=_label(fields, "source"),
        section=_label(fields, "section"),
        url=_label(fields, "url"),
    )


def _text(value: object, name: str, limit: int) -> str:
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {_KINDS.get(type(value), type(value).__name__)}")
    if len(value) > limit:
        raise InputError(f"{name} is too long: {len(value):,} characters, and the limit is {limit:,}")
    return value


def _titles(fields: Fields) -> dict[str, str] | None:
    """A `titles` that is not an object of a few texts is some CMS's own field, and is ignored as others are."""
    nested = fields.get("titles")
    given = {name.removeprefix("titles."): value for name, value in fields.items() if name.startswith("titles.")}
    if not isinstance(nested, Mapping) and not given:
        return None
    given |= {
        str(name).strip().lower(): value for name, value in (nested.items() if isinstance(nested, Mapping) else ())
    }
    texts = {name: value for name, value in given.items() if isinstance(value, str) and name != HEADLINE}
    if len(texts) > limits.TITLES or not all(
        0 < len(name) <= limits.TITLE_NAME and name.isprintable() for name in texts
    ):
        return None
    titles = {
        n: normalise_headline(_text(text, f"titles.{n}", limits.HEADLINE_CHARACTERS)) for n, text in texts.items()
    }
    return {name: text for name, text in titles.items() if text}


def _article_id(value: object) -> str:
    if value is None:
        raise InputError("article_id is missing")
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    text = _text(str(value) if type(value) is int else value, "article_id", limits.FIELD_CHARACTERS).strip()
    if _CONTROL.search(text):
        raise InputError("article_id has a control character in it")
    if _ROUNDED_BY_SPREADSHEET.fullmatch(text):
        raise InputError(f"article_id {text} has been rounded by a spreadsheet; format the column as text")
    return text


def _version(value: object) -> int | None:
    if value is None:
        return None
    if type(value) in (str, int, float) and _WHOLE_NUMBER.fullmatch(text := str(value).strip()):
        number = int(text.replace(",", "").partition(".")[0])
        if abs(number) < 2**63:
            return number
    raise InputError("version must be a whole number below 2^63")


def _status(value: object) -> Status:
    status = _text(value, "status", 40).strip().lower()
    if status not in get_args(Status):
        raise InputError(f"status must be one of {', '.join(get_args(Status))}")
    return cast(Status, status)


def _body(value: object) -> str:
    markup = _text(value, "body", limits.MARKUP_CHARACTERS)
    check_depth(markup, "body")
    body = normalise_body(markup)
    if (size := len(body.encode())) > limits.BODY_BYTES:
        raise InputError(f"body is too long: {size:,} bytes of text, and the limit is {limits.BODY_BYTES:,}")
    return body


def _time(fields: Fields, name: str) -> datetime | None:
    value = fields.get(name)
    return None if value is None else parse_time(value.isoformat() if isinstance(value, datetime) else value, name)


def _label(fields: Fields, name: str) -> str | None:
    value = fields.get(name, "")
    return (
        _CONTROL.sub(" ", _text(str(value) if type(value) is int else value, name, limits.FIELD_CHARACTERS)).strip()
        or None
    )


def _if_valid(read: Callable[[object], T], value: object) -> T | None:
    with suppress(InputError):
        return read(value)
    return None


def _copy(record: Record) -> str | None:
    """A dead letter carries its record only if that cannot be unpublished text; its position still finds it."""
    if record.fields is None:
        # Cut short, a record may have lost the very field that embargoed it.
        text = record.raw if record.raw and not re.search(r"[{<\x00]", record.raw) else None
    elif any(value for key, value in record.fields.items() if field_name(key) == "embargoed_until"):
        text = None
    else:
        statuses = [str(value).strip().lower() for key, value in record.fields.items() if field_name(key) == "status"]
        text = json.dumps(record.fields, default=str) if set(statuses) <= {"published", "none", ""} else None
    return _CONTROL.sub(" ", text) if text and len(text) <= _COPIED_CHARACTERS else None
