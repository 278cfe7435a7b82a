"""The tables of the settings file."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from monitor.messages import Kind
from monitor.settings.values import (
    BaseAddress,
    Chance,
    Names,
    Positive,
    SecretUrls,
    Sensitivity,
    TimeOfDay,
    Urls,
    any_case,
    matching,
    one_or_more,
    passes_filter,
)

_Term = Annotated[str, Field(min_length=1)]


class Channel(BaseModel):
    """Somewhere that alerts go, and which of them go there."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Annotated[str, matching(r"[^:/\x00-\x1f]{1,60}", "up to 60 characters, with no colon or slash")]
    url: SecretStr
    """An Apprise URL, or an http(s) address for the JSON webhook."""
    secret: SecretStr | None = None
    sources: Names = ()
    sections: Names = ()
    authors: Names = ()
    kinds: Annotated[tuple[Annotated[Kind, any_case], ...], one_or_more] = ()
    min_score: Chance = 0
    format: Annotated[Literal["json", "slack", "teams", "discord", "mattermost"], any_case] | None = None
    """What an http(s) address expects, where the address itself does not show that."""
    fixes: bool = False
    """Whether it hears that a headline which it was told of has been fixed."""
    digest: TimeOfDay | None = None
    """The time of day at which it gets all that is still open as one message, in the place of single alerts."""
    notices: bool | None = None
    """Whether it hears of a source that is down. Unless this is set, all do but a JSON webhook."""


class Cms(BaseModel):
    """A site on which an accepted headline is published."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    kind: Annotated[Literal["wordpress", "ghost"], any_case]
    url: BaseAddress
    admin_url: BaseAddress | None = None
    """Where its API is, if that is on another host."""
    username: str = ""
    key: SecretStr
    """WordPress's application password, or Ghost's Admin API key."""
    publish: bool = False

    @property
    def api_url(self) -> str:
        return self.admin_url or self.url


class Llm(BaseModel):
    """The newsroom's own language model, behind the OpenAI chat API."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    url: BaseAddress
    model: str = Field(min_length=1)
    key: SecretStr | None = None
    sources: Names = ()
    """The only ones whose text it may see. With none, it may see all."""
    drafts: bool = False
    """Whether it may see unpublished text in an editor's own check."""
    timeout_seconds: Positive = Field(15, le=100)
    parallel: int = Field(4, ge=1, le=64)
    daily_tokens: int | None = Field(None, ge=0)
    options: dict[str, Any] = {"temperature": 0, "max_tokens": 400}
    """Further fields of each request, on which servers differ."""

    def may_see(self, source: str | None) -> bool:
        return passes_filter(source, self.sources)


class Style(BaseModel):
    """Rules that a proposal obeys. Where one is not set, a proposal follows the headline in hand."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    case: Annotated[Literal["sentence", "title", "upper"], any_case] | None = None
    max_length: int | None = Field(None, ge=20)
    numbers: Annotated[Literal["digits", "words"], any_case] | None = None
    """How a count below `words_below` is written. From there on it is in digits."""
    words_below: int = Field(10, ge=2, le=100)
    spellings: dict[_Term, _Term] = {}
    """From each form that is not wanted to the one that is."""
    banned_words: Annotated[tuple[_Term, ...], one_or_more] = ()


class Brand(BaseModel):
    """A title with stories, editors and channels of its own. The settings outside `brands` are the default brand's."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    feeds: Urls = ()
    signing_secret: SecretStr | None = None
    sensitivity: Sensitivity | None = None
    threshold: Chance | None = None
    style: Style | None = None
    notify: SecretUrls = ()
    channels: Annotated[tuple[Channel, ...], one_or_more] = ()
    cms: Annotated[tuple[Cms, ...], one_or_more] = ()
    cms_webhook: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    editors: Names = ()
    viewers: Names = ()


class Oidc(BaseModel):
    """The OpenID Connect provider that editors sign in with, and which of its groups have which role."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    issuer: BaseAddress
    client_id: str = Field(min_length=1)
    client_secret: SecretStr | None = None
    scopes: Names = ("openid", "profile", "email")
    groups_claim: str = "groups"
    administrators: Names = ()
    editors: Names = ()
    viewers: Names = ()
    session_hours: Positive = Field(12, le=720)
