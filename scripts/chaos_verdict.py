"""Compare what came out of Kafka with `replay` of the same input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

Message = dict[str, Any]

MUST_BE_ZERO = ("decisions lost", "decisions wrong", "proposals lost", "proposals wrong", "articles that end wrong")


def compare(
    expected: Mapping[str, Message], decisions: Sequence[tuple[str, Message]], proposals: Sequence[Message]
) -> Counter[str]:
    """`expected` and `decisions` are by the position of their revision. `proposals` are in each partition's order."""
    counts = Counter(dict.fromkeys([*MUST_BE_ZERO, "proposals repeated", "proposals misordered"], 0))
    seen = {position for position, _ in decisions}
    counts["revisions"], counts["decisions lost"] = len(expected), len(expected.keys() - seen)
    counts["decisions repeated"] = len(decisions) - len(seen)
    counts["decisions wrong"] = sum(_decision(d) != _decision(expected.get(position, {})) for position, d in decisions)

    wanted = {_key(d["proposal"]): _timeless(d["proposal"]) for d in expected.values() if d["proposal"]}
    arrived, highest, last = set(), dict[str, Message](), dict(sorted(wanted))
    for proposal in map(_timeless, proposals):
        article, sequence = key = _key(proposal)
        is_newest = sequence > highest.get(article, {"sequence": 0})["sequence"]
        counts["proposals wrong"] += proposal != wanted.get(key)
        counts["proposals repeated"] += key in arrived
        counts["proposals misordered"] += key not in arrived and not is_newest
        highest[article] = proposal if is_newest else highest[article]
        arrived.add(key)
    counts["proposals"] = len(wanted)
    for key in wanted.keys() - arrived:
        is_superseded = wanted[key]["status"] == "open" and key[1] < last[key[0]]
        counts["proposals superseded" if is_superseded else "proposals lost"] += 1
    counts["articles that end wrong"] = sum(highest.get(key[0]) != wanted[key] for key in last.items())
    return counts


def _key(proposal: Message) -> tuple[str, int]:
    return proposal["article_id"], proposal["sequence"]


def _timeless(proposal: Message) -> Message:
    return {name: value for name, value in proposal.items() if name != "created_at"}


def _decision(decision: Message) -> list[Any]:
    proposal = decision.get("proposal") or {}
    fields = [decision.get(name) for name in ("article_id", "version", "outcome", "score", "reason", "headline")]
    return fields + [proposal.get(name) for name in ("proposal_id", "sequence", "status", "evidence")]
