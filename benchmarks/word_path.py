"""Print the revisions a second that one process parses, validates, decides and stores, after a tenth as a warm-up.

It runs on this tree and on the first release's, whichever PYTHONPATH names.
"""

from __future__ import annotations

import importlib
import sys
import time
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

from monitor.detector.state import ArticleState
from monitor.intake.documents import ReadOptions
from monitor.intake.read import read_bytes
from monitor.intake.validate import validate
from monitor.messages import Arrival, Revision
from monitor.settings import Settings

FOREIGN = [
    b'{"article_id": "x", "headline": "Vier Verletzte", "body": "%s Menschen wurden beim Brand verletzt."}' % n
    for n in (b"Vier", b"Sechs")
]
"""A made-up story that loads the dictionary and the language model, which a process does once."""


def main() -> None:
    assemble = importlib.import_module(
        "monitor.runtime.assemble" if find_spec("monitor.runtime") else "monitor.assemble"
    )
    detector, states, now = assemble.build_detector(Settings()), dict[str, bytes](), datetime.now(UTC)
    lines = Path(sys.argv[1]).read_bytes().splitlines()
    warm_up = len(lines) // 10
    for part in ([*FOREIGN, *lines[:warm_up]], lines[warm_up:]):
        started = time.perf_counter()
        for line in part:
            (record,) = read_bytes(line, "bench", ReadOptions())
            revision = validate(record)
            assert isinstance(revision, Revision)
            stored = states.get(revision.article_id)
            step = detector.step(
                ArticleState.decode(stored) if stored else ArticleState(), Arrival(revision=revision), now
            )
            states[revision.article_id] = step.state.encode()
    print(len(part) / (time.perf_counter() - started))


if __name__ == "__main__":
    main()
