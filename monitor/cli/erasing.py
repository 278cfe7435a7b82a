"""Erase a story on Kafka, through a running `serve`, or in the database of one that is stopped."""

from __future__ import annotations

import getpass
from datetime import UTC, datetime

from monitor.brands import brand_of, scoped_id
from monitor.cli.serve_client import post_to_serve
from monitor.errors import InputError
from monitor.infra.database import DATABASE, Database, DatabaseInUse
from monitor.intake.validate import named_brand
from monitor.messages import Erasure
from monitor.newsroom.erasure import erase, is_known
from monitor.runtime.kafka.connection import open_publisher
from monitor.runtime.kafka.newsroom import KafkaInbox
from monitor.runtime.kafka.topics import Topics, ensure_topics, retention_of
from monitor.settings import Settings

_WITH_TEXT = (
    "revisions",
    "events",
    "jobs",
    "decisions",
    "proposals",
    "dead_letters",
    "feedback",
    "state",
    "desk",
    "notifier",
)


async def erase_story(article_id: str, brand: str | None, settings: Settings) -> tuple[bool | None, str]:
    """Whether the story was known, where that can be told, and what to say."""
    if not article_id:
        raise InputError("give the story's article_id")
    brand = named_brand(None, (brand or brand_of(article_id, settings.brands)).lower(), settings.brands)
    article_id, editor = scoped_id(brand, article_id), f"{getpass.getuser()} (command line)"
    erasure = Erasure(article_id=article_id, brand=brand, editor=editor, erased_at=datetime.now(UTC))
    if settings.uses_kafka:
        return None, await _on_kafka(erasure, settings)
    was_known = await _in_serve(erasure, settings)
    return was_known, f"Erased {article_id}." if was_known else f"Nothing is known of {article_id}; check the id."


async def _on_kafka(erasure: Erasure, settings: Settings) -> str:
    topics = Topics.of(settings)
    await ensure_topics(settings, only=topics.named(("events", "status")))
    async with open_publisher(settings) as publisher:
        await KafkaInbox(topics, publisher).erase(erasure)
    lines = [f"Each worker erases {erasure.article_id} when it reads the request. Kafka itself keeps the story's text:"]
    for topic, days in (await retention_of(settings, [getattr(topics, name) for name in _WITH_TEXT])).items():
        lines.append(f"  {topic}: {days}")
    return "\n".join(lines)


async def _in_serve(erasure: Erasure, settings: Settings) -> bool:
    if (path := settings.data_dir / DATABASE).exists():
        try:
            with Database(path) as database:
                was_known = is_known(database, erasure.article_id)
                erase(database, erasure)
                database.scrub()
                return was_known
        except DatabaseInUse:
            pass
    fields = erasure.model_dump(include={"article_id", "editor"})
    answer = await post_to_serve(settings, "/v1/erasures", fields, "the erasure")
    return bool(answer["was_known"])
