"""Posts and revisions from the WordPress REST API."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urlsplit

from monitor.intake.formats.common import dig, first, not_an_article
from monitor.intake.validate import Fields

_STATUS = {"publish": "published", "trash": "withdrawn", "private": "withdrawn"}


def matches(document: Fields) -> bool:
    return isinstance(document.get("title"), dict) and bool({"rendered", "raw"} & document["title"].keys())


def read(document: Fields) -> Iterator[Fields]:
    if document.get("type") == "attachment":
        yield not_an_article(document.get("id"), "the WordPress item is an attachment")
        return
    is_revision = bool(document.get("parent")) and "status" not in document
    # A scheduled post stays a draft here: WordPress sends it again when it goes out, and may miss its schedule.
    status = _STATUS.get(str(document.get("status", "publish")), "draft")
    unsaved = is_revision and "autosave" in str(document.get("slug"))
    if status == "published" and (unsaved or document.get("password") or dig(document, "content.protected")):
        status = "draft"
    yield {
        "article_id": document["parent"] if is_revision else document.get("id"),
        "version": document.get("id") if is_revision else None,
        "revised_at": document.get("modified_gmt"),
        "headline": first(document, "title.rendered", "title.raw"),
        "body": first(document, "content.rendered", "content.raw") or ("" if "content" in document else None),
        "status": status,
        "source": urlsplit(str(document.get("link", ""))).hostname,
        "url": document.get("link"),
    }
