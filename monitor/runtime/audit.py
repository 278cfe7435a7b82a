"""Judge the stories of files, feeds and sites as they stand, with no earlier version."""

from __future__ import annotations

import asyncio
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cmp_to_key
from pathlib import Path
from urllib.parse import urlsplit

from monitor.detector.decide import Detector, is_older
from monitor.errors import InputError, SettingsError
from monitor.generator.propose import Proposer
from monitor.infra.database import Database
from monitor.intake.documents import ReadOptions, is_html
from monitor.intake.feeds.apis import FeedAddress
from monitor.intake.feeds.discovery import feed_addresses, is_story, parse_page
from monitor.intake.feeds.fetch import Fetcher, FetchError
from monitor.intake.feeds.poller import Poller, as_utf8
from monitor.intake.read import read_bytes, read_files
from monitor.intake.validate import Record, validate
from monitor.messages import DeadLetter, Decision, Revision
from monitor.runtime.replay import replay_revisions
from monitor.settings import Settings
from monitor.text.encoding import decode

_BARE_HOST = re.compile(r"(?:www\.[\w.-]+|[\w.-]+\.(?:com|org|net|news|co\.\w\w))(?:/\S*)?")

Report = Callable[[str], None]


def audit(records: Iterable[Record], detector: Detector, proposer: Proposer) -> Iterator[Decision]:
    """One decision for each story, on the version that readers see, and one for each record that is rejected."""
    now, histories = datetime.now(UTC), dict[str | int, list[tuple[Revision | DeadLetter, str]]]()
    for number, record in enumerate(records):
        revision = validate(record)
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


def read_sources(sources: Sequence[str], settings: Settings, limit: int, report: Report) -> Iterator[Record]:
    """A source that cannot be read is one rejected record, and costs the others nothing."""
    for source in sources:
        url = f"https://{source}" if _BARE_HOST.fullmatch(source) and not Path(source).exists() else source
        if not url.lower().startswith(("http://", "https://")):
            yield from read_files([source], ReadOptions.of(settings))
            continue
        name = "the address"
        try:
            name = FeedAddress(url).name
            yield from asyncio.run(_read_address(url, settings, limit, report))
        except (FetchError, InputError, SettingsError) as error:
            yield Record(name, error=str(error).removeprefix("--feed: "))


async def _read_address(url: str, settings: Settings, limit: int, report: Report) -> list[Record]:
    fetcher = Fetcher(allow_private=settings.allow_private_addresses)
    response = await fetcher.get(FeedAddress(url).url, trusted=True)
    if not is_html(body := as_utf8(response)):
        return await _read_feed(url, True, fetcher, settings, limit, report)
    page = parse_page(decode(body))
    if is_story(page) and urlsplit(response.url).path.strip("/"):
        records = read_bytes(body, FeedAddress(url).name, ReadOptions("html"))
        known = {"article_id": FeedAddress(url).base, "url": FeedAddress(url).base}
        return [
            replace(r, fields=known | {k: v for k, v in (r.fields or {}).items() if v is not None}) for r in records
        ]
    for address in feed_addresses(page, response.url):
        try:
            # Only the host that the operator named may be a private one.
            trusted = urlsplit(address)[:2] == urlsplit(url)[:2]
            if records := await _read_feed(address, trusted, fetcher, settings, limit, report):
                return records
        except (FetchError, InputError, SettingsError):
            continue
    raise InputError("no feed, WordPress API or sitemap with stories was found there; give the feed's own address")


@dataclass
class _Collected:
    records: list[Record] = field(default_factory=list)

    async def submit(self, records: Sequence[Record]) -> list[DeadLetter]:
        self.records += records
        return []


async def _read_feed(
    url: str, trusted: bool, fetcher: Fetcher, settings: Settings, limit: int, report: Report
) -> list[Record]:
    inbox, name = _Collected(), FeedAddress(url).name
    settings = settings.model_copy(update={"feeds": (url,)})
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder) / "audit.sqlite3") as database:
        failures = await Poller(url, database, fetcher, inbox, settings, trusted=trusted).read_once(limit)
    for cause, count in Counter(failures).most_common():
        report(f"{name}: {count:,} of its pages could not be read: {cause}")
    if inbox.records:
        report(f"{name}: {min(limit, len(inbox.records)):,} stories")
    elif failures:
        raise InputError("none of its stories could be read")
    return inbox.records[:limit]
