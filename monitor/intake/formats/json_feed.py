"""JSON Feed 1 and 1.1."""

from __future__ import annotations

from collections.abc import Iterator

from monitor.intake.formats.common import PUBLISHED_AT, TEASER, first, is_excerpt, objects
from monitor.intake.validate import Fields
from monitor.text.links import canonical_url
from monitor.text.normalise import as_html


def matches(document: Fields) -> bool:
    return "jsonfeed.org" in str(document.get("version"))


def read(document: Fields) -> Iterator[Fields]:
    for item in objects(document.get("items")):
        content = item.get("content_html") or as_html(item.get("content_text"))
        yield {
            "article_id": canonical_url(first(item, "id", "url")),
            "revised_at": first(item, "date_modified", "date_published"),
            "headline": as_html(item.get("title")),
            "body": content or as_html(item.get("summary")),
            "source": document.get("title"),
            "section": first(item, "tags.0"),
            "url": canonical_url(item.get("url")),
            "author": first(item, "authors.0.name", "author.name"),
            PUBLISHED_AT: item.get("date_published"),
            TEASER: not content or is_excerpt(content),
        }
