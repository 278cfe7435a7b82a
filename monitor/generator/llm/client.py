"""Call the language model: several at once, within a time limit and a daily budget, and not while it is down."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from monitor.generator.llm.question import Answer, NoAnswer, Question
from monitor.infra import metrics
from monitor.infra.http import retry_after, status_in_words
from monitor.infra.logs import log
from monitor.messages import LlmHealth, digest
from monitor.settings import Llm

Send = Callable[[dict[str, Any]], Any]
"""Takes the body of a chat completion, and returns the body of the response. Raises NoAnswer."""

_REMEMBERED = 5000
_FAILURES_BEFORE_A_PAUSE, _PAUSE_SECONDS, _LONGEST_PAUSE = 3, 30, 600
_CHARACTERS_PER_TOKEN = 3


def chat_api(settings: Llm) -> Send:
    import openai

    # With no key of its own the client would send the one in OPENAI_API_KEY, which is for another server.
    key = (settings.key and settings.key.get_secret_value().strip()) or "none"
    client = openai.OpenAI(
        base_url=settings.url.removesuffix("/").removesuffix("/chat/completions"),
        api_key=key,
        timeout=settings.timeout_seconds,
        max_retries=0,
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )

    def send(body: dict[str, Any]) -> Any:
        """The library's own messages are not passed on, since a server may repeat the key in them."""
        try:
            return client.post("/chat/completions", body=body, cast_to=object)
        except openai.APIStatusError as error:
            result = "rate_limited" if error.status_code == 429 else "failed"
            wait = retry_after(error.response.headers)
            raise NoAnswer(result, f"it answered {status_in_words(error.status_code)}", wait) from None
        except openai.APITimeoutError:
            raise NoAnswer("timeout", "it did not answer in time") from None
        except (openai.OpenAIError, ValueError):
            raise NoAnswer("failed", "it could not be reached, or its answer could not be read") from None

    return send


class LlmClient:
    """Answers are remembered, so a redelivered job, or a revision that left the passages alone, gets the same one."""

    def __init__(self, settings: Llm, send: Send | None = None) -> None:
        self.settings, self._send = settings, send or chat_api(settings)
        self._health, self._day = LlmHealth(name=settings.model), datetime.now(UTC).date()
        self._pool, self._lock = ThreadPoolExecutor(2 * settings.parallel), threading.RLock()
        self._answers: dict[str, Answer] = {}
        self._failures, self._paused_until = 0, 0.0
        self.calls = self.tokens = 0
        """Since the start. The counts in `health` begin again each day."""

    @property
    def health(self) -> LlmHealth:
        with self._lock:
            if (today := datetime.now(UTC).date()) != self._day:
                self._day, self._health = today, self._health.model_copy(update={"calls": 0, "tokens": 0})
            return self._health

    def ask(self, questions: Sequence[Question]) -> list[Answer | NoAnswer]:
        """Takes at most `timeout_seconds` for every `parallel` questions, even if an answer trickles in for longer."""
        answers: list[Answer | NoAnswer] = []
        for start in range(0, len(questions), self.settings.parallel):
            calls = [self._pool.submit(self._call, q) for q in questions[start : start + self.settings.parallel]]
            deadline = time.monotonic() + self.settings.timeout_seconds
            answers += [self._result(call, deadline) for call in calls]
        return answers

    def _result(self, call: Future[Answer], deadline: float) -> Answer | NoAnswer:
        try:
            return call.result(max(0, deadline - time.monotonic()))
        except TimeoutError:
            call.cancel()
            return self._failed(NoAnswer("timeout", "it did not answer in time"))
        except NoAnswer as error:
            return self._failed(error)

    def _call(self, question: Question) -> Answer:
        body = question.request(self.settings)
        if known := self._answers.get(key := digest(body)):
            metrics.LLM_CALLS.labels("remembered").inc()
            return known
        if self.settings.daily_tokens is not None and self.health.tokens >= self.settings.daily_tokens:
            raise NoAnswer("over_budget", "its tokens for today have been spent")
        if time.monotonic() < self._paused_until:
            raise NoAnswer("paused", self.health.error or "it has been failing")
        started = time.monotonic()
        completion = self._send(body)
        self._count(body, completion, time.monotonic() - started)
        answer = question.answer(completion)
        with self._lock:
            self._answers[key], self._failures = answer, 0
            if len(self._answers) > _REMEMBERED:
                del self._answers[next(iter(self._answers))]
            self._health = self.health.model_copy(update={"error": None, "last_success_at": datetime.now(UTC)})
        metrics.LLM_CALLS.labels("answered").inc()
        return answer

    def _count(self, body: dict[str, Any], completion: Any, seconds: float) -> None:
        """Where a server gives no count, the budget goes by the request's length."""
        usage = completion.get("usage") if isinstance(completion, dict) else None
        counts = (
            {kind: usage.get(f"{kind}_tokens") for kind in ("prompt", "completion")} if isinstance(usage, dict) else {}
        )
        tokens = {kind: count for kind, count in counts.items() if isinstance(count, int) and count >= 0}
        tokens = tokens or {"prompt": len(str(body["messages"])) // _CHARACTERS_PER_TOKEN}
        for kind, count in tokens.items():
            metrics.LLM_TOKENS.labels(kind).inc(count)
        metrics.LLM_SECONDS.observe(seconds)
        with self._lock:
            self.calls, self.tokens = self.calls + 1, self.tokens + sum(tokens.values())
            so_far = {"calls": self.health.calls + 1, "tokens": self.health.tokens + sum(tokens.values())}
            self._health = self.health.model_copy(update=so_far | {"seconds": round(seconds, 2)})

    def _failed(self, error: NoAnswer) -> NoAnswer:
        metrics.LLM_CALLS.labels(error.result).inc()
        log.warning("no second opinion", cause=str(error))
        with self._lock:
            self._health = self.health.model_copy(update={"error": str(error)})
            if error.result in ("timeout", "failed", "rate_limited"):
                self._failures += 1
                pause = error.wait or _PAUSE_SECONDS * (self._failures >= _FAILURES_BEFORE_A_PAUSE)
                self._paused_until = time.monotonic() + min(pause, _LONGEST_PAUSE)
        return error
