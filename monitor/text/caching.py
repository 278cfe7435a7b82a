"""Caches that cost less than the standard library's, since a story uses them thousands of times."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """With no lock, as in Python 3.12: two threads may both compute the value, so that must be harmless."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


class _Answers(dict[str, str]):
    def __init__(self, compute: Callable[[str], str], size: int) -> None:
        self._compute, self._size = compute, size

    def __missing__(self, key: str) -> str:
        if len(self) >= self._size:
            self.clear()
        answer = self[key] = self._compute(key)
        return answer


def memoize(size: int) -> Callable[[Callable[[str], str]], Callable[[str], str]]:
    """Unlike `lru_cache`, this keeps no order of use, so a hit is one lookup. When it is full, it starts again."""
    return lambda compute: _Answers(compute, size).__getitem__
