"""The command, with one of Faust's faults forced (FAULT) and, optionally, one workaround taken out (WITHOUT)."""

import asyncio
import os

from aiokafka.errors import GroupAuthorizationFailedError
from faust.tables.recovery import Recovery
from faust.transport.drivers import aiokafka as driver

from monitor.cli import main
from monitor.runtime.kafka import offsets as tracker
from monitor.runtime.kafka import workarounds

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

if WITHOUT == "tracker":
    tracker.OffsetTracker.accept = lambda *_: True
    tracker.OffsetTracker.outstanding = lambda *_: 0
if WITHOUT == "group watch":
    workarounds.App.group_error = lambda _: None

main()
