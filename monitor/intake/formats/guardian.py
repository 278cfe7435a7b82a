"""The Guardian Content API: an item, or a page of results."""

from __future__ import annotations

from collections.abc import Iterator

from monitor.errors import InputError
from monitor.intake.formats.common import PROBLEM, dig, first, not_an_article, objects, paragraphs
from monitor.intake.validate import Fields


def matches(document: Fields) -> bool:
    return dig(document, "response.status") is not None or "webTitle" in document


def read(document: Fields) -> Iterator[Fields]:
    response = document.get("response", {"content": document})
    if dig(response, "status") == "error":
        raise InputError(f"the Content API answered with an error: {str(response.get('message'))[:200]}")
    for item in objects(dig(response, "content")) + list(dig(response, "results") or []):
        # The list of removed content has bare ids.
        yield _item(item) if isinstance(item, dict) else {"article_id": item, "status": "withdrawn"}


def _item(item: Fields) -> Fields:
    if item.get("type", "article") not in ("article", "liveblog"):
        return not_an_article(item.get("id"), f"the Content API item's type is {str(item['type'])[:20]}")
    blocks = (b.get("bodyHtml") for b in objects(dig(item, "blocks.body")) if b.get("published") is not False)
    gone = any(str(item.get(flag)).lower() == "true" for flag in ("isGone", "isExpired"))
    fields = {
        "article_id": item.get("id"),
        "version": dig(item, "fields.internalRevision"),
        "revised_at": dig(item, "fields.lastModified"),
        "headline": first(item, "fields.headline", "webTitle"),
        "body": dig(item, "fields.body") or paragraphs(blocks) or dig(item, "fields.bodyText"),
        "status": "withdrawn" if gone else "published",
        "source": "guardian",
        "section": item.get("sectionName"),
        "author": dig(item, "fields.byline"),
        "url": item.get("webUrl"),
    }
    return fields if gone or fields["body"] else fields | {PROBLEM: "body is missing; ask the API for show-fields=all"}
