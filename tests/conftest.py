import itertools
import os
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import settings

from monitor.infra.database import Database
from scripts.local_kafka import why_not
from tests.support.broker import delete_topics, share_a_broker, shared_broker
from tests.support.processes import Running, unavailable
from tests.support.servers import Mailbox, Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

BROKER = os.environ.get("TEST_KAFKA_BROKER")
SHARED = Path(__file__).parents[2] / "shared"
LONGEST = """
    detector/test_kinds_of_change runtime/kafka/test_faults training/test_training newsroom/test_desk_in_a_browser
    runtime/kafka/test_pipeline newsroom/test_work_is_kept newsroom/test_wordpress runtime/kafka/test_security
    training/test_labelled runtime/kafka/test_standby generator/test_generator newsroom/test_no_false_all_clear
    runtime/test_wrong_clock runtime/kafka/test_real_clusters newsroom/test_sign_in runtime/test_both_runtimes
    generator/test_second_opinion intake/test_sources runtime/kafka/test_deployment runtime/kafka/test_outages
    detector/test_quality newsroom/test_alerts runtime/test_serve runtime/kafka/test_workarounds
""".split()
"""These files start first, so that no worker ends alone. Those that compute are mixed with those that wait."""


def pytest_configure(config):
    """The developer's own settings must not send a test's alerts anywhere.

    Tests of the runtimes compare words, which is quick. Those that are about the reader ask for it.
    """
    for name in [
        name for name in os.environ if name.startswith("HEADLINE_MONITOR_") and not name.endswith("CACHE_DIR")
    ]:
        del os.environ[name]
    os.environ["HEADLINE_MONITOR_CONFIG"] = os.devnull
    os.environ["HEADLINE_MONITOR_DETECTOR"] = "words"
    if hasattr(config, "workerinput"):  # the other workers have a use for the other cores
        os.environ.update(HEADLINE_MONITOR_THREADS="1", OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    else:
        share_a_broker(config)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.exists():
        pytest.skip("the sample data in ../shared is not part of the project")
    return SHARED


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    if BROKER:
        return BROKER
    if reason := why_not():
        unavailable(f"{reason}; or name a broker in TEST_KAFKA_BROKER")
    return shared_broker(tmp_path_factory.mktemp("kafka"))


@pytest.fixture
def afterwards():
    """What is to be done once the test's processes have stopped."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def on_kafka(broker, afterwards):
    """Settings for topics of this test's own."""
    prefix = f"t{uuid.uuid4().hex[:8]}-"
    afterwards.callback(delete_topics, broker, prefix)
    return {"broker": broker, "topic_prefix": prefix, "partitions": 3, "session_timeout": 6}


@pytest.fixture
def start(tmp_path, afterwards):
    started, numbers = [], itertools.count()

    def start(*arguments, command=None, **given):
        defaults = {"port": 0, "data_dir": tmp_path / "data", "generator": "substitution", "settle_seconds": 0}
        log = tmp_path / f"process-{next(numbers)}.log"
        started.append(Running(arguments, log, defaults | given, *[command] * bool(command)))
        return started[-1]

    yield start
    for running in started:
        running.stop()
        print(running.log[-3000:])


@pytest.fixture(params=["embedded", "kafka"])
def either_runtime(request, start):
    if request.param == "embedded":
        return lambda **given: start("serve", **given).ready()
    kafka = request.getfixturevalue("on_kafka")
    return lambda **given: start("worker", "all", **kafka | given).ready()


@pytest.fixture
def site():
    with closing(Site()) as site:
        yield site


@pytest.fixture
def mailbox():
    with closing(Mailbox()) as mailbox:
        yield mailbox


@pytest.fixture
def database(tmp_path):
    with Database(tmp_path / "test.sqlite3") as database:
        yield database


def pytest_collection_modifyitems(config, items):
    """`make quick` leaves out what starts a process, a broker or a browser, or loads torch."""
    slow = {"start", "broker", "torch", "corpus", "shared", "browser", "wordpress", "secured", "tmp_broker", "provider"}
    for item in items:
        if slow & set(item.fixturenames):
            item.add_marker("slow")
    if hasattr(config, "workerinput"):
        places = {Path(__file__).parent / f"{name}.py": place for place, name in enumerate(LONGEST)}
        items.sort(key=lambda item: places.get(item.path, len(places)))
