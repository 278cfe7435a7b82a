"""A seeded stream of made-up, real-sized revisions, for the fault test and the benchmarks."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import Any

_TOWNS = "Orlby Saltmarsh Fenwick Marram Ternby Wendham Cooperton Harrowby Pellford Dunlin".split()
_EVENTS = "fire flood crash storm collapse landslide".split()
_PLACES = "mill depot school market harbour warehouse stadium station".split()
_WHO = "The council|A spokesperson|Residents|The fire service|Engineers|Local traders|The coastguard|Volunteers".split(
    "|"
)
_SAID = "said|confirmed|warned|reported|explained|added".split("|")
_WHAT = """the road would stay closed|an inquiry had begun|repairs could take months|the building was insured|buses were
being diverted|a rest centre had opened|the cause was not yet known|power had been restored|donations were welcome|the
site was being made safe|schools would open as usual|inspectors had visited twice""".replace("\n", " ").split("|")
_WHEN = "overnight|at dawn|after a meeting|in a statement|by lunchtime|during a visit|on local radio".split("|")


def sentence(rng: Random) -> str:
    first, second = rng.sample(_WHAT, 2)
    return (
        f"{rng.choice(_WHO)} in {rng.choice(_TOWNS)} {rng.choice(_SAID)} {rng.choice(_WHEN)} that {first}, "
        f"and that {second} for about {rng.randrange(20, 9000)} households."
    )


def history(article_id: str, rng: Random, words: int = 850) -> Iterator[dict[str, Any]]:
    """A story's revisions: tolls that rise, edits far down, new headlines, repeats, late copies and withdrawals."""
    town, event, place, toll = rng.choice(_TOWNS), rng.choice(_EVENTS), rng.choice(_PLACES), rng.randrange(11, 40)
    rest, titled, sent = [sentence(rng) for _ in range(words // 24)], toll, list[dict[str, Any]]()
    for version in range(1, rng.randrange(3, 10)):
        kind = rng.choices(("toll", "deep", "retitle", "repeat", "withdraw"), (3, 5, 2, 1, 0.3))[0] if sent else "first"
        if kind == "repeat":
            yield rng.choice(sent)
            continue
        toll += rng.randrange(1, 9) * (kind == "toll")
        titled = toll if kind == "retitle" else titled
        if kind == "deep":
            rest[rng.randrange(len(rest) // 2, len(rest))] = sentence(rng)
        lead = f"At least {toll} people have been injured in a {event} at a {place} in {town}."
        revision = {"article_id": article_id, "version": version, "source": "made up"}
        revision |= {
            "headline": f"At least {titled} injured in {town} {place} {event}",
            "body": "\n".join([lead, *rest]),
        }
        sent.append(revision | ({"status": "withdrawn"} if kind == "withdraw" else {}))
        yield sent[-1]


def revisions(count: int, seed: int = 0, words: int = 850, at_once: int = 200) -> Iterator[dict[str, Any]]:
    """`at_once` stories are developing at any time."""
    rng, live, started = Random(seed), list[Iterator[dict[str, Any]]](), 0
    while count:
        while len(live) < at_once:
            live.append(history(f"story-{started}", Random(rng.random()), words))
            started += 1
        index = rng.randrange(at_once)
        if revision := next(live[index], None):
            count -= 1
            yield revision
        else:
            del live[index]
