"""Send a command's request to a `serve` that is running."""

from __future__ import annotations

import json
from typing import Any

import httpx

from monitor.errors import MonitorError
from monitor.infra import signatures
from monitor.settings import Settings


async def post_to_serve(settings: Settings, path: str, fields: object, what: str) -> Any:
    address = settings.desk_url or f"http://localhost:{settings.port}"
    body, headers = json.dumps(fields, default=str).encode(), {"Content-Type": "application/json"}
    if key := settings.api_key or settings.token:
        headers["Authorization"] = f"Bearer {key.get_secret_value()}"
    elif settings.signing_secret:
        headers[signatures.HEADER] = signatures.sign(settings.signing_secret.get_secret_value(), body)
    try:
        async with httpx.AsyncClient(timeout=300) as client:
            response = await client.post(address.rstrip("/") + path, content=body, headers=headers)
    except httpx.HTTPError as error:
        raise MonitorError(f"`serve` at {address} did not take {what} ({error}); is it running?") from error
    if not response.is_success:
        mend = "; set api_key to a key that may" if response.status_code in (401, 403) else ""
        raise MonitorError(f"`serve` at {address} did not take {what} ({response.text[:300]}){mend}")
    return response.json()
