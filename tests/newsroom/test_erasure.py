"""Erasing a story, and forgetting verdicts after their time. The stories are made up."""

import getpass
import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from monitor.brands import ALL_BRANDS
from monitor.errors import StorageError
from monitor.infra.database import Database
from monitor.messages import Erasure, Job
from monitor.newsroom.activity import list_activity
from monitor.newsroom.desk import views
from monitor.newsroom.desk.board import Board
from monitor.newsroom.desk.export import export_desk
from monitor.newsroom.desk.queue import Filters, Queue
from monitor.newsroom.desk.verdicts import VerdictRequest, Verdicts
from monitor.newsroom.erasure import ARTICLE_ID_IN, erase, scrubbing_transaction
from monitor.newsroom.reports import Reports
from tests.support.desk import stale
from tests.support.processes import eventually, parsed, run
from tests.support.stories import REST, decide, mill

SENTENCE = "Quentin Zarbo, of Wexcombe, was questioned by police."
TRACES = ("zarbo", "wexcombe")


def private(version, toll, **fields):
    body = f"{toll} people have been injured in a fire at Zarbo's flour mill.\n{SENTENCE}\n{REST}"
    headline, url = "Four injured in fire at Zarbo's flour mill", "https://courier.example/zarbo"
    return {"article_id": "private", "version": version, "headline": headline, "body": body, "url": url} | fields


def files_with_traces(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if any(word.encode() in path.read_bytes().lower() for word in TRACES)]


@pytest.mark.parametrize("how", ["the route", "the command", "the command, after a kill"])
def test_no_byte_of_an_erased_story_is_left_in_the_data_folder(start, site, tmp_path, how):
    site.pages["/down"] = (503, {}, "")
    monitor = start("serve", notify=f"{site.url}/down", cms_webhook=f"{site.url}/down", undo_seconds=120).ready()
    folder = tmp_path / "data"

    def judge(**judgement):
        proposal = eventually(lambda: monitor.proposals(article_id="private"))[0]["proposal_id"]
        assert monitor.post(f"/v1/proposals/{proposal}/verdict", judgement).is_success

    stale(monitor, "kept")
    monitor.submit(private(1, "Four"), private(2, "Six"))
    judge(action="dismiss", reason="Zarbo's lawyer called")
    assert monitor.post("/v1/flags", {"article_id": "private"}).is_success
    judge(action="edit", headline="Six hurt at Zarbo's mill", undoable=True)
    monitor.submit(private(3, "Nine", status="draft"))
    assert monitor.post("/v1/revisions", private("soon", "Ten")).status_code == 422
    eventually(lambda: site.seen("/down"))
    assert files_with_traces(folder)

    if how == "the route":
        assert monitor.post("/v1/erasures", {"article_id": "private", "editor": "Legal"}).json()["was_known"]
    else:
        port = monitor.url.rpartition(":")[2]
        if "kill" in how:
            monitor.stop()
        result = run("erase", "private", data_dir=folder, port=port)
        assert (result.returncode, result.stderr) == (0, "Erased private.\n")

    assert files_with_traces(folder) == []
    assert not any(word in monitor.log.lower() for word in TRACES)
    if "kill" in how:
        monitor.start().ready()
    assert ([p["article_id"] for p in monitor.proposals(status="all")], monitor.get("/v1/feedback").text) == (
        ["kept"],
        "",
    )
    last = monitor.get("/v1/activity").json()[0]
    who = "Legal" if how == "the route" else f"{getpass.getuser()} (command line)"
    assert (last["action"], last["article_id"], last["editor"]) == ("erase", "private", who)


def test_a_story_that_is_sent_again_starts_anew_and_a_mistyped_id_is_never_known(start):
    monitor = start("serve").ready()
    stale(monitor, "a")
    (before,) = monitor.proposals()
    answers = [monitor.post("/v1/erasures", {"article_id": name}).json()["was_known"] for name in "abb"]
    stale(monitor, "a")
    assert (answers, monitor.timeline("a")) == ([True, False, False], ["first_seen", "stale"])
    assert monitor.proposals()[0]["sequence"] > before["sequence"]


