"""The messages that travel between the stages and out to users. docs/messages.md describes each field."""

from __future__ import annotations

import hashlib
import json
from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, computed_field

from monitor.brands import DEFAULT_BRAND

SCHEMA_VERSION = 1

Status = Literal["published", "draft", "embargoed", "withdrawn"]
Kind = Literal["wrong", "behind"]
Urgency = Literal["now", "later"]
Checked = Literal["meaning", "words", "numbers", "nothing"]
State = Literal["fine", "problem", "unchecked"]
SecondOpinion = Literal["pending", "confirmed", "disputed", "fits", "unconfirmed"]
VerdictAction = Literal["accept", "edit", "dismiss"]
Outcome = Literal[
    "rejected",
    "late",
    "duplicate",
    "withdrawn",
    "held",
    "suspect",
    "untitled",
    "first_seen",
    "unchanged",
    "stale",
    "retitled",
    "fits",
]


OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

HEADLINE = "headline"
"""The headline's name among a story's titles."""
QUOTING = " The story says: “"
"""In a reason, what stands before the sentence that it ends with."""

PAST_TENSE = {"accept": "accepted", "edit": "edited", "dismiss": "dismissed"}
"""Of each action that a verdict can have."""

_TITLE_LABELS = {HEADLINE: HEADLINE, "seo": "SEO title", "standfirst": "standfirst", "push": "push alert"}


class Message(BaseModel):
    model_config = ConfigDict(frozen=True)

    def encode(self) -> bytes:
        return self.model_dump_json().encode()


class Revision(Message):
    """One version of an article, validated and normalised."""

    article_id: str
    body: str = ""
    headline: str | None = None
    titles: dict[str, str] | None = None
    """Other titles by name, such as seo, social, standfirst and push. Left out, they are unchanged."""
    version: int | None = None
    revised_at: datetime | None = None
    status: Status = "published"
    embargoed_until: AwareDatetime | None = None
    source: str | None = None
    section: str | None = None
    url: str | None = None
    author: str | None = None
    edit_url: str | None = None
    brand: str | None = None
    """Null for the default brand."""

    def is_held(self, now: datetime) -> bool:
        if self.status in ("draft", "withdrawn"):
            return self.status == "draft"
        return now < self.embargoed_until if self.embargoed_until else self.status == "embargoed"


class Evidence(Message):
    """A sentence before and after. One side is empty for a sentence that was added or cut."""

    old: str
    new: str


class Proposal(Message):
    """Advice on one article's headline. Of an article's messages, the one with the highest `sequence` counts."""

    schema_version: int = SCHEMA_VERSION
    proposal_id: str
    sequence: int
    article_id: str
    version: int | None
    status: Literal["open", "resolved", "withdrawn"]
    kind: Kind | None = None
    urgency: Urgency = "now"
    """`now` is worth interrupting an editor for, and `later` waits on the desk."""
    second_opinion: SecondOpinion | None = None
    """What the newsroom's language model made of it, where that was to be asked."""
    title: str = HEADLINE
    """Which of the story's titles `current_headline` is."""
    stale_titles: tuple[str, ...] = ()
    stale_words: tuple[str, ...] = ()
    current_headline: str
    proposed_headline: str | None = None
    alternatives: tuple[str, ...] = ()
    edit: Literal["small", "rewrite"] | None = None
    score: float | None = None
    reason: str = ""
    evidence: tuple[Evidence, ...] = ()
    advice: str = ""
    generator: str | None = None
    model: str | None = None
    source: str | None = None
    section: str | None = None
    url: str | None = None
    author: str | None = None
    edit_url: str | None = None
    brand: str = DEFAULT_BRAND
    returned: bool = False
    """An editor has answered this advice before, and it is open again."""
    flagged_by: str | None = None
    """The editor who said that the headline is wrong, where the monitor had not."""
    writing: bool = False
    """In an alert that goes ahead of its proposal's text."""
    fixed: bool = False
    """In a closing message: the title has been changed, and fits."""
    created_at: AwareDatetime

    @property
    def closes_unasked(self) -> bool:
        """It closes only for want of a second opinion, which must not cost an alert that an earlier one confirmed."""
        return self.status != "open" and self.second_opinion == "unconfirmed"

    @property
    def finding(self) -> str:
        """The reason without its quotation, for where the evidence is shown beside it."""
        return self.reason.removesuffix(f"{QUOTING}{self.evidence[0].new}”") if self.evidence else self.reason


class Decision(Message):
    """What one revision meant for its article's headline."""

    schema_version: int = SCHEMA_VERSION
    article_id: str | None
    version: int | None
    outcome: Outcome
    checked: Checked | None = None
    """What was checked in this revision. Null in a decision that an earlier release stored."""
    kind: Kind | None = None
    stale_words: tuple[str, ...] = ()
    score: float | None = None
    reason: str
    proposal: Proposal | None = None
    headline: str | None = None
    changes: tuple[Evidence, ...] = ()
    """The first few sentences that differ from the previous version's."""
    source: str | None = None
    section: str | None = None
    url: str | None = None
    brand: str = DEFAULT_BRAND
    decided_at: datetime


