"""Arc XP's ANS stories and operations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from monitor.intake.formats.common import dig, first, not_an_article, objects, paragraphs
from monitor.intake.validate import Fields

_DEEPEST = 10


def matches(document: Fields) -> bool:
    return "content_elements" in document or str(document.get("type")).endswith(
        ("story_operation", "content-operation")
    )


def read(document: Fields) -> Iterator[Fields]:
    operation = str(document.get("operation", ""))
    story = next(iter(objects(first(document, "story", "body"))), {}) if operation else document
    article_id = first(document, "story_id", "id") or story.get("_id")
    # ANS `version` is the schema's, and revision ids are opaque: only time gives the order.
    revised_at = document.get("date") or story.get("last_updated_date")
    if operation.startswith(("delete", "unpublish")):
        yield {"article_id": article_id, "revised_at": revised_at, "status": "withdrawn"}
        return
    if story.get("type", "story") != "story":
        yield not_an_article(article_id, f"the ANS item's type is {str(story['type'])[:20]}")
        return
    published = next(
        (flag for flag in (document.get("published"), dig(story, "revision.published")) if flag is not None), True
    )
    status = "published" if published or operation.startswith("publish") else "draft"
    embargoed = dig(story, "content_restrictions.embargo.active")
    yield {
        "article_id": article_id,
        "revised_at": story.get("last_updated_date") or revised_at,
        "headline": dig(story, "headlines.basic"),
        "body": paragraphs(_texts(story.get("content_elements"))),
        "status": "embargoed" if embargoed and status == "published" else status,
        "embargoed_until": dig(story, "content_restrictions.embargo.end_time") if embargoed else None,
        "source": first(story, "canonical_website", "source.name"),
        "section": first(story, "taxonomy.primary_section.name"),
        "author": dig(story, "credits.by.0.name"),
        "url": story.get("canonical_url"),
    }


def _texts(elements: Any, depth: int = 0) -> Iterator[Any]:
    """Lists and quotations hold elements of their own. A picture's gallery or a linked story is no part of the text."""
    for element in objects(elements) if depth < _DEEPEST else ():
        if element.get("type") in ("text", "header", "blockquote"):
            yield element.get("content")
        elif element.get("type") == "correction":
            yield f"Correction: {element.get('text', '')}"
        elif element.get("type") in ("list", "quote", "element_group") and element.get("subtype") != "pullquote":
            yield from _texts(first(element, "items", "content_elements"), depth + 1)
