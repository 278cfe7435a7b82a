"""Run the real command, as a user would."""

import json
import os
import signal
import ssl
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import httpx
import pytest

from tests.support.forking import spawn

COMMAND = [sys.executable, "-m", "monitor"]
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""For plain HTTP. Without one, httpx reads every root certificate for each request."""


def variables(settings):
    return os.environ | {f"HEADLINE_MONITOR_{name.upper()}": str(value) for name, value in settings.items()}


def run(*arguments, input=None, cwd=None, afresh=False, **settings):
    command, (reading, writing) = [*COMMAND, *map(str, arguments)], os.pipe()
    with TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        with os.fdopen(reading) as stdin:
            streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
            process = spawn(command, **streams, env=variables(settings), cwd=cwd, afresh=afresh)
        try:
            with suppress(BrokenPipeError), os.fdopen(writing, "w") as pipe:
                pipe.write(input or "")
            status = process.wait()
        finally:
            process.send_signal(signal.SIGKILL)
        stdout.seek(0), stderr.seek(0)
        return subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())


def succeed(*arguments, **options):
    result = run(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def json_lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def parsed(text):
    return [json.loads(line) for line in text.split("\n") if line]


def eventually(check, seconds=90):
    """The first truthy value of `check`."""
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, f"still {found!r} after {seconds} s"
        time.sleep(0.1)
    return found


def unavailable(reason):
    """What a machine lacks is a skip, except under .ci/run, which installs it all. No CI may skip Kafka."""
    is_required = os.environ.get("TEST_SKIP_NOTHING") or (os.environ.get("CI") and reason.startswith("Kafka"))
    (pytest.fail if is_required else pytest.skip)(reason)


class Running:
    """`serve` or a worker, on a port of its own."""

    def __init__(self, arguments, log, settings, command=COMMAND):
        self._command, self.log_path, self.settings = [*command, *map(str, arguments)], log, settings
        self.start(afresh=False)

    def start(self, afresh=True):
        """A restart is a new interpreter, so that nothing stored can depend on the last one's hash seed."""
        self.log_path.write_text("")
        with self.log_path.open("ab") as log, Path(os.devnull).open() as nothing:
            streams = {"stdin": nothing, "stdout": log, "stderr": log}
            self.process = spawn(self._command, **streams, env=variables(self.settings), afresh=afresh)
        return self

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def url(self):
        def address():
            assert self.process.poll() is None, self.log
            return next(
                (json.loads(line)["address"] for line in self.log.split("\n")[:-1] if '"listening"' in line), None
            )

        return eventually(address)

    def ready(self):
        eventually(lambda: self.get("/readyz").is_success)
        return self

    def get(self, path, **options):
        return httpx.get(self.url + path, timeout=60, verify=TLS, **options)

    def post(self, path, json=None, **options):
        return httpx.post(self.url + path, json=json, timeout=60, verify=TLS, **options)

    def request(self, method, path):
        return httpx.request(method, self.url + path, timeout=60, verify=TLS)

    def submit(self, *revisions):
        response = self.post("/v1/revisions", list(revisions))
        assert response.status_code == 202, response.text

    def proposals(self, **filters):
        return self.get("/v1/proposals", params=filters).json()

    def timeline(self, article_id):
        return [
            entry["outcome"] for entry in reversed(self.get("/v1/timeline", params={"article_id": article_id}).json())
        ]

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        return self.process.wait(40)
