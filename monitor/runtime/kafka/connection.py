"""Reach the broker, with TLS and SASL where the settings ask for them, and publish with confirmation."""

from __future__ import annotations

import asyncio
import math
import ssl
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer, codec
from aiokafka.errors import KafkaError, KafkaTimeoutError
from aiokafka.helpers import create_ssl_context

from monitor.errors import BrokerError, SettingsError
from monitor.runtime.kafka.headers import tolerate_header_names
from monitor.runtime.kafka.oauth import Tokens
from monitor.settings import Settings

MESSAGE_BYTES = 4_000_000
"""The most that any of our topics takes. An article's state, with its bodies and history at their limits, is less."""

_CONNECT_SECONDS = 15
_LZ4_LEVEL = 2

tolerate_header_names()
# aiokafka has no setting for the level. Its own, 9, takes four times as long to make text a tenth smaller.
codec.lz4_encode.__defaults__ = (_LZ4_LEVEL,)


class Outgoing(NamedTuple):
    """A record to produce."""

    topic: str
    key: str | None
    value: bytes | None
    headers: Mapping[str, str] = {}
    partition: int | None = None


def servers(settings: Settings) -> list[str]:
    return [server.strip().removeprefix("kafka://") for server in settings.broker.split(",")]


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not (settings.tls or settings.tls_ca_file or settings.tls_cert_file):
        return None
    try:
        context: ssl.SSLContext = create_ssl_context(
            cafile=settings.tls_ca_file, certfile=settings.tls_cert_file, keyfile=settings.tls_key_file
        )
    except OSError as error:
        raise SettingsError(f"cannot load tls_ca_file, tls_cert_file or tls_key_file: {error}") from error
    return context


def client_options(settings: Settings) -> dict[str, Any]:
    context = tls_context(settings)
    options: dict[str, Any] = {
        "bootstrap_servers": servers(settings),
        "client_id": "headline-monitor",
        "ssl_context": context,
    }
    if not settings.sasl_mechanism:
        return options | {"security_protocol": "SSL" if context else "PLAINTEXT"}
    options |= {
        "security_protocol": "SASL_SSL" if context else "SASL_PLAINTEXT",
        "sasl_mechanism": settings.sasl_mechanism,
    }
    if settings.sasl_mechanism == "OAUTHBEARER":
        (tokens := Tokens(settings)).current()  # the client would only say that it cannot connect
        return options | {"sasl_oauth_token_provider": tokens}
    if not settings.sasl_username or not settings.sasl_password:
        raise SettingsError("sasl_mechanism needs sasl_username and sasl_password")
    return options | {
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": settings.sasl_password.get_secret_value(),
    }


@asynccontextmanager
async def connected(client: Any, settings: Settings) -> AsyncIterator[Any]:
    """Start and stop one of aiokafka's clients."""
    try:
        try:
            await asyncio.wait_for(client.start(), _CONNECT_SECONDS)
        except (KafkaError, OSError, ValueError) as error:
            raise BrokerError(
                f"cannot connect to Kafka at {settings.broker} ({type(error).__name__}); check --broker and the "
                "tls and sasl settings, or start a local broker with `make kafka`"
            ) from error
        yield client
    finally:
        await (client.stop() if hasattr(client, "stop") else client.close())


class KafkaPublisher:
    """Sends messages to Kafka. Faust's own producer is not idempotent, so its retries could reorder them."""

    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer

    async def publish(self, messages: Iterable[Outgoing]) -> list[int]:
        """Returns each message's offset, once the broker has confirmed them all."""
        sent = [await self._send(message) for message in messages]
        return [confirmation.offset for confirmation in await asyncio.gather(*sent)]

    async def _send(self, message: Outgoing) -> Any:
        key = None if message.key is None else message.key.encode()
        headers = [(name, value.encode()) for name, value in message.headers.items()]
        while True:
            with suppress(KafkaTimeoutError):  # the producer's buffer is full, as it is during an outage
                return await self._producer.send(message.topic, message.value, key, message.partition, headers=headers)

    async def can_reach_broker(self) -> bool:
        try:
            return bool(await asyncio.wait_for(asyncio.shield(self._producer.client.force_metadata_update()), 10))
        except (TimeoutError, KafkaError):
            return False


def new_producer(settings: Settings, transactional_id: str | None = None) -> AIOKafkaProducer:
    producer = AIOKafkaProducer(
        **client_options(settings),
        enable_idempotence=True,
        transactional_id=transactional_id,
        compression_type="lz4",
        max_batch_size=256_000,
        max_request_size=MESSAGE_BYTES,
    )
    # aiokafka drops a batch that is 40 s old when it finds its partition without a leader, as it is while a broker
    # starts. That leaves a hole in the sequence numbers, after which the broker refuses all that this producer sends.
    producer._message_accumulator._batch_ttl = math.inf
    return producer


@asynccontextmanager
async def open_publisher(settings: Settings) -> AsyncIterator[KafkaPublisher]:
    async with connected(new_producer(settings), settings) as producer:
        yield KafkaPublisher(producer)
