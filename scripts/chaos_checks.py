"""Compare what came out of Kafka with what the core gives for the same events, with no faults."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from monitor.detector.decide import Detector
from monitor.detector.state import ArticleState
from monitor.messages import Arrival
from monitor.runtime.kafka.envelopes import POSITION, Envelope
from monitor.runtime.kafka.topics import Topics
from monitor.runtime.step import apply_event
from scripts.chaos_newsroom import MUTED_SECTION, SECRET_WORD

Message = dict[str, Any]

MUST_BE_ZERO = (
    *("decisions lost", "decisions wrong", "proposals lost", "proposals wrong", "articles that end wrong"),
    *("revisions lost", "verdicts lost", "verdicts in conflict", "mutes lost", "cards wrong"),
    *("alerts lost", "alerts repeated unduly", "alerts though muted", "embargoed words leaked"),
)
_ROUNDING = 0.0005
_TEXT: Message = {"proposed_headline": None, "alternatives": [], "edit": None, "generator": None, "model": None}


def check_topics(records: Mapping[str, Sequence[Any]], detector: Detector) -> Counter[str]:
    """The events topic has the order in which things happened. A proposal's text has only to be the same each time."""
    states, expected, jobs, ended = dict[str, ArticleState | None](), dict[str, Message](), list[Message](), 0
    sent_at = defaultdict[str, set[float]](set)

    def named(position: str, article_id: str, version: int | None, seconds: float) -> str:
        """The revisions topic has each position once in each of its lives, which only the time tells apart."""
        if not position.startswith(Topics().revisions):
            return position
        name = f"{position}: {article_id} {version}"
        return f"{name} {max((at for at in sent_at[name] if at <= seconds + _ROUNDING), default=None)}"

    sent = [(_position(record), json.loads(record.value), record.timestamp / 1000) for record in records["revisions"]]
    for position, revision, seconds in sent:
        sent_at[f"{position}: {revision['article_id']} {revision['version']}"].add(seconds)
    for record in records["events"]:
        envelope = Envelope.model_validate_json(record.value)
        position, name = envelope.origin.position if envelope.origin else _position(record), envelope.event.article_id
        version = envelope.event.revision.version if isinstance(envelope.event, Arrival) else None
        key = named(position, name, version, envelope.origin.mark.timestamp if envelope.origin else 0)
        if key not in expected:
            effects = apply_event(detector, states.get(name), 0, envelope.event, envelope.received_at, position)
            states[name] = effects.state
            expected |= {key: json.loads(effects.decision.encode())} if effects.decision else {}
            jobs += [json.loads(effects.job.proposal.encode())] if effects.job else []
            ended += bool(effects.decision and not envelope.origin)
    made = [(dict(r.headers)[POSITION].decode(), json.loads(r.value), r.timestamp / 1000) for r in records["decisions"]]
    decisions = [(named(position, d["article_id"], d.get("version"), at), d) for position, d, at in made]
    proposals, texts = [json.loads(record.value) for record in records["proposals"]], dict[tuple[str, int], Message]()
    counts = compare(expected, decisions, [proposal | _TEXT for proposal in proposals], jobs)
    counts["proposals wrong"] += sum(texts.setdefault(_key(proposal), proposal) != proposal for proposal in proposals)
    counts["revisions"], counts["embargoes ended"] = len(records["revisions"]), ended
    keys = (named(position, r["article_id"], r["version"], at) for position, r, at in sent)
    counts["revisions lost"] = sum(key not in expected for key in keys)
    counts["revisions late"] = sum(decision["outcome"] == "late" for decision in expected.values())
    return counts


def check_verdicts(given: Sequence[tuple[str, str]], *copies: Sequence[Message]) -> Counter[str]:
    """Each of `copies` (the feedback topic, the CMS) must have every confirmed verdict, and none that opposes one."""
    held = [{(verdict["proposal_id"], verdict["action"]) for verdict in copy} for copy in copies]
    actions = Counter(proposal_id for proposal_id, _ in set(given).union(*held))
    return Counter(
        {
            "verdicts": len(given),
            "verdicts lost": sum(any(verdict not in copy for copy in held) for verdict in given),
            "verdicts in conflict": sum(count > 1 for count in actions.values()),
        }
    )


def check_newsroom(
    records: Mapping[str, Sequence[Any]],
    desk: Sequence[Message],
    alerts: Sequence[Message],
    notifier_faults: int,
    logs: Sequence[bytes],
) -> Counter[str]:
    """The promise is that a crash of the notifier repeats at most the one alert that it was sending."""
    proposals = sorted((json.loads(record.value) for record in records["proposals"]), key=_key)
    still_open = [p for p in {p["article_id"]: p for p in proposals}.values() if p["status"] == "open"]
    sent = Counter((alert["article_id"], alert["advice"]) for alert in alerts)
    public = [
        r.value for topic in ("decisions", "jobs", "proposals", "feedback", "dead_letters") for r in records[topic]
    ]
    texts = *public, *logs, json.dumps([desk, alerts]).encode()
    owed = [proposal for proposal in still_open if proposal["section"] != MUTED_SECTION]
    return Counter(
        {
            "cards wrong": len(set(map(_key, desk)) ^ set(map(_key, still_open))),
            "alerts": len(sent),
            "alerts lost": sum((p["article_id"], p["advice"]) not in sent for p in owed),
            "alerts though muted": sum(alert["section"] == MUTED_SECTION for alert in alerts),
            "alerts repeated": len(alerts) - len(sent),
            "alerts repeated unduly": max(0, len(alerts) - len(sent) - notifier_faults),
            "embargoed words leaked": sum(text.lower().count(SECRET_WORD.lower().encode()) for text in texts),
        }
    )


def _position(record: Any) -> str:
    return f"{record.topic}, partition {record.partition}, offset {record.offset}"


def compare(
    expected: Mapping[str, Message],
    decisions: Sequence[tuple[str, Message]],
    proposals: Sequence[Message],
    jobs: Sequence[Message] = (),
) -> Counter[str]:
    """`expected` and `decisions` are by the position of their revision. `proposals` are in each partition's order."""
    counts = Counter(dict.fromkeys([*MUST_BE_ZERO, "proposals repeated", "proposals misordered"], 0))
    seen = {position for position, _ in decisions}
    counts["revisions"], counts["decisions lost"] = len(expected), len(expected.keys() - seen)
    counts["decisions repeated"] = len(decisions) - len(seen)
    counts["decisions wrong"] = sum(_decision(d) != _decision(expected.get(position, {})) for position, d in decisions)

    wanted = {_key(p): _timeless(p) for p in jobs or (d["proposal"] for d in expected.values() if d["proposal"])}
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
