"""What the readers share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from monitor.intake.validate import Fields

PROBLEM = "_problem"
"""A field that holds the reason why an item is not an article."""
TEASER = "_teaser"
"""A field that is true when the body is only a summary, so that a poller fetches the page."""

_WIRE_PREFIX = re.compile(
    r"^\s*(?:(?:CORRECTED|UPDATE|RPT|REFILE|WRAPUP|CORRECTION|REPEAT)(?: \d+| ?\(OFFICIAL\))?\s?[-:]\s*)+"
)
_TRACKING = re.compile(
    r"(?:utm_|at_|ns_|mc_)\w+|fbclid|gclid|cmp|cmpid|ocid|smid|smtyp|ito|ref|rss|partner|emc|xtor|amp", re.I
)
_MOBILE_HOST = re.compile(r"^(?:m|mobile|amp)\.(?=[^.]+\.)")


def dig(document: Any, path: str) -> Any:
    """The value at a dotted path, or None. A number steps into a list."""
    for step in path.split("."):
        if isinstance(document, list) and step.isdigit() and int(step) < len(document):
            document = document[int(step)]
        elif isinstance(document, dict):
            document = document.get(step)
        else:
            return None
    return document


def first(document: Any, *paths: str) -> Any:
    return next((value for path in paths if (value := dig(document, path)) not in (None, "")), None)


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in a field that may hold one, several or none."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def paragraphs(fragments: Iterable[Any]) -> str | None:
    """HTML fragments as one body."""
    return "".join(f"<div>{fragment}</div>" for fragment in fragments if isinstance(fragment, str)) or None


def without_wire_prefix(headline: Any) -> Any:
    return _WIRE_PREFIX.sub("", headline) if isinstance(headline, str) else headline


def canonical_url(url: Any) -> Any:
    """Without the tracking parameters and mobile host that would hide a known story."""
    if not isinstance(url, str) or not url.lower().startswith(("http://", "https://")):
        return url
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return url
    query = "&".join(pair for pair in parts.query.split("&") if not _TRACKING.fullmatch(pair.partition("=")[0]))
    fragment = "" if "=" in parts.fragment else parts.fragment
    return parts._replace(netloc=_MOBILE_HOST.sub("", parts.netloc.lower()), query=query, fragment=fragment).geturl()


def not_an_article(article_id: Any, why: str) -> Fields:
    return {"article_id": article_id, PROBLEM: f"not an article: {why}"}
