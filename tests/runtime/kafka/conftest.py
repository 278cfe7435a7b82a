import pytest

from tests.support.kafka import Cluster


@pytest.fixture
def cluster(on_kafka):
    return Cluster(on_kafka)


@pytest.fixture
def worker(cluster, start):
    return lambda role, **given: start("worker", role, **cluster.given | given)
