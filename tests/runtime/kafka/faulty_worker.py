"""The command, with one of Faust's faults forced (FAULT) and, optionally, one workaround taken out (WITHOUT)."""

import asyncio
import os
import signal
import threading

from aiokafka.errors import GroupAuthorizationFailedError
from faust.tables.recovery import Recovery
from faust.transport.drivers import aiokafka as driver
from mode.threads import WorkerThread

from monitor.cli import main
from monitor.runtime.kafka import offsets as tracker
from monitor.runtime.kafka import stage, workarounds

FAULT, WITHOUT = (os.environ.get(name) for name in ("TEST_FAULT", "TEST_WITHOUT"))

if FAULT == "dropped record":
    # What Faust does with a record that meets a rebalance: it is acked, and never reaches the agent.
    to_message, dropped = driver.Consumer._to_message, []

    def dropping(self, tp, record):
        message = to_message(self, tp, record)
        if tp.topic.endswith("revisions") and record.offset == 1 and not dropped:
            dropped.append(message)
            message.generation_id = -1
        return message

    driver.Consumer._to_message = dropping

if FAULT == "group error":
    recovered = Recovery.on_recovery_completed

    async def failing(self, *arguments):
        await recovered(self, *arguments)
        await asyncio.sleep(0.5)
        self.app._client._coordinator._pending_exception = GroupAuthorizationFailedError()

    Recovery.on_recovery_completed = failing

if FAULT == "late thread":
    run = WorkerThread.run

    def late(self):
        os.kill(os.getpid(), signal.SIGTERM)
        threading.main_thread().join(None if WITHOUT else 1)
        run(self)

    WorkerThread.run = late

if FAULT == "slow stop":
    # As when another of the worker's apps takes longer to drain.
    stop, stage._NEW_TOPIC_SECONDS = workarounds.App.stop, 0.2

    async def lingering(self):
        await stop(self)
        await asyncio.sleep(1)

    workarounds.App.stop = lingering

if WITHOUT == "wait for thread":
    del workarounds._Thread.stop
if WITHOUT == "stop check":
    workarounds.App._in_thread = lambda self, call: self.consumer._thread.call_thread(call)
if WITHOUT == "tracker":
    tracker.OffsetTracker.accept = lambda *_: True
    tracker.OffsetTracker.outstanding = lambda *_: 0
if WITHOUT == "group watch":
    workarounds.App.group_error = lambda _: None

main()
