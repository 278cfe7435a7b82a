"""Arc XP's ANS stories and operations."""

from __future__ import annotations

from collections.abc import Iterator

from monitor.intake.formats.common import dig, first, not_an_article, objects, paragraphs
from monitor.intake.validate import Fields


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
    texts = (
        element.get("content") for element in objects(story.get("content_elements")) if element.get("type") == "text"
    )
    yield {
        "article_id": article_id,
        "revised_at": story.get("last_updated_date") or revised_at,
        "headline": dig(story, "headlines.basic"),
        "body": paragraphs(texts),
        "status": "embargoed" if embargoed and status == "published" else status,
        "embargoed_until": dig(story, "content_restrictions.embargo.end_time") if embargoed else None,
        "source": first(story, "canonical_website", "source.name"),
        "section": first(story, "taxonomy.primary_section.name"),
        "url": story.get("canonical_url"),
    }
