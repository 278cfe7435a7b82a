"""HMAC-SHA256 signatures, for the webhooks that we send and those that we take. The scheme is Ghost's."""

from __future__ import annotations

import hmac
import re
import time
from collections.abc import Mapping

HEADER = "X-Headline-Signature"
TOLERANCE_SECONDS = 300

_TIMED = re.compile(r"sha256=([0-9a-f]{64}), ?t=(\d{13})")
_UNTIMED = re.compile(r"sha256=([0-9a-f]{64})()")


def sign(secret: str, body: bytes, now: float | None = None) -> str:
    stamp = str(int((now or time.time()) * 1000))
    return f"sha256={_mac(secret, body + stamp.encode())}, t={stamp}"


class Signature:
    """Checks a body as it arrives. GitHub's scheme, which CMS plugins copy, has no time in it."""

    def __init__(self, secret: str, headers: Mapping[str, str]) -> None:
        """`headers` has lower-case names."""
        self._mac = hmac.new(secret.encode(), digestmod="sha256")
        timed = (_TIMED.fullmatch(headers.get(name, "")) for name in (HEADER.lower(), "x-ghost-signature"))
        match = next(filter(None, timed), None) or _UNTIMED.fullmatch(headers.get("x-hub-signature-256", ""))
        self._offered, self._stamp = match.groups() if match else ("", "")
        is_recent = not self._stamp or abs(time.time() - int(self._stamp) / 1000) <= TOLERANCE_SECONDS
        self.is_plausible = bool(match) and is_recent

    def update(self, chunk: bytes) -> None:
        self._mac.update(chunk)

    def is_valid(self) -> bool:
        mac = self._mac.copy()
        mac.update(self._stamp.encode())
        return self.is_plausible and hmac.compare_digest(self._offered, mac.hexdigest())


def _mac(secret: str, message: bytes) -> str:
    return hmac.digest(secret.encode(), message, "sha256").hex()
