"""Start `python -m MODULE` by forking an interpreter that has imported the libraries, which is most of a start.

The child is a process of its own with real signals and a real exit, and it imports all of the monitor itself.
"""

import gc
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

_LIBRARIES = (
    "aiokafka.admin anyio._backends._asyncio authlib.integrations.starlette_client bs4 dateutil.parser fastapi "
    "faust.app.base faust.tables.recovery faust.transport.drivers.aiokafka feedparser filelock ftfy httpcore httpx "
    "itsdangerous joserfc.jwt numpy platformdirs prometheus_client protego pydantic.v1 pydantic_settings rapidfuzz "
    "selectolax.lexbor sqlite3 structlog tomllib trafilatura typer uvicorn uvicorn.protocols.http.auto"
).split()
_ROOT = Path(__file__).parents[2]
_OURS = ("HEADLINE_MONITOR_", "PYTEST_", "TEST_")
_LOCK = threading.Lock()


def spawn(command, *, stdin, stdout, stderr, env, cwd=None, afresh=False):
    """As `Popen`, which it is with `afresh` or TEST_NO_FORK."""
    if afresh or os.environ.get("TEST_NO_FORK") or sys.platform != "linux" or command[:2] != [sys.executable, "-m"]:
        return subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, env=env, cwd=cwd)
    return _Forked(command, [stdin, stdout, stderr], env, cwd or Path.cwd())


@cache
def _parent(variables):
    """One for each set of variables, since libraries read them as they load. It exits when this process does."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        # Its children keep its stream objects, which remember whether they can seek, so none of the three is a file.
        streams = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return ours, subprocess.Popen([sys.executable, "-m", __name__], **streams, cwd=_ROOT, env=dict(variables))


class _Forked:
    """What the tests need of a `Popen`."""

    def __init__(self, command, streams, env, cwd):
        self.args, self.returncode = command, None
        self._news, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with _LOCK, theirs, suppress(BrokenPipeError):
            requests, self._parent = _parent(frozenset(item for item in env.items() if not item[0].startswith(_OURS)))
            request = json.dumps([command[2:], env, str(cwd)]).encode()
            socket.send_fds(requests, [request], [file.fileno() for file in (theirs, *streams)])
        self.pid = self._hear()

    def _hear(self):
        number = self._news.recv(16)
        assert number, f"the interpreter that forks has ended:\n{self._parent.communicate()[1].decode()}"
        return int(number)

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            (ending := select.poll()).register(self._news, select.POLLIN)
            if not ending.poll(timeout and timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._news:
                self.returncode = self._hear()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def _fork_on_request():
    """Returns only in a child, with its request. Whoever asked is told its id, and later its exit status."""
    requests, children = socket.socket(fileno=os.dup(0)), {}

    def reap(*_):
        for pid in list(children):
            with suppress(ChildProcessError, BrokenPipeError):
                if (ended := os.waitpid(pid, os.WNOHANG))[0]:
                    with children.pop(pid) as news:
                        news.send(b"%d" % os.waitstatus_to_exitcode(ended[1]))

    signal.signal(signal.SIGCHLD, lambda *_: None)
    woken, waking = socket.socketpair()
    waking.setblocking(False)
    signal.set_wakeup_fd(waking.fileno())
    while True:
        if woken in select.select([requests, woken], [], [])[0]:
            woken.recv(4096)
            reap()
            continue
        request, descriptors, *_ = socket.recv_fds(requests, 1 << 20, 4)
        if not request:
            for pid in children:
                os.kill(pid, signal.SIGKILL)
            os._exit(0)
        news, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
        if not (pid := os.fork()):
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for inherited in (requests, woken, waking, news, *children.values()):
                inherited.close()
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
                os.close(stream)
            return json.loads(request)
        children[pid] = news
        news.send(b"%d" % pid)
        for stream in streams:
            os.close(stream)


def _main():
    gc.disable()
    for name in _LIBRARIES:
        import_module(name)
    lemminflect = import_module("lemminflect")
    lemminflect.getAllLemmas("loads"), lemminflect.getInflection("load", "VBD")  # each reads a dictionary on first use
    gc.freeze()
    gc.enable()
    sys.argv, variables, folder = _fork_on_request()
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _main()
