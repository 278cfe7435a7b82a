import pytest
import trustme

from scripts.local_kafka import LocalKafka, free_port, why_not
from tests.support.kafka import Cluster
from tests.support.processes import eventually, run, unavailable
from tests.support.stories import mill

MODULE = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    if reason := why_not():
        unavailable(reason)
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("broker", "client"):
        _write_pkcs8(authority.issue_cert("127.0.0.1"), folder / f"{name}.pem")
    tls, sasl = (f"127.0.0.1:{free_port()}" for _ in range(2))
    config = {
        "listeners": f"SSL://{tls},SASL_SSL://{sasl}",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{MODULE}.plain.PlainLoginModule required user_desk="sesame";',
        **{
            f"listener.name.sasl_ssl.scram-sha-{n}.sasl.jaas.config": f"{MODULE}.scram.ScramLoginModule required;"
            for n in (256, 512)
        },
    }
    users = [part for n in (256, 512) for part in ("--add-scram", f"SCRAM-SHA-{n}=[name=desk,password=sesame]")]
    kafka = LocalKafka(folder, config=config, format_flags=users)
    kafka.start()
    login = {"broker": sasl, "sasl_username": "desk", "sasl_password": "sesame"}
    ways = {name: login | {"sasl_mechanism": name} for name in ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")}
    ways["certificate"] = {"broker": tls, "tls_cert_file": folder / "client.pem"}
    yield (
        kafka,
        {
            name: way | {"tls_ca_file": folder / "ca.pem", "topic_prefix": f"{name}-", "partitions": 1}
            for name, way in ways.items()
        },
    )
    kafka.stop()


def _write_pkcs8(certificate, path):
    from cryptography.hazmat.primitives import serialization as s

    key = s.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    path.write_bytes(
        key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption())
        + certificate.cert_chain_pems[0].bytes()
    )


@pytest.mark.parametrize("way", ["certificate", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_a_worker_runs_over_tls_and_sasl(secured, start, way):
    cluster = Cluster(secured[1][way])
    detector = start("worker", "detector", **cluster.given)
    cluster.put(mill(1), mill(2, "Six"))
    assert cluster.outcomes(2) == ["first_seen", "stale"]
    assert "sesame" not in detector.log


def test_a_wrong_password_is_a_clear_error(secured):
    result = run("topics", **secured[1]["PLAIN"] | {"sasl_password": "hunter2"})
    assert (result.returncode, "sasl settings" in result.stderr, "hunter2" in result.stderr) == (2, True, False)


def test_a_worker_without_its_broker_fails_its_health_check(secured, start):
    """Last in this file, since it stops the broker."""
    detector = start("worker", "detector", **secured[1]["PLAIN"]).ready()
    secured[0].stop()
    eventually(lambda: detector.process.poll() or "not answered" in detector.get("/healthz").text)
