"""Open the training side's own text files, however they were saved."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.text.encoding import decode_lines


def read_lines(path: Path) -> Iterator[str]:
    """Gzipped or not, in any Unicode encoding or Windows-1252."""
    try:
        with path.open("rb") as file:
            stream: Any = io.BufferedReader(gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file
            yield from decode_lines(stream)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
