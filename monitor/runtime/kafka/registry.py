"""Values in a schema registry's framing: a zero byte, the schema's id in four, and then JSON or Avro."""

from __future__ import annotations

import io
import json
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import SecretStr

from monitor.errors import BrokerError, InputError
from monitor.infra.http import failure_in_words, status_in_words

_FRAME = 5


def is_framed(value: bytes) -> bool:
    """Text in UTF-16 or UTF-32 may start with a zero too."""
    is_text = value[1:2] != b"\0" or value.startswith((b"\0\0\xfe\xff\0\0\0", b"\0\0\0{\0\0\0", b"\0\0\0[\0\0\0"))
    return len(value) > _FRAME and value[0] == 0 and not is_text


class Registry:
    """JSON needs no schema to be read, and so no registry."""

    def __init__(self, url: SecretStr | None) -> None:
        self._url = url and url.get_secret_value().rstrip("/")
        self._schemas: dict[int, Any] = {}

    def as_json(self, value: bytes) -> bytes:
        """Raises InputError where the record is at fault, and BrokerError where the registry is."""
        number, payload = int.from_bytes(value[1:_FRAME]), value[_FRAME:]
        if payload.lstrip()[:1] in (b"{", b"[") and payload.rstrip()[-1:] in (b"}", b"]"):
            return payload
        if not self._url:
            raise InputError(
                f"the value is framed with schema {number} and is not JSON; set schema_registry to read Avro"
            )
        import fastavro

        try:
            if number not in self._schemas:
                self._schemas[number] = self._parsed(self._ask(f"schemas/ids/{number}"), {})
            record = fastavro.schemaless_reader(io.BytesIO(payload), self._schemas[number], None)
        except (BrokerError, InputError):
            raise
        except Exception as error:
            raise InputError(f"the value is not Avro of schema {number} ({type(error).__name__})") from None
        return json.dumps(record, default=_as_text).encode()

    def _parsed(self, found: dict[str, Any], named: dict[str, Any]) -> Any:
        import fastavro

        if (kind := found.get("schemaType", "AVRO")) != "AVRO":
            raise InputError(f"the value's schema is {kind}, and it is neither JSON nor Avro")
        for reference in (r for r in found.get("references", ()) if r["name"] not in named):
            self._parsed(
                self._ask(f"subjects/{quote(reference['subject'], '')}/versions/{reference['version']}"), named
            )
        return fastavro.parse_schema(json.loads(found["schema"]), named)

    def _ask(self, route: str) -> Any:
        try:
            response = httpx.get(f"{self._url}/{route}", timeout=10)
        except httpx.HTTPError as error:
            raise BrokerError(f"the schema registry cannot be reached: {failure_in_words(error)}") from None
        if response.status_code in (400, 404, 422):
            raise InputError(f"the schema registry has nothing at {route}")
        if not response.is_success:
            raise BrokerError(f"the schema registry answered {status_in_words(response.status_code)}")
        return response.json()


def _as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
