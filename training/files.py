"""Open the training side's own text files, however they were saved."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from monitor.errors import InputError
from monitor.intake.text_encoding import decode, unicode_encoding


def read_lines(path: Path) -> Iterator[str]:
    """Gzipped or not, in any Unicode encoding or Windows-1252."""
    try:
        with path.open("rb") as file:
            stream: Any = io.BufferedReader(gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file
            for line in io.TextIOWrapper(stream, unicode_encoding(stream.peek(4)), "surrogateescape"):
                yield line if line.isascii() else decode(line.encode("utf-8", "surrogateescape") + b"\n")[:-1]
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
