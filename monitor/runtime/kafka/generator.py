"""The generator on Kafka: jobs in, proposals out."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from monitor.generator.propose import Proposer
from monitor.infra import metrics
from monitor.infra.logs import log_proposal
from monitor.messages import DeadLetter, Job
from monitor.runtime.kafka.connection import Outgoing, Publisher
from monitor.runtime.kafka.envelopes import POSITION, SEQUENCE
from monitor.runtime.kafka.stage import Delivery
from monitor.runtime.kafka.topics import Topics
from monitor.runtime.step import skip_if_superseded


@dataclass
class KafkaGenerator:
    proposer: Proposer
    topics: Topics
    publisher: Publisher
    _has_waited: bool = False

    async def handle(self, waiting: Sequence[Delivery]) -> int:
        """Takes jobs until a batch is full, and skips each one whose story has a newer job in hand."""
        self._has_waited = not self._has_waited and len(waiting) < self.proposer.batch_size
        if self._has_waited:
            await asyncio.sleep(self.proposer.max_wait_seconds)
            return 0
        newest: dict[bytes | None, int] = {}
        for delivery in waiting:
            newest[delivery.key] = max(newest.get(delivery.key, 0), _sequence(delivery))
        jobs, outputs, taken, to_write = list[Job](), list[Outgoing](), 0, 0
        for delivery in waiting:
            if to_write == self.proposer.batch_size:
                break
            taken += 1
            try:
                job = Job.model_validate_json(delivery.value or b"")
            except ValidationError:
                letter = DeadLetter(cause="not a job that this release can read", position=delivery.position)
                outputs.append(Outgoing(self.topics.dead_letters, None, letter.encode(), {POSITION: letter.position}))
                metrics.DEAD_LETTERS.inc()
                continue
            if not skip_if_superseded(job, newest[delivery.key]):
                jobs.append(job)
                to_write += job.proposal.status == "open"
        proposals = await asyncio.to_thread(self.proposer.propose, jobs)
        await self.publisher.publish(
            outputs + [Outgoing(self.topics.proposals, p.article_id, p.encode()) for p in proposals]
        )
        for proposal in proposals:
            log_proposal(proposal)
        return taken


def _sequence(delivery: Delivery) -> int:
    text = delivery.headers.get(SEQUENCE, "")
    return int(text) if text.isdecimal() and len(text) < 20 else 0
