"""What each release stored opens whole. The record scripts had the released code write format_1 and format_2."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from monitor.generator.bart.generator import load_bart
from monitor.infra.paths import MODELS
from monitor.runtime.assemble import load_checker, load_reader
from monitor.settings import Settings
from tests.released.record import NEVER_EXPIRES, PROMPT
from tests.released.record_format_2 import judge
from tests.support.kafka import Cluster
from tests.support.processes import eventually, parsed, succeed
from tests.support.stories import body, mill

STORED = Path(__file__).with_name("format_1")


def carries_on(monitor):
    eventually(
        lambda: (
            {p["article_id"]: p["status"] for p in monitor.proposals(status="all")}
            == {"open": "open", "dismissed": "resolved", "withdrawn": "withdrawn"}
        )
    )
    (before,) = monitor.proposals()
    assert before["proposed_headline"] == "Six injured in fire at Orlby flour mill"
    longer = body("Six") + "\nIt rained."
    monitor.submit(*(mill(3, article_id=name, body=longer) for name in ("open", "dismissed")))
    monitor.submit(mill(1, article_id="withdrawn"), mill(1, article_id="embargoed", status="draft"))
    last = {"open": "stale", "dismissed": "fits", "withdrawn": "late", "embargoed": "late"}
    eventually(lambda: {name: monitor.timeline(name)[-1] for name in last} == last)
    (after,) = eventually(lambda: [p for p in monitor.proposals() if p["sequence"] == 2])
    assert after["proposal_id"] == before["proposal_id"]
    assert "Eleven" not in monitor.log + monitor.get("/v1/proposals?status=all").text


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_the_database(start, tmp_path, name):
    with closing(sqlite3.connect(tmp_path / "monitor.sqlite3")) as database:
        database.executescript((STORED.with_name(name) / "database.sql").read_text())
    monitor = start("serve", data_dir=tmp_path, expire_days=NEVER_EXPIRES).ready()
    assert [(f["action"], f["editor"]) for f in parsed(monitor.get("/v1/feedback").text)] == [("dismiss", "Night desk")]
    assert [card["article_id"] for card in monitor.get("/v1/board/closed?q=night+desk").json()] == ["dismissed"]
    assert "no-body" in succeed("dead-letters", "--data-dir", tmp_path)
    carries_on(monitor)


def test_new_workers_take_over_the_topics(start, on_kafka):
    cluster = Cluster(on_kafka | {"partitions": 1})
    for record in parsed((STORED / "topics.jsonl").read_text().replace("PREFIX-", on_kafka["topic_prefix"])):
        if record["topic"] not in ("revisions", "events"):  # those were consumed
            # This topic's offsets start again from 0, where a real one's would go on.
            record["headers"] = {k: f"earlier {v}" if k == "position" else v for k, v in record["headers"].items()}
            cluster.put(record["value"].encode(), topic=record["topic"], key=record["key"], headers=record["headers"])
    carries_on(start("worker", "all", **cluster.given, expire_days=NEVER_EXPIRES).ready())


@pytest.mark.parametrize("name", ["export", "adapter"])
def test_a_model_gives_what_it_gave(name, tmp_path, monkeypatch):
    monkeypatch.chdir(STORED)
    model = load_bart(Path(name), tmp_path, "cpu", 1, "float32")
    visible = np.tri(len(PROMPT), len(PROMPT) + 1, 1, np.bool_) & (np.arange(len(PROMPT) + 1) > 0)
    found = model.decode(model.start(model.encode([PROMPT])), np.array([PROMPT]), visible[None])[0, -1, :8]
    assert found.tolist() == pytest.approx(json.loads(Path("log_probs.json").read_text())[name], abs=1e-3)


@pytest.mark.parametrize("name", ["export", "adapter"])
def test_a_batch_goes_on_after_one_of_its_articles_has_finished(name, tmp_path, monkeypatch):
    monkeypatch.chdir(STORED)
    model = load_bart(Path(name), tmp_path, "cpu", 1, "float32")
    visible = np.tri(len(PROMPT), len(PROMPT) + 1, 1, np.bool_) & (np.arange(len(PROMPT) + 1) > 0)
    prompts = np.array([PROMPT[::-1], PROMPT])
    cache = model.start(model.encode(prompts.tolist()))
    model.decode(cache, prompts[:, :3], np.stack([visible[:3, :4]] * 2))
    model.keep(cache, [1])
    found = model.decode(cache, prompts[1:, 3:], visible[None, 3:])[0, -1, :8]
    assert found.tolist() == pytest.approx(json.loads(Path("log_probs.json").read_text())[name], abs=1e-3)


def test_a_reader_a_gate_and_a_ranking_give_what_they_gave(tmp_path, monkeypatch):
    monkeypatch.chdir(STORED.with_name("format_2"))
    assert judge(tmp_path) == pytest.approx(json.loads(Path("scores.json").read_text()), abs=1e-3)


def test_settings_that_name_the_checker_that_was_shipped_get_the_reader():
    settings = Settings(detector="reader", checker=MODELS / "checker-adapter")
    assert load_checker(settings) is load_reader(settings)
