"""One broker for all of pytest's processes, started by the first that needs it."""

import asyncio
import fcntl
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from aiokafka.admin import AIOKafkaAdminClient

from scripts.local_kafka import LocalKafka

_NOTE = "TEST_KAFKA_NOTE"
"""Names a file that has the broker's address and process id, once there is a broker."""


def share_a_broker(config):
    """For the process that outlives the others, which stops the broker."""
    note = NamedTemporaryFile("r")  # noqa: SIM115
    os.environ[_NOTE] = note.name

    def stop():
        with note, suppress(ProcessLookupError):
            if text := note.read():
                os.kill(int(text.split()[1]), signal.SIGKILL)

    config.add_cleanup(stop)


def shared_broker(folder):
    with Path(os.environ[_NOTE]).open("r+") as note:
        fcntl.flock(note, fcntl.LOCK_EX)
        if not (text := note.read()):
            kafka = LocalKafka(folder)
            note.write(text := f"{kafka.address} {kafka.start()}")
    return text.split()[0]


def delete_topics(broker, prefix):
    """Every client reads about every topic when it connects, so those left behind would slow each later test."""

    async def delete():
        admin = AIOKafkaAdminClient(bootstrap_servers=broker)
        try:
            await admin.start()
            if topics := [name for name in await admin.list_topics() if name.startswith(prefix)]:
                await admin.delete_topics(topics)
        finally:
            await admin.close()

    with ThreadPoolExecutor() as pool:  # Playwright may have this thread's event loop
        pool.submit(asyncio.run, delete()).result()
