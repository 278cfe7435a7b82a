"""Turn a record's fields into a revision, or into a dead letter. No message here repeats the record's text."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from monitor.errors import InputError
from monitor.infra.logs import where
from monitor.intake.fields import CONTROL, ArticleId, Version, to_revision
from monitor.messages import DeadLetter, Revision

Fields = dict[str, Any]

_NAMES = {name.replace("_", ""): name for name in Revision.model_fields}
_TITLE_FIELD = re.compile(r"titles ?\. ?(\w[\w -]{0,29})")
_COPIED_CHARACTERS = 200_000
_ARTICLE_ID, _VERSION = TypeAdapter[str](ArticleId), TypeAdapter[int](Version)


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
        return to_revision(fields)
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"the record could not be read: {where(error)}"
        return DeadLetter(
            cause=CONTROL.sub(" ", cause),
            position=CONTROL.sub(" ", record.position),
            article_id=_if_valid(_ARTICLE_ID, fields.get("article_id")),
            version=_if_valid(_VERSION, fields.get("version")),
            record=_copy(record),
        )


def parse_revision(fields: Mapping[str, Any]) -> Revision:
    """Raises InputError."""
    return to_revision(_known(fields))


def _known(fields: Mapping[str, Any]) -> Fields:
    known: Fields = {}
    for key, value in fields.items():
        name = field_name(key)
        blank = value is None or (isinstance(value, str) and name != "body" and not value.strip())
        if name and not blank and known.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, with different values")
    return known


def _if_valid(kind: TypeAdapter[Any], value: object) -> Any:
    with suppress(InputError, ValidationError):
        return kind.validate_python(value)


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
    return CONTROL.sub(" ", text) if text and len(text) <= _COPIED_CHARACTERS else None
