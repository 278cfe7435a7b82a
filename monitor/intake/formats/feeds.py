"""RSS, Atom and news sitemaps."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

from monitor.intake.formats.common import PROBLEM, TEASER, canonical_url, first
from monitor.intake.validate import Fields
from monitor.text.normalise import as_html

SITEMAP = "_sitemap"
"""A field that is true when the url is another sitemap, not a story."""


def read_feed(data: bytes) -> Iterator[Fields]:
    import feedparser

    # A stream, because feedparser takes anything else for a file name or an address to fetch.
    feed = feedparser.parse(io.BytesIO(data), sanitize_html=False, resolve_relative_uris=False)
    for entry in map(dict, feed.entries):
        content = max(entry.get("content", []), key=lambda part: len(part["value"]), default=None)
        text = content if content and content["value"] else entry.get("summary_detail")
        yield {
            "article_id": canonical_url(first(entry, "id", "link")),
            "revised_at": _time(entry.get("updated_parsed") or entry.get("published_parsed")),
            "headline": _markup(entry.get("title_detail")),
            "body": _markup(text),
            "source": feed.feed.get("title"),
            "section": first(entry, "tags.0.term"),
            "url": canonical_url(entry.get("link")),
            TEASER: text is not content or content is None,
        }


def read_sitemap(root: Any) -> Iterator[Fields]:
    for entry in root.iterchildren("{*}url", "{*}sitemap"):
        url = canonical_url((entry.findtext("{*}loc") or "").strip())
        yield {
            "article_id": url,
            "url": url,
            "revised_at": entry.findtext("{*}lastmod") or entry.findtext("{*}news/{*}publication_date"),
            "headline": as_html(entry.findtext("{*}news/{*}title")),
            "source": entry.findtext("{*}news/{*}publication/{*}name"),
            TEASER: True,
            SITEMAP: entry.tag.endswith("sitemap"),
            PROBLEM: "a sitemap has only links; give its address to `serve --feed`, which fetches them",
        }


def _markup(detail: Any) -> str | None:
    if not detail:
        return None
    # RSS cannot say whether its text is HTML, and feedparser then guesses plain for text with entities in it.
    return str(
        as_html(detail["value"]) if detail["type"] == "text/plain" and "<" in detail["value"] else detail["value"]
    )


def _time(parsed: Any) -> str | None:
    return "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*parsed[:6]) if parsed else None
