"""What the HTTP clients share."""

from __future__ import annotations

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

_LONGEST_WAIT = 86_400


def retry_after(headers: httpx.Headers) -> float:
    value = headers.get("retry-after", "").strip()
    with suppress(ValueError, OverflowError):
        seconds = int(value) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - time.time()
        return max(0, min(seconds, _LONGEST_WAIT))
    return 0
