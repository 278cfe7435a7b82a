"""RSS, Atom and news sitemaps."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any

from rapidfuzz.fuzz import ratio

from monitor.intake.formats import wordpress
from monitor.intake.formats.common import PROBLEM, PUBLISHED_AT, TEASER, first, is_excerpt
from monitor.intake.validate import Fields
from monitor.text.links import canonical_url, story_key
from monitor.text.normalise import as_html

SITEMAP = "_sitemap"
"""A field that is true when the url is another sitemap, not a story."""

_SAME_TITLE = 70
_LOCAL = re.compile(r"[ T]\d\d?:\d\d(?::\d\d)?(?: IST)?$")


def read_feed(data: bytes) -> Iterator[Fields]:
    import feedparser

    # A stream, because feedparser takes anything else for a file name or an address to fetch.
    feed = feedparser.parse(io.BytesIO(data), sanitize_html=False, resolve_relative_uris=False)
    entries = list(map(dict, feed.entries))
    shared = _shared_guids(entries)
    for entry in entries:
        content = max(entry.get("content", []), key=lambda part: len(part["value"]), default=None)
        text = content if content and content["value"] else entry.get("summary_detail")
        guid = canonical_url(entry.get("id"))
        link = canonical_url(first(entry, "feedburner_origlink", "link"))
        fields = {
            "article_id": guid if guid and guid not in shared else link,
            "revised_at": _time(entry, "updated") or _time(entry, "published"),
            "headline": _markup(entry.get("title_detail")),
            "body": _markup(text),
            "source": feed.feed.get("title"),
            "section": first(entry, "tags.0.term"),
            "author": first(entry, "author_detail.name", "author"),
            "url": link,
            "edit_url": wordpress.edit_url(guid),
            PUBLISHED_AT: _time(entry, "published"),
            TEASER: text is not content or content is None or is_excerpt(content["value"]),
        }
        yield wordpress.exported(entry, fields) if "wp_status" in entry else fields


def _shared_guids(entries: list[dict[str, Any]]) -> set[str]:
    """Those that items with different links and titles have. A changed slug keeps most of its title."""
    seen, shared = dict[str, dict[str, Any]](), set()
    for entry in entries:
        other = seen.setdefault(guid := canonical_url(entry.get("id", "")), entry)
        has_moved = story_key(other.get("link", "")) != story_key(entry.get("link", ""))
        if has_moved and ratio(other.get("title", "")[:300], entry.get("title", "")[:300]) < _SAME_TITLE:
            shared.add(guid)
    return shared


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


def _time(entry: dict[str, Any], name: str) -> str | None:
    """feedparser reads more spellings than we do, but takes a missing zone, or IST, for UTC."""
    parsed, text = entry.get(f"{name}_parsed"), entry.get(name) or ""
    in_utc = "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*parsed[:6]) if parsed else None
    return in_utc and (in_utc if _LOCAL.search(text.strip()) else f"{in_utc}Z")
