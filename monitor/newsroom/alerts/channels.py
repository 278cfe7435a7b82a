"""Turn the settings' channels into senders: Apprise for chat and mail, and a signed JSON webhook."""

from __future__ import annotations

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
from pydantic import SecretStr

from monitor.errors import SettingsError
from monitor.infra import signatures
from monitor.infra.http import retry_after
from monitor.messages import Proposal, digest
from monitor.newsroom.alerts.outbox import Sender, Undelivered
from monitor.newsroom.alerts.wording import compose, desk_link
from monitor.settings import Channel, Settings

_TIMEOUT_SECONDS = 15


def configured_channels(settings: Settings) -> list[Channel]:
    """The outbox knows a channel by its name. One from --notify is named after its scheme and a digest of its URL."""
    channels = list(settings.channels)
    for url in dict.fromkeys(settings.notify):
        text = url.get_secret_value()
        scheme = text.partition("://")[0] if "://" in text[:20] else ""
        channels.append(Channel(name=f"{scheme if scheme.isalnum() else 'channel'}-{digest(text)[:6]}", url=url))
    names = [channel.name for channel in channels]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"two channels are named {repeated[0]}; rename one")
    return [c if c.secret else c.model_copy(update={"secret": settings.webhook_secret}) for c in channels]


def alert_sender(channel: Channel, desk_url: str | None) -> Sender:
    import apprise

    url = channel.url.get_secret_value()
    # Apprise also knows the https addresses that Slack, Teams and Discord hand out.
    service = apprise.Apprise.instantiate(url, asset=apprise.AppriseAsset(app_id="Headline Monitor"))
    if service is None:
        if not url.startswith(("http://", "https://")):
            raise SettingsError(f"the channel {channel.name} has neither an Apprise URL nor an http(s) address")
        post = webhook_sender(channel.url, channel.secret)
        return lambda payload: post(_with_desk_link(payload, desk_url))

    client = apprise.Apprise(service)
    for_chat = not url.startswith(("mailto://", "mailtos://"))
    thread = ThreadPoolExecutor(1, "channel")  # its own, since Apprise blocks and sleeps

    def notify(payload: bytes) -> None:
        alert = compose(Proposal.model_validate_json(payload), desk_url, for_chat=for_chat)
        if not client.notify(alert.body, alert.title, apprise.NotifyType.WARNING, apprise.NotifyFormat.TEXT):
            raise Undelivered("the service refused the alert, or could not be reached")

    return lambda payload: asyncio.get_running_loop().run_in_executor(thread, notify, payload)


def webhook_sender(url: SecretStr, secret: SecretStr | None) -> Sender:
    try:
        address = httpx.URL(url.get_secret_value())
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise SettingsError("a webhook's address must start with http:// or https:// and name a host")
    client = httpx.AsyncClient(timeout=_TIMEOUT_SECONDS)

    async def post(payload: bytes) -> None:
        headers = {"Content-Type": "application/json"}
        if secret:
            headers[signatures.HEADER] = signatures.sign(secret.get_secret_value(), payload)
        async with (
            asyncio.timeout(_TIMEOUT_SECONDS),
            client.stream("POST", address, content=payload, headers=headers) as r,
        ):
            if not r.is_success:
                raise Undelivered(f"HTTP {r.status_code}", retry_after(r.headers))

    return post


def _with_desk_link(payload: bytes, desk_url: str | None) -> bytes:
    link = desk_link(desk_url, Proposal.model_validate_json(payload))
    return json.dumps(json.loads(payload) | {"desk_url": link}, ensure_ascii=False).encode()
