"""The running service, from outside: the time to an alert, behind a backlog too, and what open desks cost."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from random import Random
from statistics import mean, median, quantiles
from typing import Any

import httpx

from benchmarks.processes import peak_megabytes, running
from scripts.chaos_newsroom import Channel
from scripts.made_up_news import history
from training.corpus.labelled import LabelledPair

BACKLOG, OPEN_PROPOSALS, DESKS = 2000, 5000, 20

_UNDER_BACKLOG, _POSTS = 20, 150
_UNTHROTTLED = {"max_revisions_per_second": 100_000}


def time_alerts(command: Sequence[str], pairs: Sequence[LabelledPair], **settings: object) -> dict[str, float]:
    """From the posting of a revision until a channel has its proposal, with the default models and no settling."""
    channel = Channel()
    settings |= {"notify": channel.url, "settle_seconds": 0}
    with running(*command, **settings) as (client, pid):
        idle, megabytes = _latencies(client, channel, "idle", dict(enumerate(pairs))), peak_megabytes(pid)
    # A proposal that is not urgent waits its turn.
    urgent = [int(alert["article_id"].removeprefix("idle-")) for alert in channel.alerts if alert["urgency"] == "now"]
    # Words alone lay the backlog down: the reader would take longer to make it than the writer to clear it.
    with running(*command, **settings | _UNTHROTTLED, detector="words") as (client, _):
        _post_stale(client, "backlog", count := BACKLOG + 400)
        while _metric(client, r'revisions_total{outcome="stale"}') < count:
            time.sleep(0.2)
    with running(*command, **settings) as (client, _):
        busy = _latencies(client, channel, "busy", {number: pairs[number] for number in urgent[:_UNDER_BACKLOG]})
        left = count - len({alert["article_id"] for alert in channel.alerts if "backlog" in alert["article_id"]})
    channel.shutdown()
    return {
        "alerts": len(idle),
        "median_ms": median(idle.values()),
        "p99_ms": quantiles(idle.values(), n=100, method="inclusive")[-1],
        "megabytes": megabytes,
        "backlog_left": left,
        "backlog_ms": mean(busy.values()),
        "idle_ms": mean(idle[number] for number in busy),
    }


def _latencies(client: httpx.Client, channel: Channel, name: str, pairs: dict[int, LabelledPair]) -> dict[int, float]:
    """For each pair that raises an alert, one after the other."""
    latencies, decided = {}, _metric(client, "revisions_total")
    for number, pair in pairs.items():
        story = {"article_id": f"{name}-{number}", "headline": pair.headline}
        for version, body in enumerate((pair.old_body, pair.new_body), start=1):
            stale, started = _metric(client, 'revisions_total{outcome="stale"}'), time.perf_counter()
            client.post("/v1/revisions", json=story | {"version": version, "body": body}).raise_for_status()
            decided += 1
            while _metric(client, "revisions_total") < decided:
                time.sleep(0.03)
            if _metric(client, 'revisions_total{outcome="stale"}') > stale:
                while not any(alert["article_id"] == story["article_id"] for alert in channel.alerts):
                    time.sleep(0.005)
                latencies[number] = 1000 * (time.perf_counter() - started)
                break
    return latencies


def time_desks(**settings: object) -> dict[str, float]:
    """The mean time to post a stale revision, in alternate spells with no desk open and with many."""
    times = {0: list[float](), DESKS: list[float]()}
    with running("serve", detector="words", generator="substitution", **settings | _UNTHROTTLED) as (client, _):
        _post_stale(client, "open", OPEN_PROPOSALS)
        while _metric(client, "open_proposals") < OPEN_PROPOSALS:
            time.sleep(0.5)
        for spell, desks in enumerate([0, DESKS] * 2):
            stop = threading.Event()
            with ThreadPoolExecutor(DESKS) as pool:
                looking = [pool.submit(_look, client, number / DESKS, stop) for number in range(desks)]
                time.sleep(2 * bool(desks))
                for number in range(_POSTS):
                    old, new = _stale_story(f"post-{spell}-{number}")
                    client.post("/v1/revisions", json=old)
                    started = time.perf_counter()
                    client.post("/v1/revisions", json=new).raise_for_status()
                    times[desks].append(1000 * (time.perf_counter() - started))
                    time.sleep(0.02)
                stop.set()
            for desk in looking:
                desk.result()
    return {"no_desk_ms": mean(times[0]), "desks_ms": mean(times[DESKS])}


def _look(client: httpx.Client, delay: float, stop: threading.Event) -> None:
    """As the desk's page does."""
    since, held = "", set[int]()
    while not stop.wait(delay):
        board = (
            client.get("/v1/board", params={"since": since, "held": ",".join(map(str, held))}).raise_for_status().json()
        )
        since, held, delay = board["stamp"], held | {card["number"] for card in board["cards"]}, 1


def _stale_story(article_id: str) -> list[dict[str, Any]]:
    story = next(history(article_id, Random(article_id), words=120))
    return [story, story | {"version": 2, "body": story["body"].replace("At least ", "At least 1", 1)}]


def _post_stale(client: httpx.Client, name: str, count: int) -> None:
    for start in range(0, count, 200):
        revisions = [revision for number in range(start, start + 200) for revision in _stale_story(f"{name}-{number}")]
        client.post("/v1/revisions", json=revisions).raise_for_status()


def _metric(client: httpx.Client, name: str) -> float:
    pattern = rf"^headline_monitor_{re.escape(name)}\S* (\S+)$"
    return sum(map(float, re.findall(pattern, client.get("/metrics").text, re.MULTILINE)))
