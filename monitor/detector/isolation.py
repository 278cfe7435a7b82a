"""Run the detector for a runtime: timed, and with a fault confined to the record that caused it."""

from __future__ import annotations

from datetime import datetime

from monitor import metrics
from monitor.detector.decide import Detector, Step
from monitor.detector.state import ArticleState
from monitor.intake.formats.common import as_html
from monitor.logs import where
from monitor.messages import Arrival, DeadLetter, Event


def step_or_letter(
    detector: Detector, state: ArticleState, event: Event, now: datetime, position: str
) -> Step | DeadLetter:
    try:
        with metrics.STAGE_SECONDS.labels("detector").time():
            step = detector.step(state, event, now)
    except Exception as error:
        letter = DeadLetter(
            cause=f"the detector failed: {where(error)}", position=position, article_id=event.article_id
        )
        if isinstance(event, Arrival):
            revision = event.revision.model_copy(update={"body": as_html(event.revision.body)})
            record = None if revision.is_held(now) else revision.model_dump_json(exclude_none=True)
            letter = letter.model_copy(update={"version": revision.version, "record": record})
        return letter
    return step
