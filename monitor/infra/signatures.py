"""HMAC-SHA256 signatures, for the webhooks that we send and those that we take. The scheme is Ghost's."""

from __future__ import annotations

import hmac
import re
import time
from collections.abc import Mapping

HEADER = "X-Headline-Signature"
TOLERANCE_SECONDS = 300

_TIMED = re.compile(r"sha256=([0-9a-f]{64}), ?t=(\d{13})")


def sign(secret: str, body: bytes, now: float | None = None) -> str:
    stamp = str(int((now or time.time()) * 1000))
    return f"sha256={_mac(secret, body + stamp.encode())}, t={stamp}"


def is_signed(secret: str, body: bytes, headers: Mapping[str, str]) -> bool:
    """`headers` has lower-case names. GitHub's scheme, which CMS plugins copy, has no time in it."""
    for name in (HEADER.lower(), "x-ghost-signature"):
        if match := _TIMED.fullmatch(headers.get(name, "")):
            is_recent = abs(time.time() - int(match[2]) / 1000) <= TOLERANCE_SECONDS
            return is_recent and hmac.compare_digest(match[1], _mac(secret, body + match[2].encode()))
    return hmac.compare_digest(headers.get("x-hub-signature-256", "").encode(), f"sha256={_mac(secret, body)}".encode())


def _mac(secret: str, message: bytes) -> str:
    return hmac.digest(secret.encode(), message, "sha256").hex()
