"""Ghost's post and page webhooks."""

from __future__ import annotations

from collections.abc import Iterator

from monitor.intake.formats.common import dig, first, objects
from monitor.intake.validate import Fields
from monitor.text.normalise import as_html


def matches(document: Fields) -> bool:
    return any(dig(document, f"{kind}.current") is not None for kind in ("post", "page"))


def read(document: Fields) -> Iterator[Fields]:
    change = first(document, "post", "page")
    post = next(iter(objects(dig(change, "current"))), None)
    if not post:
        yield {"article_id": dig(change, "previous.id"), "status": "withdrawn"}
        return
    status = "published" if post.get("status", "published") in ("published", "sent") else "draft"
    yield {
        "article_id": post.get("id"),
        "revised_at": post.get("updated_at"),
        "headline": None if post.get("title") == "(Untitled)" else as_html(post.get("title")),
        "body": post.get("html") or as_html(post.get("plaintext")) or "",
        # `previous` holds only what changed, so a status in it means that the post has just been unpublished.
        "status": "withdrawn" if status == "draft" and dig(change, "previous.status") == "published" else status,
        "section": dig(post, "primary_tag.name"),
        "url": post.get("url"),
    }
