"""Topics that are deleted, and a broker that is away for long."""

import asyncio
import signal
import time

from monitor.runtime.kafka.connection import Outgoing, open_publisher
from tests.support.kafka import delete_topic
from tests.support.processes import eventually
from tests.support.stories import mill


def test_a_revisions_topic_that_is_created_anew_is_read_from_its_start(cluster, worker):
    detector, desk = worker("detector", session_timeout=30), worker("desk")
    cluster.put(mill(1), mill(2), mill(3))
    cluster.outcomes(3)
    desk.ready()  # a worker that is still starting would create the deleted topic again

    delete_topic(cluster, "revisions", lambda: eventually(lambda: "does not exist" in detector.get("/healthz").text))
    cluster.put(mill(4), mill(5))
    cluster.outcomes(5)
    for versions in ([6], [7, 8, 9]):  # unseen by the worker, it becomes shorter than it was, and then longer
        time.sleep(4)
        detector.process.send_signal(signal.SIGSTOP)
        delete_topic(cluster, "revisions")
        cluster.put(*(mill(version, article_id=f"story {version}") for version in versions))
        detector.process.send_signal(signal.SIGCONT)
        eventually(lambda last=versions[-1]: len({d["version"] for d in cluster.read("decisions")}) == last)
    eventually(lambda: len(desk.ready().timeline("mill")) == 5)
    assert detector.get("/healthz").is_success


def test_a_record_that_has_waited_long_for_a_leader_is_not_dropped(cluster, monkeypatch):
    """A broker that is starting answers for a moment that its partitions have no leader."""

    async def publish():
        async with open_publisher(cluster.settings) as publisher:
            record, producer = Outgoing(cluster.topics.revisions, None, b"{}", partition=0), publisher._producer
            await publisher.publish([record])
            with monkeypatch.context() as outage:
                outage.setattr(producer.client.cluster, "leader_for_partition", lambda _: -1)
                waiting = asyncio.create_task(publisher.publish([record]))
                await asyncio.sleep(0.2)
                for (batch,) in producer._message_accumulator._batches.values():
                    batch._ctime -= 74
                await asyncio.sleep(1)
            return await waiting + await publisher.publish([record])

    assert asyncio.run(publish()) == [1, 2]
