"""Decide on one story, or one pair of its revisions, with no state: for /v1/check, and as the package's Python API."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any

from monitor.assemble import build_detector, build_proposer
from monitor.detector.decide import Detector
from monitor.detector.state import ArticleState
from monitor.errors import InputError
from monitor.generator.propose import Proposer
from monitor.intake.validate import field_name, parse_revision
from monitor.messages import Arrival, Decision, Revision
from monitor.settings import load_settings


class Checker:
    """Holds the models. Keyword arguments are settings, as in docs/settings.md. Safe to share between threads."""

    def __init__(self, **settings: Any) -> None:
        loaded = load_settings(**settings)
        self._detector, self._proposer = build_detector(loaded), build_proposer(loaded)

    def check(self, old: Mapping[str, Any] | None = None, new: Mapping[str, Any] | None = None) -> Decision:
        """The decision on `new` as the version after `old`, or on a story that is given alone, as it stands.

        Raises InputError for an invalid revision.
        """
        if new is None:
            old, new = None, old
        return check_pair(old, new, self._detector, self._proposer)


def check(old: Mapping[str, Any] | None = None, new: Mapping[str, Any] | None = None) -> Decision:
    """`Checker().check`, with the models loaded once."""
    return _default().check(old, new)


@cache
def _default() -> Checker:
    return Checker()


def check_pair(old: object, new: object, detector: Detector, proposer: Proposer) -> Decision:
    """A CMS asks before it publishes, and only the caller sees the answer, so a draft is judged like any other."""
    if old is None or (isinstance(old, Mapping) and not _named(old).keys() & {"body", "status"}):
        story = _named(old or {}) | _named(new) if isinstance(new, Mapping) else new
        revisions, detector = [_revision("new", story, "check")], detector.for_audit()
    else:
        before = _revision("old", old, "check")
        revisions = [before, _revision("new", new, before.article_id)]
    now, state = datetime.now(UTC), ArticleState()
    for revision in revisions:
        status = "withdrawn" if revision.status == "withdrawn" else "published"
        revision = revision.model_copy(update={"status": status, "embargoed_until": None})
        step = detector.step(state, Arrival(revision=revision), now)
        state = step.state
    assert step.decision is not None
    return step.decision.model_copy(update={"proposal": proposer.propose([step.job])[0]}) if step.job else step.decision


def _named(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {field_name(key) or key: value for key, value in fields.items() if value is not None}


def _revision(name: str, fields: object, article_id: str) -> Revision:
    if not isinstance(fields, Mapping):
        raise InputError(f"{name} must be an object with a body and, usually, a headline")
    try:
        return parse_revision(fields if "article_id" in _named(fields) else {**fields, "article_id": article_id})
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
