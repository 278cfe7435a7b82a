"""Work out how bytes were encoded: UTF-8, UTF-16 or UTF-32, what a document declares, or else Windows-1252."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress

_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)|<meta[^>]*charset=["']?([\w-]+)""", re.IGNORECASE)


def unicode_encoding(head: bytes) -> str:
    """By the byte order mark, or by where the zero bytes of the first ASCII letters fall."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    zeros = [byte == 0 for byte in head[:4]]
    return "utf-16-le" if zeros == [False, True] * 2 else "utf-16-be" if zeros == [True, False] * 2 else "utf-8-sig"


def decode(data: bytes, declared: str | None = None) -> str:
    encoding = unicode_encoding(data)
    with suppress(UnicodeDecodeError):
        # Not final, so that a document's head can be decoded though it ends inside a character.
        return codecs.getincrementaldecoder(encoding)().decode(data, final=data[-1:].isascii() or len(data) < 4096)
    if encoding != "utf-8-sig":
        return data.decode(encoding, "replace")
    if not declared and (match := _DECLARED.search(data[:4096])):
        declared = (match[1] or match[2]).decode()
    with suppress(LookupError, UnicodeError):
        if declared and codecs.lookup(declared).name not in ("iso8859-1", "ascii", "utf-16"):
            return data.decode(declared)
    return data.decode("cp1252", "replace")
