"""The kinds of value that settings have, each taken as people type it."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal

from dateutil import parser
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from monitor.text.words import searchable

# A comma is also legal within an address, so it parts two only where another one follows.
_BETWEEN_URLS = re.compile(r"[,;]?\s+|[,;](?=[a-z][a-z\d+.-]*://|$)", re.I)


def matching(pattern: str, wanted: str) -> AfterValidator:
    """`wanted` says in words what the pattern does."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"it must be {wanted}")
        return text

    return AfterValidator(check)


def passes_filter(name: str | None, wanted: Collection[str]) -> bool:
    """Whether a list of names in the settings is empty or has this one, whatever its case, accents and spacing."""
    return not wanted or searchable(name).split() in (searchable(listed).split() for listed in wanted)


def _urls(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    return [url for item in items for url in (_BETWEEN_URLS.split(item) if isinstance(item, str) else [item]) if url]


def _time_of_day(value: Any) -> Any:
    if isinstance(value, time) or value is None:
        return value
    text = re.sub(r"^(\d\d?)[.h](\d\d)\b", r"\1:\2", str(value).strip())
    if re.fullmatch(r"\d\d?(?::\d\d.*|\s*[ap]\.?m\.?)", text, re.I):
        with suppress(ValueError):
            return parser.parse(text).timetz()
    raise ValueError("it must be a time of day, such as 7:30 or 18:00")


def _names(value: Any) -> Any:
    """A variable holds one name as it is, or several as JSON."""
    with suppress(ValueError):
        return json.loads(value) if isinstance(value, str) and value.startswith('["') else value
    return value


def _at_home(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("its ~ names no home folder; write ~/ for your own, or the whole path") from None


one_or_more = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)
any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Chance = Annotated[float, Field(ge=0, le=1)]
Location = Annotated[Path, AfterValidator(_at_home)]
Names = Annotated[tuple[str, ...], NoDecode, one_or_more, BeforeValidator(_names)]
Urls = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_urls)]
SecretUrls = Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_urls)]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
Sensitivity = Annotated[Literal["quiet", "balanced", "eager"], any_case]
Address = Annotated[str, matching(r"https?://\S+", "an address that starts with http:// or https://")]
BaseAddress = Annotated[
    str, matching(r"https?://[^\s@?#]+", "an address that starts with http:// or https://, and has no login or query")
]
