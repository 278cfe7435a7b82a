"""What the HTTP clients share."""

from __future__ import annotations

import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx

_LONGEST_WAIT = 86_400


def web_address(text: str) -> httpx.URL | None:
    """None unless it starts with http:// or https:// and names a host."""
    try:
        address = httpx.URL(text.strip())
    except httpx.InvalidURL:
        return None
    return address if address.scheme in ("http", "https") and address.host else None


def retry_after(headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "").strip()
    with suppress(ValueError, OverflowError):
        seconds = int(value) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - time.time()
        return max(0, min(seconds, _LONGEST_WAIT))
    return 0


def status_in_words(status: int) -> str:
    return f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()


def failure_in_words(error: BaseException) -> str:
    """Without the address, which may carry a key."""
    if isinstance(error, socket.gaierror):
        return "the host's name was not found"
    if "CERTIFICATE" in str(error):
        return "its TLS certificate is not trusted, or has expired"
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return "it did not answer in time"
    if isinstance(error, httpx.DecodingError):
        return "its answer was damaged"
    is_unreachable = isinstance(error, httpx.ConnectError | ConnectionRefusedError)
    return "no connection could be made" if is_unreachable else "the connection broke before it had answered"
