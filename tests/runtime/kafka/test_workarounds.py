"""Each fault is forced with and without its workaround, so a Faust that no longer needs one shows up here."""

import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiokafka import codec
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from monitor.runtime.kafka import workarounds
from monitor.runtime.kafka.offsets import OffsetTracker
from monitor.runtime.kafka.stage import build_app
from monitor.settings import Settings
from tests.support.processes import eventually
from tests.support.stories import mill

PARTITION = TP("topic", 0)


@pytest.fixture
def faulty(worker, monkeypatch):
    def faulty(fault, without):
        monkeypatch.setenv("TEST_FAULT", fault)
        monkeypatch.setenv("TEST_WITHOUT", without)
        return worker("detector", command=[sys.executable, "-m", "tests.runtime.kafka.faulty_worker"])

    return faulty


@pytest.mark.parametrize(("without", "versions"), [("", [1, 2, 3]), ("tracker", [1, 3])])
def test_a_record_that_faust_drops_is_fetched_again(cluster, faulty, without, versions):
    cluster.put(mill(1), mill(2, "Six"), mill(3, "Nine"))
    faulty("dropped record", without)
    assert [decision["version"] for decision in cluster.read("decisions", len(versions))] == versions


def test_a_fatal_group_error_ends_the_worker(faulty):
    detector = faulty("group error", "")
    assert detector.process.wait(90) == 2
    assert "GroupAuthorizationFailedError" in detector.log


def test_without_the_watch_it_would_idle(faulty):
    detector = faulty("group error", "group watch").ready()
    time.sleep(3)
    assert detector.process.poll() is None


def test_a_worker_stops_cleanly_while_its_consumer_thread_starts(faulty):
    detector = faulty("late thread", "")
    assert detector.process.wait(90) == 0
    assert "RuntimeError" not in detector.log


def test_without_the_wait_the_thread_would_outlive_the_event_loop(faulty):
    detector = faulty("late thread", "wait for thread")
    eventually(lambda: "Event loop is closed" in detector.log)


@pytest.mark.parametrize(("without", "code"), [("", 0), ("stop check", 2)])
def test_a_consumer_that_has_stopped_is_asked_nothing(cluster, faulty, without, code):
    cluster.put(mill(1))
    detector = faulty("slow stop", without)
    cluster.read("decisions", 1)
    assert detector.stop(signal.SIGTERM) == code
    assert ("RuntimeError" in detector.log) == bool(without)


def test_batches_are_compressed_at_a_quick_level():
    text = Path(workarounds.__file__).read_bytes()
    assert codec.lz4_encode(text) == codec.lz4_encode(text, level=2)
    assert codec.lz4_decode(codec.lz4_encode(text)) == text


async def test_only_finished_work_is_committed_whatever_faust_has_acked():
    app = build_app(Settings(), "test")
    app.consumer._acked[PARTITION] += [0, 1, 2]
    assert driver.Consumer._new_offset(app.consumer, PARTITION) == 3
    app.consumer._acked[PARTITION] += [0, 1, 2]
    app.tracker.finished[PARTITION] = 1
    assert app.consumer._new_offset(PARTITION) == 1


async def test_a_fetch_that_spans_a_rebalance_is_put_back(monkeypatch):
    app, sought = build_app(Settings(), "test"), []

    async def fetch(*_):
        app.consumer_generation_id += 1
        return {PARTITION: [SimpleNamespace(offset=7), SimpleNamespace(offset=8)]}

    monkeypatch.setattr(driver.AIOKafkaConsumerThread, "_fetch_records", fetch)
    monkeypatch.setattr(
        workarounds._Thread, "_ensure_consumer", lambda _: SimpleNamespace(seek=lambda *to: sought.append(to))
    )
    assert await app.consumer._thread._fetch_records() == {}
    assert sought == [(PARTITION, 7)]


def test_the_tracker_tells_the_brokers_gaps_from_dropped_records():
    tracker = OffsetTracker()
    assert not tracker.accept(PARTITION, 0)
    tracker.sought(PARTITION, 3)
    tracker.fetched(PARTITION, [5, 6, 9])
    assert [tracker.accept(PARTITION, offset) for offset in (5, 5, 9)] == [True, False, False]
    assert (tracker.needed[PARTITION], tracker.outstanding(PARTITION)) == (6, 4)
