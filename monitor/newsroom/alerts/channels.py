"""Turn the settings' channels into senders: a chat service's webhook, Apprise, or a signed JSON webhook."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import httpx
from pydantic import SecretStr

from monitor.brands import channel_name
from monitor.errors import SettingsError
from monitor.infra import signatures
from monitor.infra.http import failure_in_words, retry_after, status_in_words, web_address
from monitor.messages import Proposal, digest
from monitor.newsroom.alerts import teams
from monitor.newsroom.alerts.outbox import Sender, Summary, Undelivered
from monitor.newsroom.alerts.through_apprise import AppriseSender, apprise_service
from monitor.newsroom.alerts.wording import NEWS, Alert, compose, compose_summary, desk_link
from monitor.settings import Channel, Settings
from monitor.text.links import is_url

_TIMEOUT_SECONDS = 15
_DISCORD_CHARACTERS = 2000
_ANSWER_BYTES = 4096
_ADDRESSES = {
    "slack": re.compile(r"hooks\.slack(?:-gov)?\.com/services/"),
    "teams": teams.ADDRESS,
    "discord": re.compile(r"(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/[\w-]+/?(?:\?|$)", re.I),
    "mattermost": re.compile(r"[^?#]+/hooks/[a-z0-9]{26}/?(?:\?|$)"),
}


def configured_channels(settings: Settings) -> list[Channel]:
    """The outbox knows a channel by its name. One from --notify is named after its scheme and a digest of its URL."""
    channels = []
    for name, brand in settings.all_brands.items():
        own = list(brand.channels)
        for url in dict.fromkeys(brand.notify):
            text = url.get_secret_value()
            scheme = text.partition("://")[0] if "://" in text[:20] else ""
            own.append(Channel(name=f"{scheme if scheme.isalnum() else 'channel'}-{digest(text)[:6]}", url=url))
        for channel in own:
            fields = {"name": channel_name(name, channel.name), "secret": channel.secret or brand.webhook_secret}
            channels.append(channel.model_copy(update=fields))
    names = [channel.name for channel in channels]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"two channels are named {repeated[0]}; rename one")
    return channels


def format_of(channel: Channel) -> str:
    """`apprise`, or what an http(s) address expects."""
    url = channel.url.get_secret_value().strip()
    if not is_url(url):
        return "apprise"
    known = next((name for name, pattern in _ADDRESSES.items() if pattern.match(url.partition("://")[2])), None)
    return channel.format or known or ("apprise" if apprise_service(url) else "json")


def alert_sender(channel: Channel, desk_url: str | None) -> Sender:
    if format_of(channel) == "json":
        post = webhook_sender(channel.url, channel.secret)
        return lambda payload: post(_with_desk_link(payload, desk_url))
    say = _text_sender(channel)
    return lambda payload: say(compose(NEWS.validate_json(payload), desk_url, for_chat=_is_chat(channel)))


def summary_of(channel: Channel, desk_url: str | None) -> Summary | None:
    """A JSON webhook is sent each proposal by itself."""
    if format_of(channel) == "json":
        return None
    say = _text_sender(channel)

    async def send(payloads: Sequence[bytes]) -> None:
        await say(compose_summary(list(map(NEWS.validate_json, payloads)), desk_url, for_chat=_is_chat(channel)))

    return Summary(send, least=1, seconds=0) if channel.digest else Summary(send)


def _text_sender(channel: Channel) -> Callable[[Alert], Awaitable[None]]:
    if (form := format_of(channel)) == "apprise":
        return AppriseSender(channel).send
    url = channel.url.get_secret_value().strip()
    post = webhook_sender(channel.url, None, partial(teams.check_answer, url) if form == "teams" else None)
    return lambda alert: post(json.dumps(_chat_message(form, url, alert), ensure_ascii=False).encode())


def _chat_message(form: str, url: str, alert: Alert) -> dict[str, object]:
    if form == "discord":
        text, _, links = f"**{alert.title}**\n{alert.body}".rpartition("\n\n")
        content = f"{text[: max(0, _DISCORD_CHARACTERS - len(links) - 2)]}\n\n{links}"[:_DISCORD_CHARACTERS]
        return {"content": content.strip(), "allowed_mentions": {"parse": []}}
    if form == "teams":
        return teams.message(url, alert)
    if form == "slack":
        return {"text": f"*{alert.title}*\n{alert.body}".replace("&", "&amp;"), "unfurl_links": False}
    return {"text": f"**{alert.title}**\n{alert.body}"}


def _is_chat(channel: Channel) -> bool:
    return not channel.url.get_secret_value().startswith(("mailto://", "mailtos://"))


def webhook_sender(
    url: SecretStr, secret: SecretStr | None, check_answer: Callable[[str], None] | None = None
) -> Sender:
    """`check_answer` is shown the body of a success, for a service that may put a refusal there."""
    if (address := web_address(url.get_secret_value())) is None:
        raise SettingsError("a webhook's address must start with http:// or https:// and name a host")
    client = httpx.AsyncClient(timeout=_TIMEOUT_SECONDS)

    async def post(payload: bytes) -> None:
        headers = {"Content-Type": "application/json"}
        if secret:
            headers[signatures.HEADER] = signatures.sign(secret.get_secret_value(), payload)
        try:
            async with (
                asyncio.timeout(_TIMEOUT_SECONDS),
                client.stream("POST", address, content=payload, headers=headers) as r,
            ):
                if not r.is_success:
                    raise Undelivered(status_in_words(r.status_code), retry_after(r.headers), r.status_code)
                if check_answer:
                    check_answer(await _start_of(r))
        except (httpx.HTTPError, TimeoutError) as error:
            raise Undelivered(failure_in_words(error)) from None

    return post


async def _start_of(response: httpx.Response) -> str:
    return (await anext(response.aiter_bytes(_ANSWER_BYTES), b"")).decode(errors="replace")


def _with_desk_link(payload: bytes, desk_url: str | None) -> bytes:
    link = desk_link(desk_url, news) if isinstance(news := NEWS.validate_json(payload), Proposal) else desk_url
    return json.dumps(json.loads(payload) | {"desk_url": link}, ensure_ascii=False).encode()