def test_no_table_is_forgotten(database):
    """A new table belongs in ARTICLE_ID_IN, unless it can hold nothing of a story but its id."""
    tables = {name for (name,) in database.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}
    without_text = {"meta", "sqlite_sequence", "reports", "deliveries", "sessions", "erasures"}
    assert tables - ARTICLE_ID_IN.keys() == without_text | {"activity"}


@pytest.fixture
def desk(database):
    return Verdicts(Board(database), Reports(database), lambda _: [], {})


def opened(desk, name, now=None):
    revisions = mill(1, article_id=name), mill(2, "Six", article_id=name)
    proposal = decide(*revisions, now=now or datetime.now(UTC))[1].proposal
    desk.board.record(proposal)
    return proposal


def test_a_scrub_that_failed_is_done_when_the_erasure_comes_again(database):
    def deliver():
        with scrubbing_transaction(database):
            erase(database, erasure)

    def on_disk():
        return b"".join(path.read_bytes() for path in database.path.parent.iterdir())

    erasure = Erasure(article_id="mill", erased_at=datetime.now(UTC))
    database.run("INSERT INTO articles (article_id, state) VALUES ('mill', 'a private name')")
    database.rows("PRAGMA busy_timeout = 0")
    with Database(database.path, read_only=True) as other:
        other.rows("BEGIN")
        other.rows("SELECT * FROM articles")
        with pytest.raises(StorageError, match="another process is reading"):
            deliver()
    assert b"a private name" in on_disk()
    deliver()
    assert b"a private name" not in on_disk()


def test_cards_keep_their_numbers_when_the_file_is_rewritten(desk):
    """Open desks know a card by its rowid, which SQLite's VACUUM keeps only in a table that has an index."""
    queue = Queue(desk)

    def numbers():
        return {card["article_id"]: card["number"] for card in json.loads(queue.look(Filters(), 0, []))["cards"]}

    proposals = [opened(desk, name) for name in "abcde"]
    before = numbers()
    for name in "ace":
        desk.erase(Erasure(article_id=name, erased_at=datetime.now(UTC)))
    desk.board.record(proposals[0])  # as a topic may deliver it again
    opened(desk, "f")
    assert numbers() == {"b": before["b"], "d": before["d"], "f": before["e"] + 1}
    assert json.loads(queue.look(Filters(), 1, list(before.values())))["gone"] == [before[name] for name in "ace"]


def test_verdicts_and_reported_misses_are_forgotten_after_their_days(desk, database):
    long_ago = datetime.now(UTC) - timedelta(days=31)
    for name, at in (("old", long_ago), ("new", datetime.now(UTC))):
        desk.give(opened(desk, name).proposal_id, VerdictRequest(action="edit", headline=f"{name}ish", editor="Ed"))
        flagged = opened(desk, f"{name} miss", at).model_copy(update={"flagged_by": "Ed"})
        desk.board.keep_bodies(Job(proposal=flagged, old_body="", new_body=f"The {name} miss."))
    database.run("UPDATE verdicts SET decided_at = ? WHERE rowid = 1", long_ago.timestamp())
    database.run("UPDATE activity SET at = ? WHERE article_id = 'old'", long_ago.timestamp())
    desk.board.forget_verdicts(30)
    verdict, miss = parsed("".join(export_desk(database, "labelled")))
    assert ("newish" in verdict["mended"], "new miss" in miss["new_body"]) == (True, True)
    assert [(e.editor, e.detail) for e in list_activity(database, ALL_BRANDS)] == [("Ed", "newish"), ("Ed", None)]
    assert [len(views.closed_rows(database, ALL_BRANDS, word, 9)) for word in ("oldish", "newish")] == [0, 1]


def test_serve_applies_verdict_days(start, tmp_path):
    with Database(tmp_path / "data" / "monitor.sqlite3") as database:
        desk = Verdicts(Board(database), Reports(database), lambda _: [], {})
        for name in ("old", "new"):
            desk.give(opened(desk, name).proposal_id, VerdictRequest(action="accept"))
        database.run("UPDATE verdicts SET decided_at = ? WHERE rowid = 1", time.time() - 8 * 86_400)
    monitor = start("serve", verdict_days=7).ready()
    assert eventually(lambda: [v["article_id"] for v in parsed(monitor.get("/v1/feedback").text)] == ["new"])
