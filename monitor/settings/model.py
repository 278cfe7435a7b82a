"""The settings, with their defaults and limits."""

from __future__ import annotations

from datetime import date
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

import platformdirs
from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from monitor.brands import DEFAULT_BRAND, NAME
from monitor.messages import Revision
from monitor.settings.tables import Brand, Channel, Cms, Llm, Oidc, Style
from monitor.settings.values import (
    Address,
    Chance,
    Location,
    Positive,
    SecretUrls,
    Sensitivity,
    Urls,
    any_case,
    matching,
    one_or_more,
)

PREFIX = "HEADLINE_MONITOR_"

FORMATS = (
    *("auto", "jsonl", "json", "csv", "tsv"),
    *("json-feed", "ghost", "guardian", "arc", "wordpress", "schema-org", "ninjs"),
    *("newsml-g2", "newsml-1", "nitf", "rss", "atom", "sitemap", "html"),
)

GeneratorName = Literal["auto", "bart", "hmm", "pointer", "substitution", "lead", "copy"]
BrandName = Annotated[
    str, any_case, matching(NAME, "a name of up to 40 plain letters, digits, hyphens and underscores")
]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        frozen=True, extra="forbid", env_prefix=PREFIX, env_ignore_empty=True, env_nested_delimiter="__"
    )

    format: Annotated[str, any_case] = "auto"
    mapping: dict[str, str] = {}
    timezone: ZoneInfo | None = None

    detector: Annotated[Literal["auto", "reader", "words"], any_case] = "auto"
    reader: Location | None = None
    classifier: Location | None = None
    sensitivity: Sensitivity = "balanced"
    threshold: Chance | None = None
    screen: bool = True
    check_new_headlines: bool = True
    strict_threshold: Chance | None = None
    expire_days: Positive = Field(30, le=36_500)
    recheck_minutes: float = Field(10, ge=0, le=10_080)

    generator: Annotated[GeneratorName, any_case] = "auto"
    model: Location | None = None
    ranking: Location | None = None
    checker: Location | None = None
    check_all_candidates: bool = False
    hmm: Location | None = None
    device: Annotated[Literal["auto", "cpu", "cuda"], any_case] = "auto"
    precision: Literal["int8", "float16", "float32"] | None = None
    beams: int | None = Field(None, ge=1, le=64)
    batch_size: int = Field(8, ge=1, le=256)
    batch_wait_ms: float | None = Field(None, ge=0, le=5000)
    threads: int = Field(0, ge=0)
    max_headline_length: int = Field(160, ge=20)
    style: Style = Style()
    llm: Llm | None = None
    cache_dir: Location = platformdirs.user_cache_path("headline-monitor")

    host: str = "127.0.0.1"
    port: int = Field(8470, ge=0, le=65_535)
    data_dir: Location = platformdirs.user_data_path("headline-monitor")
    max_downtime_days: Positive = Field(7, le=36_500)
    confirm_date: date | None = None
    token: SecretStr | None = None
    oidc: Oidc | None = None
    keys_file: Location | None = None
    api_key: SecretStr | None = None
    user_header: Annotated[str, matching(r"[\w-]+", "the name of an HTTP header")] | None = None
    signing_secret: SecretStr | None = None
    desk_url: Address | None = None
    max_revisions_per_second: Positive = 200

    feeds: Urls = ()
    poll_seconds: Positive = 60
    follow_days: Positive = 7
    allow_private_addresses: bool = False

    notify: SecretUrls = ()
    channels: Annotated[tuple[Channel, ...], one_or_more] = ()
    notify_urgency: Literal["now", "all"] = "now"
    settle_seconds: float = Field(60, ge=0, le=86_400)
    writer_wait_seconds: float = Field(20, ge=0, le=86_400)
    undo_seconds: float = Field(8, ge=0, le=120)
    cms: Annotated[tuple[Cms, ...], one_or_more] = ()
    cms_webhook: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    verdict_days: Positive | None = Field(None, le=36_500)
    brands: dict[BrandName, Brand] = {}

    broker: str = "127.0.0.1:9092"
    topic_prefix: Annotated[str, matching(r"[\w.-]*", "made of letters, digits, stops, hyphens and underscores")] = ""
    topic_names: dict[str, str] = {}
    partitions: int = Field(6, ge=1)
    replication: int | None = Field(None, ge=1)
    session_timeout: Positive = Field(10, ge=6, le=300)
    state_store: Literal["memory", "rocksdb"] = "memory"
    tls: bool = False
    tls_ca_file: Location | None = None
    tls_cert_file: Location | None = None
    tls_key_file: Location | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = None
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    sasl_token_url: Address | None = None
    sasl_scope: str | None = None
    sasl_token_file: Location | None = None
    sasl_extensions: dict[str, str] = {}
    schema_registry: SecretStr | None = None

    @property
    def uses_kafka(self) -> bool:
        """For the commands that serve both runtimes."""
        return "broker" in self.model_fields_set

    @property
    def all_brands(self) -> dict[str, Brand]:
        """The default one first. Another has its sensitivity and style, unless it sets its own."""
        own = {name: getattr(self, name) for name in Brand.model_fields if name in type(self).model_fields}
        own |= {"editors": self.oidc.editors, "viewers": self.oidc.viewers} if self.oidc else {}
        limit = self.max_headline_length if "max_headline_length" in self.model_fields_set else None

        def limited(style: Style) -> Style:
            return style.model_copy(update={"max_length": style.max_length or limit})

        brands = {DEFAULT_BRAND: Brand().model_copy(update=own | {"style": limited(self.style)})}
        for name, brand in self.brands.items():
            is_own = brand.sensitivity or brand.threshold is not None
            inherited = {} if is_own else {"sensitivity": self.sensitivity, "threshold": self.threshold}
            brands[name] = brand.model_copy(update=inherited | {"style": limited(brand.style or self.style)})
        return brands

    @property
    def keys_path(self) -> Location:
        return self.keys_file or self.data_dir / "keys.json"

    def worker_database_path(self, role: str) -> Location:
        """Where a Kafka worker in this role keeps its database."""
        return self.data_dir / f"{self.topic_prefix}{role}.sqlite3"

    @model_validator(mode="after")
    def _brands_are_apart(self) -> Self:
        if DEFAULT_BRAND in self.brands:
            raise ValueError(f"the settings outside `brands` are those of the brand {DEFAULT_BRAND}; move these there")
        secrets = [brand.signing_secret for brand in self.all_brands.values() if brand.signing_secret]
        if len(set(secrets)) < len(secrets):
            raise ValueError("two brands have one signing_secret, which could not show whose a revision is")
        return self

    @field_validator("format")
    @classmethod
    def _is_a_format(cls, value: str) -> str:
        if value not in FORMATS:
            raise ValueError(f"choose one of {', '.join(FORMATS)}")
        return value

    @field_validator("mapping")
    @classmethod
    def _maps_our_fields(cls, value: dict[str, str]) -> dict[str, str]:
        value = {name.strip().lower(): path.strip() for name, path in value.items()}
        if unknown := {name for name in value if name not in Revision.model_fields and not name.startswith("titles.")}:
            raise ValueError(f"{min(unknown)} is not one of {', '.join(Revision.model_fields)}")
        return value
