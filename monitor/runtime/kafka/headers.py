"""aiokafka 0.14 raises on a header name that is not UTF-8, and would then fetch that record for ever."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import _MemoryRecordsPy


def tolerate_header_names() -> None:
    """For every consumer of this process. Such a name is read with replacement characters."""
    fetcher.MemoryRecords = _Records


class _Records(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> _Batch:
        return _Batch(self._next_slice, super().next_batch())


class _Batch:
    """The compiled parser, and the one in Python after a name that it refuses."""

    def __init__(self, data: memoryview, compiled: Any) -> None:
        self._data, self._compiled = data, compiled

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled, name)

    def __next__(self) -> Any:
        return next(self._compiled)

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._compiled
        except UnicodeDecodeError:
            batch = _DefaultRecordBatchPy(self._data)
            batch._maybe_uncompress()
            batch._buffer = _Lenient(batch._buffer)
            yield from batch  # the fetcher skips the offsets that it has had


class _Lenient(bytearray):
    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return _Lenient(found) if isinstance(place, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