class Job(Message):
    """A proposal that waits for its text, or a closing message that must not overtake one."""

    schema_version: int = SCHEMA_VERSION
    proposal: Proposal
    old_body: str = ""
    new_body: str = ""
    local_verdict: Literal["certain", "stale", "unsure"] = "stale"
    """How sure the detector is. Despite its name, which is stored and sent, this is not an editor's verdict.

    A language model cannot clear a `certain` job: a fact was plainly replaced, or other titles are stale too.
    An `unsure` job is below the threshold, and exists only to get a second opinion.
    """
    is_first: bool = False
    """The story had no open proposal before this one."""


class Arrival(Message):
    """The event of a revision reaching the detector."""

    kind: Literal["revision"] = "revision"
    revision: Revision

    @property
    def article_id(self) -> str:
        return self.revision.article_id


class Verdict(Message):
    """What an editor did with a proposal."""

    kind: Literal["verdict"] = "verdict"
    article_id: str
    proposal_id: str
    action: VerdictAction
    headline: str | None = None
    reason: str | None = None
    editor: str | None = None


class Feedback(Message):
    """A verdict with all that the editor judged, for a CMS to act on and for a model to learn from."""

    schema_version: int = SCHEMA_VERSION
    article_id: str
    proposal_id: str
    version: int | None
    action: VerdictAction
    kind: Kind | None = None
    title: str = HEADLINE
    """Which of the story's titles the verdict is about."""
    stale_words: tuple[str, ...] = ()
    current_headline: str
    proposed_headline: str | None
    headline: str | None
    """What the editor chose; null for a dismissal."""
    reason: str | None
    editor: str | None
    old_body: str
    new_body: str
    source: str | None
    url: str | None
    edit_url: str | None = None
    brand: str = DEFAULT_BRAND
    decided_at: datetime

    def verdict(self) -> Verdict:
        return Verdict(**self.model_dump(include=Verdict.model_fields.keys() - {"kind"}))


class Tick(Message):
    """Time has passed: an embargo may have ended, accepted advice may be overdue, or the article may have expired."""

    kind: Literal["tick"] = "tick"
    article_id: str


class Flag(Message):
    """An editor says that a headline is wrong, or reopens the proposal with this id."""

    kind: Literal["flag"] = "flag"
    article_id: str
    editor: str | None = None
    proposal_id: str | None = None
    title: str = HEADLINE


class Erasure(Message):
    """All that is known of a story up to this time is to be forgotten."""

    kind: Literal["erasure"] = "erasure"
    article_id: str
    brand: str = DEFAULT_BRAND
    editor: str | None = None
    erased_at: AwareDatetime
    was_known: bool | None = None
    """In the answer to a request: whether the desk had anything on the story. False may mean a mistyped id."""


Event = Annotated[Arrival | Verdict | Tick | Flag | Erasure, Field(discriminator="kind")]


class DeadLetter(Message):
    """A record that could not be read."""

    schema_version: int = SCHEMA_VERSION
    cause: str
    position: str
    article_id: str | None = None
    version: int | None = None
    record: str | None = None
    brand: str = DEFAULT_BRAND

    def decision(self, now: datetime) -> Decision:
        reason = f"{self.position}: {self.cause}"
        return Decision(
            article_id=self.article_id,
            version=self.version,
            outcome="rejected",
            checked="nothing",
            reason=reason,
            brand=self.brand,
            decided_at=now,
        )


class SourceHealth(Message):
    """How the watching of one site or feed is going."""

    name: str
    brand: str = DEFAULT_BRAND
    kind: str | None = None
    """What was found there, such as a WordPress API or a sitemap."""
    address: str | None = None
    stories: int = 0
    last_success_at: datetime | None = None
    error: str | None = None
    failing_since: datetime | None = None
    is_down: bool = False
    """It has failed for long enough to tell the channels."""
    unchecked: str | None = None
    """What is not being checked though nothing has failed, and why."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> State:
        return "problem" if self.error else "fine" if self.last_success_at and not self.unchecked else "unchecked"


class ChannelHealth(Message):
    """How the delivery to one channel is going."""

    name: str
    brand: str = DEFAULT_BRAND
    waiting: int = 0
    set_aside: int = 0
    error: str | None = None
    last_success_at: datetime | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> State:
        return "problem" if self.error else "fine" if self.last_success_at else "unchecked"


class LlmHealth(Message):
    """How the calls to the newsroom's language model are going. The counts are one process's, since midnight UTC."""

    name: str
    calls: int = 0
    tokens: int = 0
    seconds: float | None = None
    """How long its last answer took."""
    last_success_at: datetime | None = None
    error: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> State:
        return "problem" if self.error else "fine" if self.last_success_at else "unchecked"


class Mute(Message):
    """A story or a section that raises no alerts."""

    scope: Literal["story", "section"]
    name: str = Field(min_length=1, max_length=2000)
    """The story's id, or the section's name."""
    brand: str = DEFAULT_BRAND
    until: datetime | None = None
    editor: str | None = None


class Report(Message):
    """What one part of the service tells the others. It replaces that reporter's last one."""

    schema_version: int = SCHEMA_VERSION
    reporter: str
    reported_at: datetime
    sources: tuple[SourceHealth, ...] = ()
    channels: tuple[ChannelHealth, ...] = ()
    mutes: tuple[Mute, ...] = ()
    llms: tuple[LlmHealth, ...] = ()
    erasure: Erasure | None = None


def title_label(name: str) -> str:
    return _TITLE_LABELS.get(name, f"{name} title")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:24]
