"""A real Apache Kafka on loopback, from its Maven artifacts. `make kafka` runs this file; the tests import it."""

from __future__ import annotations

import argparse
import fcntl
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
POM, LIBS = ROOT / "scripts" / "kafka" / "pom.xml", ROOT / "build" / "kafka" / "libs"

_CLUSTER_ID = "aGVhZGxpbmUtbW9uaXRvcg"


def why_not() -> str | None:
    """What this machine lacks to run a broker."""
    if not shutil.which("java"):
        return "Kafka needs Java 17 or later, and there is no `java` on the PATH"
    if not LIBS.exists() and not shutil.which("mvn"):
        return "Kafka's jars are fetched with Maven, and there is no `mvn` on the PATH"
    return None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _class_path() -> str:
    with POM.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        if not LIBS.exists():
            partial = LIBS.with_name("libs-partial")
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            subprocess.run(["mvn", "--quiet", "--batch-mode", "--file", POM, *goal], check=True, stdout=sys.stderr)
            partial.rename(LIBS)
    return str(LIBS / "*")


class LocalKafka:
    def __init__(
        self, folder: Path, port: int | None = None, config: Mapping[str, str] = {}, format_flags: Sequence[str] = ()
    ) -> None:
        self.folder, self.port = folder, port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._process: subprocess.Popen[bytes] | None = None
        controller = f"127.0.0.1:{free_port()}"
        listeners = ",".join(filter(None, [f"PLAINTEXT://{self.address}", config.get("listeners")]))
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
            "log.dirs": folder / "data",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "auto.create.topics.enable": "false",
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            **config,
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": listeners,
        }
        folder.mkdir(parents=True, exist_ok=True)
        self._properties = folder / "server.properties"
        self._properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        flags = ["--cluster-id", _CLUSTER_ID, "--config", str(self._properties), "--ignore-formatted", *format_flags]
        if self._java("kafka.tools.StorageTool", "format", *flags).wait():
            raise RuntimeError(f"Kafka could not format its folder:\n{self._log()[-2000:]}")

    def start(self) -> int:
        """Returns the id of its process."""
        starts = self._log().count("Kafka Server started")
        self._process = self._java("kafka.Kafka", str(self._properties))
        deadline = time.monotonic() + 120
        while self._log().count("Kafka Server started") == starts:
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"Kafka did not start:\n{self._log()[-2000:]}")
            time.sleep(0.2)
        return self._process.pid

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self._process:
            self._process.send_signal(how)
            self._process.wait()

    def wait(self) -> None:
        if self._process:
            self._process.wait()

    def _java(self, *arguments: str) -> subprocess.Popen[bytes]:
        # The quick compiler alone starts in half the time, and leaves the cores to the workers.
        options = ["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", _class_path()]
        with (self.folder / "kafka.log").open("ab") as log:
            return subprocess.Popen(["java", *options, *arguments], stdout=log, stderr=log)

    def _log(self) -> str:
        return (self.folder / "kafka.log").read_text(errors="replace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--folder", type=Path, default=LIBS.with_name("broker"))
    arguments = parser.parse_args()
    if reason := why_not():
        sys.exit(reason)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    kafka = LocalKafka(arguments.folder, arguments.port)
    try:
        kafka.start()
        print(f"Kafka is listening on {kafka.address}, with its data in {kafka.folder}. Ctrl-C stops it.", flush=True)
        kafka.wait()
    except KeyboardInterrupt:
        kafka.stop(signal.SIGTERM)
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
