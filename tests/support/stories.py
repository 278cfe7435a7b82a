"""Made-up stories, and a short way to run them through the core."""

from datetime import UTC, datetime
from functools import cache

from monitor.intake.validate import Record
from monitor.runtime.assemble import build_detector, build_proposer
from monitor.runtime.replay import replay
from monitor.settings import Settings

NOW = datetime(2030, 5, 1, 12, tzinfo=UTC)
HEADLINE = "Four injured in fire at Orlby flour mill"
REST = (
    "Crews from three towns were called to the riverside site shortly before dawn.\n"
    "The mill's owner said that the night shift had been clearing a blocked chute when the alarm sounded.\n"
    "People living nearby have been told to keep their windows shut until the smoke clears.\n"
    "The towpath is closed, and boats are being held at the lock while the walls are inspected."
)


def body(toll="Four", rest=REST):
    return f"{toll} people have been injured in a fire at a flour mill in Orlby.\n{rest}"


def mill(version, toll="Four", **fields):
    return {"article_id": "mill", "version": version, "headline": HEADLINE, "body": body(toll)} | fields


@cache
def core(generator="substitution", **settings):
    loaded = Settings(generator=generator, **settings)
    return build_detector(loaded), build_proposer(loaded)


def decide(*revisions, now=NOW, **settings):
    records = (Record(f"item {number}", fields) for number, fields in enumerate(revisions, start=1))
    return list(replay(records, *core(**settings), lambda: now))


def outcomes(*revisions, **settings):
    return [decision.outcome for decision in decide(*revisions, **settings)]


def update(headline, old, new, **settings):
    """The decision on one change of the body."""
    first = {"article_id": "a", "version": 1, "headline": headline, "body": old}
    return decide(first, first | {"version": 2, "body": new}, **settings)[1]
