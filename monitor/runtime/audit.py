"""Judge the stories of files, feeds and sites as they stand, with no earlier version."""

from __future__ import annotations

import asyncio
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cmp_to_key
from pathlib import Path

from monitor.detector.decide import Detector
from monitor.detector.history import is_older
from monitor.errors import InputError, SettingsError
from monitor.generator.propose import Proposer
from monitor.infra.database import Database
from monitor.intake.documents import ReadOptions
from monitor.intake.feeds.apis import FeedAddress
from monitor.intake.feeds.fetch import Fetcher, FetchError
from monitor.intake.feeds.history import read_history
from monitor.intake.feeds.poller import Poller
from monitor.intake.read import read_files
from monitor.intake.validate import Record, validate
from monitor.messages import DeadLetter, Decision, Revision, SourceHealth
from monitor.runtime.replay import replay_revisions
from monitor.settings import Settings
from monitor.text.links import is_url

_BARE_HOST = re.compile(r"(?:www\.[\w.-]+|[\w.-]+\.(?:com|org|net|news|co\.\w\w))(?:/\S*)?")

Progress = Callable[[str], None]


def audit(records: Iterable[Record], detector: Detector, proposer: Proposer) -> Iterator[Decision]:
    """One decision for each story, on the version that readers see, and one for each record that is rejected."""
    now, histories = datetime.now(UTC), dict[str | int, list[tuple[Revision | DeadLetter, str]]]()
    for number, record in enumerate(records):
        revision = validate(record, detector.brands)
        key = number if isinstance(revision, DeadLetter) else revision.article_id
        histories.setdefault(key, []).append((revision, record.position))
    stories = ((_as_it_stands([r for r, _ in history], now), history[-1][1]) for history in histories.values())
    return replay_revisions(stories, detector.for_audit(), proposer, lambda: now)


def _as_it_stands(history: list[Revision | DeadLetter], now: datetime) -> Revision | DeadLetter:
    """A version that leaves out a title has it unchanged."""
    public = [revision for revision in history if isinstance(revision, Revision) and not revision.is_held(now)]
    if not public:
        return history[-1]
    public.sort(key=cmp_to_key(lambda a, b: is_older(b, a) - is_older(a, b)))
    known = {name: value for r in public for name in ("headline", "titles") if (value := getattr(r, name)) is not None}
    return public[-1].model_copy(update=known)


def read_sources(
    sources: Sequence[str], settings: Settings, limit: int, progress: Progress, past_days: float | None = None
) -> Iterator[Record]:
    """A source that cannot be read is one rejected record, and costs the others nothing."""
    for source in sources:
        url = f"https://{source}" if _BARE_HOST.fullmatch(source) and not Path(source).exists() else source
        if not is_url(url):
            yield from read_files([source], ReadOptions.of(settings))
            continue
        name = "the address"
        try:
            name = FeedAddress(url).name
            if past_days:
                records, posts = asyncio.run(read_history(url, settings, past_days, limit))
                progress(f"{name}: {len(records):,} revisions of {posts:,} stories")
                yield from records
            else:
                yield from asyncio.run(_read_source(url, settings, limit, progress))
        except (FetchError, InputError, SettingsError) as error:
            yield Record(name, error=str(error).removeprefix("--feed: "))


async def _read_source(url: str, settings: Settings, limit: int, progress: Progress) -> list[Record]:
    records, health, failures = await read_once(url, settings, limit)
    for cause, count in Counter(failures).most_common():
        progress(f"{health.name}: {count:,} of its pages could not be read: {cause}")
    if failures and not records:
        raise InputError("none of its stories could be read")
    progress(f"{health.name}: {min(limit, len(records)):,} stories, from the {health.kind} at {health.address}")
    return records[:limit]


@dataclass
class _Collected:
    records: list[Record] = field(default_factory=list)

    async def submit(self, records: Sequence[Record]) -> list[DeadLetter]:
        self.records += records
        return []


async def read_once(url: str, settings: Settings, pages: int) -> tuple[list[Record], SourceHealth, list[str]]:
    """What a source has now, with nothing kept; and why each of its pages failed that did."""
    inbox, fetcher = _Collected(), Fetcher(allow_private=settings.allow_private_addresses)
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder) / "audit.sqlite3") as database:
        poller = Poller(url, database, fetcher, inbox, settings.model_copy(update={"feeds": (url,)}))
        failures = await poller.read_once(pages)
    return inbox.records, poller.health, failures
