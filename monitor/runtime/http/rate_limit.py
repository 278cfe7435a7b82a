"""Limit how many revisions are taken in a second."""

from __future__ import annotations

import math
import time

from fastapi import HTTPException


class RateLimiter:
    """A token bucket that holds the largest request, and may be overdrawn by one."""

    def __init__(self, per_second: float) -> None:
        self._rate, self._full = per_second, 50 * per_second
        self._left, self._at = self._full, time.monotonic()

    def check(self) -> None:
        now = time.monotonic()
        self._left, self._at = min(self._full, self._left + (now - self._at) * self._rate), now
        if self._left <= 0:
            wait = {"Retry-After": str(math.ceil((1 - self._left) / self._rate))}
            raise HTTPException(429, f"over the limit of {self._rate:g} revisions a second; send again later", wait)

    def spend(self, count: int) -> None:
        self._left -= count
