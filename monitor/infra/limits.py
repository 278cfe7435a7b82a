"""The sizes past which input is refused. docs/input.md states them for users."""

DOCUMENT_BYTES = 32_000_000
"""One line of JSON Lines, one HTTP request or response, or one JSON or XML document, after decompression."""
MESSAGE_RECORDS = 10_000
"""In one HTTP request, feed or Kafka message."""
MARKUP_CHARACTERS = 2_000_000
BODY_BYTES = 300_000
"""Of normalised text, about 50,000 English words. An article's state holds up to three bodies."""
HEADLINE_CHARACTERS = 1000
TITLES, TITLE_NAME = 8, 30
"""Beside the headline. Each costs a reading."""
FIELD_CHARACTERS = 2000
HTML_DEPTH = 500
JSON_VALUES = 500_000
"""In one document. Each takes some hundred bytes of memory, however few it takes to write."""
