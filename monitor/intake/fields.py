"""What each field of a revision may hold, and how it is normalised. No message here repeats the record's text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, ValidationInfo

from monitor.errors import InputError
from monitor.infra import limits
from monitor.intake.nesting import check_depth
from monitor.intake.times import parse_time
from monitor.messages import HEADLINE, Revision, Status
from monitor.text.normalise import normalise_body, normalise_headline, plain_punctuation

CONTROL = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")

_TOP_LINES = 5
_KINDS = {bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "an object"}
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d\d")


def _number_as_text(value: object) -> object:
    is_whole = type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53)
    return f"{value:.0f}" if type(value) is float and is_whole else str(value) if is_whole else value


def _article_id(text: str) -> str:
    if CONTROL.search(text := text.strip()):
        raise InputError("article_id has a control character in it")
    if _ROUNDED_BY_SPREADSHEET.fullmatch(text):
        raise InputError(f"article_id {text} has been rounded by a spreadsheet; format the column as text")
    return text


def _body(markup: str) -> str:
    check_depth(markup, "body")
    body = normalise_body(markup)
    if (size := len(body.encode())) > limits.BODY_BYTES:
        raise InputError(f"body is too long: {size:,} bytes of text, and the limit is {limits.BODY_BYTES:,}")
    return body


def _time(value: object, info: ValidationInfo) -> datetime:
    return parse_time(value.isoformat() if isinstance(value, datetime) else value, str(info.field_name))


def _text(limit: int) -> BeforeValidator:
    """pydantic refuses a lone surrogate, which a story cut in the middle of an emoji has."""

    def check(value: object, info: ValidationInfo) -> str:
        if not isinstance(value, str):
            raise InputError(f"{info.field_name} must be text, not {_KINDS.get(type(value), type(value).__name__)}")
        if len(value) > limit:
            raise InputError(f"{info.field_name} is too long: {len(value):,} characters, and the limit is {limit:,}")
        return value

    return BeforeValidator(check)


_Short = Annotated[Any, _text(limits.FIELD_CHARACTERS), BeforeValidator(_number_as_text)]
_Label = Annotated[_Short, AfterValidator(lambda text: CONTROL.sub(" ", text).strip() or None)]
_Title = Annotated[Any, _text(limits.HEADLINE_CHARACTERS), AfterValidator(normalise_headline)]
_Time = Annotated[datetime | None, BeforeValidator(_time)]
ArticleId = Annotated[_Short, AfterValidator(_article_id)]
Version = Annotated[int, Field(gt=-(2**63), lt=2**63), BeforeValidator(lambda value: _THOUSANDS.sub("", str(value)))]


class _Fields(BaseModel):
    article_id: ArticleId
    status: Annotated[Status, BeforeValidator(lambda value: str(value).strip().lower())] = "published"
    body: Annotated[Any, _text(limits.MARKUP_CHARACTERS), AfterValidator(_body)]
    headline: _Title = None
    titles: dict[str, _Title] | None = None
    version: Version | None = None
    revised_at: _Time = None
    embargoed_until: _Time = None
    source: _Label = None
    section: _Label = None
    url: _Label = None
    author: _Label = None
    edit_url: _Label = None


_PROBLEMS = {
    "article_id": "is missing",
    "status": "must be one of published, draft, embargoed, withdrawn",
    "body": "is missing; only a withdrawn article may have none",
    "version": "must be a whole number below 2^63",
}


def to_revision(fields: Mapping[str, Any]) -> Revision:
    """`fields` have our own names. Raises InputError."""
    no_body = {"body": ""} if str(fields.get("status")).strip().lower() == "withdrawn" else {}
    try:
        valid = _Fields.model_validate({**fields, **no_body, "titles": _titles(fields)})
    except ValidationError as error:
        name = str((problem := error.errors()[0])["loc"][0])
        raise InputError(f"{name} {_PROBLEMS.get(name, problem['msg'])}") from None
    titles = valid.titles and {name: text for name, text in valid.titles.items() if text}
    body = _without_headline(valid.body, valid.headline or "")
    return Revision(**dict(valid) | {"headline": valid.headline or None, "titles": titles, "body": body})


def _without_headline(body: str, headline: str) -> str:
    """Repeated at the top of the body, a headline would vouch for its own stale facts."""
    lines, repeated = body.split("\n", _TOP_LINES), plain_punctuation(headline).casefold()
    return "\n".join(line for line in lines if len(line) != len(repeated) or line.casefold() != repeated) or body


def _titles(fields: Mapping[str, Any]) -> dict[str, str] | None:
    """A `titles` that is not an object of a few texts is some CMS's own field, and is ignored as others are."""
    given = {name.removeprefix("titles."): value for name, value in fields.items() if name.startswith("titles.")}
    if isinstance(nested := fields.get("titles"), Mapping):
        given |= {str(name).strip().lower(): value for name, value in nested.items()}
    elif not given:
        return None
    texts = {name: value for name, value in given.items() if isinstance(value, str) and name != HEADLINE}
    has_names = all(0 < len(name) <= limits.TITLE_NAME and name.isprintable() for name in texts)
    return texts if has_names and len(texts) <= limits.TITLES else None
