import asyncio
import gzip
import json
import shutil
import signal
import subprocess
from collections import Counter

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic

from monitor.messages import Job
from monitor.runtime.kafka.topics import open_admin
from monitor.settings import Settings
from scripts.chaos_checks import MUST_BE_ZERO, compare
from tests.support.processes import eventually, json_lines, parsed, run, succeed, unavailable
from tests.support.stories import body, decide, mill


@pytest.mark.parametrize(("store", "how"), [("memory", signal.SIGTERM), ("rocksdb", signal.SIGKILL)])
def test_a_restarted_detector_still_diffs_against_the_version_from_before(cluster, worker, store, how):
    detector = worker("detector", state_store=store)
    worker("generator", generator="auto" if store == "memory" else "substitution")
    succeed("send", "-", input=json_lines([mill(1)]), **cluster.given)
    cluster.read("state", 1)
    assert detector.stop(how) == (0 if how == signal.SIGTERM else -9)
    detector.start()
    cluster.put(mill(2, "Six"))
    (proposal,) = cluster.read("proposals", 1)
    assert proposal["proposed_headline"] == "Six injured in fire at Orlby flour mill"
    assert proposal["generator"] == ("bart" if store == "memory" else "substitution")
    assert proposal["evidence"][0]["old"].startswith("Four people")
    assert cluster.outcomes(2) == ["first_seen", "stale"]
    assert parsed(succeed("tail", "--once", **cluster.given)) == [proposal]
    assert 'revisions_total{outcome="stale"} 1.0' in detector.get("/metrics").text


@pytest.mark.parametrize(("name", "generator", "count"), [("articles", "substitution", 557), ("leads", "auto", 150)])
def test_real_histories_give_what_replay_gives(shared, cluster, worker, tmp_path, name, generator, count):
    lines = gzip.decompress((shared / "data" / f"{name}-valid.jsonl.gz").read_bytes()).splitlines(keepends=True)
    (path := tmp_path / "histories.jsonl").write_bytes(b"".join(lines[:count]))
    succeed("send", path, **cluster.given)
    replayed = parsed(succeed("replay", path, "--all", afresh=True, generator=generator))
    worker("detector"), worker("generator", generator=generator)

    def by_place_in_history(decisions):
        counts = Counter()
        return [
            (counts.update([d["article_id"]]) or f"{d['article_id']} {counts[d['article_id']]}", d) for d in decisions
        ]

    expected, decisions = (
        dict(by_place_in_history(replayed)),
        by_place_in_history(cluster.read("decisions", len(replayed), 300)),
    )
    eventually(lambda: not compare(expected, decisions, cluster.read("proposals"))["proposals lost"], 300)
    counts = compare(expected, decisions, cluster.read("proposals"))
    print(counts)
    assert ([name for name in MUST_BE_ZERO if counts[name]], counts["proposals"] > 2) == ([], True)


def test_other_peoples_producers(cluster, worker):
    """kcat is built on librdkafka, which shares no code and no partitioner with the monitor."""
    if not shutil.which("kcat"):
        unavailable("kcat is not installed")
    worker("detector")
    keyed = ["-K", "|"]
    ways = [
        ("", ["-z", "gzip"]),
        ("wrong|", ["-z", "snappy", *keyed]),
        ("mill|", ["-z", "lz4", *keyed]),
        ("", ["-z", "zstd", "-p", "2"]),
    ]
    kcat = ["kcat", "-P", "-b", cluster.settings.broker, "-t", cluster.topics.revisions]
    for version, ((key, flags), toll) in enumerate(zip(ways, ("Four", "Six", "Four", "Nine"), strict=True), start=1):
        subprocess.run([*kcat, *flags], input=key + json_lines([mill(version, toll)]), text=True, check=True)
        cluster.outcomes(version)
    assert cluster.outcomes(4) == ["first_seen", "stale", "fits", "stale"]
    subprocess.run([*kcat, "-Z", *keyed], input="mill|\n", text=True, check=True)
    cluster.put(b" ", partition=None, key="mill")
    assert [letter["cause"] for letter in cluster.read("dead_letters", 1)] == ["the record is empty"]
    assert len(cluster.outcomes(5)) == 5


