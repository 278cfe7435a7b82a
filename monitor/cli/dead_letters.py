"""List dead letters and send them again, on Kafka or through a running `serve`."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from monitor.cli.serve_client import post_to_serve
from monitor.errors import InputError
from monitor.infra.database import DATABASE, Database
from monitor.intake.documents import ReadOptions
from monitor.intake.read import read_bytes
from monitor.intake.validate import Record, validate
from monitor.messages import DeadLetter, Revision
from monitor.runtime.kafka.newsroom import send_records
from monitor.runtime.kafka.reading import read_record, read_topic
from monitor.runtime.kafka.topics import Topics
from monitor.settings import Settings
from monitor.text.encoding import decode

_ON_KAFKA = re.compile(r"(\S+), partition (\d+), offset (\d+)")


async def list_letters(settings: Settings) -> AsyncIterator[DeadLetter]:
    if not settings.uses_kafka:
        with Database(settings.data_dir / DATABASE, read_only=True) as database:
            for (stored,) in database.rows("SELECT letter FROM dead_letters ORDER BY rowid"):
                yield DeadLetter.model_validate_json(stored)
        return
    seen = set()
    async for record in read_topic(settings, Topics.of(settings).dead_letters):
        with suppress(ValueError):
            if (letter := DeadLetter.model_validate_json(record.value)) not in seen:
                seen.add(letter)
                yield letter


async def resend_letters(path: Path, settings: Settings, report: Callable[[DeadLetter], None]) -> tuple[int, int]:
    """Returns how many were sent and how many are still invalid. Those are reported, and not lettered again."""
    lines = _lines(path)
    records, rejected = [], 0
    for number, line in enumerate(lines, start=1):
        for record in await _records(line, f"{path}, line {number}", settings) if line.strip() else []:
            if isinstance(letter := validate(record, settings.brands), DeadLetter):
                report(letter)
                rejected += 1
            else:
                records.append(record)
    if settings.uses_kafka:
        await send_records(records, settings, report)
    else:
        for record in records:
            await post_to_serve(settings, "/v1/revisions?format=json", record.fields, record.position)
    return len(records), rejected


def _lines(path: Path) -> list[str]:
    try:
        return decode(Path("/dev/stdin" if str(path) == "-" else path).read_bytes()).split("\n")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


async def _records(line: str, place: str, settings: Settings) -> list[Record]:
    try:
        fields = json.loads(line)
        record, position = fields.get("record"), str(fields["position"])
    except (ValueError, KeyError, AttributeError):
        return [Record(place, error="not a dead letter; give this command's own output")]
    data = (record if isinstance(record, str) else json.dumps(record)).encode()
    copies = [replace(r, position=place) for r in read_bytes(data, place, ReadOptions.of(settings))] if record else []
    match, is_mended = _ON_KAFKA.match(position), any(isinstance(validate(copy), Revision) for copy in copies)
    # A copy has only the fields that were recognised, so a new mapping needs the original.
    if not is_mended and settings.uses_kafka and match and match[1] == Topics.of(settings).revisions:
        original = await read_record(settings, match[1], int(match[2]), int(match[3]))
        found = read_bytes(original, match[0], ReadOptions.of(settings)) if original else []
        brand = fields.get("brand") if fields.get("brand") in settings.brands else None
        copies = [
            replace(r, brand=brand) for r in found if len(found) == 1 or position in (r.position, match[0])
        ] or copies
    return copies or [Record(place, error=f"the letter has no copy of its record; send it again from {position}")]