def test_bad_records_are_lettered_and_can_be_sent_again(cluster, worker, tmp_path):
    cluster.put(b"{oops", mill(1), {"key": "mill", "version": 2, "text": body("Six")})
    cluster.put(b"not an event", topic="events")
    cluster.put(b"not a job", topic="jobs")
    worker("all")
    letters = {letter["cause"][:10]: letter["position"] for letter in cluster.read("dead_letters", 4)}
    assert letters["not JSON: "] == f"{cluster.topics.revisions}, partition 0, offset 0"
    (path := tmp_path / "letters.jsonl").write_text(succeed("dead-letters", **cluster.given))
    result = run(
        "dead-letters", "--resend", path, mapping=json.dumps({"article_id": "key", "body": "text"}), **cluster.given
    )
    assert (result.returncode, "Sent 1 again; 3 still rejected" in result.stderr) == (1, True), result.stderr
    assert cluster.read("proposals", 1)[0]["version"] == 2


def test_an_aborted_transaction_is_not_read(cluster, worker):
    async def transact():
        async with AIOKafkaProducer(
            bootstrap_servers=cluster.settings.broker, transactional_id=cluster.topics.revisions
        ) as producer:
            for revision, commit in ((mill(1), True), (mill(2, "Nine"), False), (mill(3, "Six"), True)):
                await producer.begin_transaction()
                await producer.send_and_wait(cluster.topics.revisions, json.dumps(revision).encode(), partition=0)
                await (producer.commit_transaction() if commit else producer.abort_transaction())

    asyncio.run(transact())
    worker("detector")
    assert [decision["version"] for decision in cluster.read("decisions", 2)] == [1, 3]


def test_under_a_backlog_only_a_storys_newest_job_is_written(cluster, worker):
    tolls = [str(number) for number in range(20, 50)]
    decisions = decide(mill(1), *(mill(version, toll) for version, toll in enumerate(tolls, 2)), generator="copy")
    for decision, toll in zip(decisions[1:], tolls, strict=True):
        job = Job(proposal=decision.proposal, old_body=body(), new_body=body(toll))
        cluster.put(job.encode(), topic="jobs", key="mill", headers={"sequence": str(job.proposal.sequence)})
    worker("generator")
    eventually(lambda: cluster.read("proposals", 1)[-1]["proposed_headline"].startswith("49 injured"))
    assert len(cluster.read("proposals")) < 5


def test_a_frozen_workers_late_write_is_ignored_and_repaired(cluster, worker):
    detector = worker("detector")
    cluster.put(mill(1), mill(2, "Six", headline="Six injured in fire at Orlby flour mill"))
    cluster.read("state", 2)
    detector.stop(signal.SIGTERM)
    older, newer = cluster.records("state")
    cluster.put(older.value, topic="state", key="mill", partition=older.partition)
    detector.start()
    assert cluster.read("state", 4)[-1] == json.loads(newer.value)
    cluster.put(mill(2, "Six", headline="Six injured in fire at Orlby flour mill"))
    assert cluster.outcomes(3)[-1] == "duplicate"


def test_a_verdict_is_published(cluster, worker):
    desk = worker("all").ready()
    cluster.put(mill(1), mill(2, "Six"))
    desk.post(f"/v1/proposals/{eventually(desk.proposals)[0]['proposal_id']}/verdict", {"action": "accept"})
    assert cluster.read("feedback", 1)[0]["headline"].startswith("Six injured")
    assert cluster.read("proposals", 2)[1]["reason"] == "An editor accepted the proposal."


def test_a_topic_with_wrong_settings_is_found_and_stops_a_worker(on_kafka):
    name = on_kafka["topic_prefix"] + "headline-state"

    async def create():
        async with open_admin(Settings(**on_kafka)) as admin:
            await admin.create_topics([NewTopic(name, 2, 1)])

    asyncio.run(create())
    for command in (["topics"], ["doctor", "--generator", "copy"], ["worker", "detector", "--port", 0]):
        result = run(*command, **on_kafka)
        assert result.returncode
        assert f"--topic {name} --add-config cleanup.policy=compact" in result.stdout + result.stderr
