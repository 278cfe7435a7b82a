"""NewsML-G2 and NITF."""

from __future__ import annotations

import html
from collections.abc import Iterator
from typing import Any

from lxml import etree

from monitor.intake.formats.common import not_an_article, without_wire_prefix
from monitor.intake.validate import Fields
from monitor.text.normalise import as_html

_NOT_PROSE = frozenset("media figure script style head caption".split())
_BLOCKS = frozenset("p hl2 h1 h2 h3 h4 li bq blockquote div block tr pre br".split())
_STATUS = {"usable": "published", "withheld": "withdrawn", "canceled": "withdrawn", "cancelled": "withdrawn"}


def read_newsml(root: Any) -> Iterator[Fields]:
    items = list(root.iter("{*}newsItem"))
    if not items:
        yield not_an_article(root.get("guid"), "the NewsML-G2 document has no newsItem")
    for item in items:
        kind = _attribute(item, "itemMeta/itemClass", "qcode").rpartition(":")[2]
        if kind not in ("text", ""):
            yield not_an_article(item.get("guid"), f"the NewsML-G2 item's class is {kind[:20]}")
            continue
        status = _attribute(item, "itemMeta/pubStatus", "qcode").rpartition(":")[2] or "usable"
        status = _STATUS.get(status, status)
        until = _text(item, "itemMeta/embargoed")
        # An empty <embargoed/> is an embargo whose end is told only in a note.
        if status == "published" and _find(item, "itemMeta/embargoed") is not None and not until:
            status = "embargoed"
        inline = _find(item, "contentSet/inlineXML")
        yield {
            "article_id": item.get("guid"),
            "version": item.get("version", "1"),
            "revised_at": _text(item, "itemMeta/versionCreated"),
            "headline": without_wire_prefix(as_html(_text(item, "contentMeta/headline") or _text(item, ".//hl1"))),
            "body": _body(inline) if inline is not None else _text(item, "contentSet/inlineData"),
            "status": status,
            "embargoed_until": until,
            "source": _text(item, "itemMeta/provider/name") or _attribute(item, "itemMeta/provider", "literal"),
        }


def read_nitf(root: Any) -> Iterator[Fields]:
    for document in root.iter("{*}nitf"):
        status = _attribute(document, "head/docdata", "management-status").lower()
        release = _attribute(document, "head/docdata/date.release", "norm")
        yield {
            "article_id": _attribute(document, "head/docdata/doc-id", "id-string"),
            "revised_at": _attribute(document, "head/docdata/date.issue", "norm"),
            "headline": without_wire_prefix(as_html(_text(document, ".//hl1") or _text(document, "head/title"))),
            "body": _body(document),
            "status": "embargoed" if status == "embargoed" else _STATUS.get(status, "published"),
            "embargoed_until": release,
            "source": _attribute(document, "head/docdata/doc-id", "regsrc"),
        }


def _find(element: Any, path: str) -> Any:
    return element.find("/".join(f"{{*}}{step}" if step not in ("", ".") else step for step in path.split("/")))


def _text(element: Any, path: str) -> str | None:
    found = _find(element, path)
    return None if found is None else "".join(found.itertext()).strip() or None


def _attribute(element: Any, path: str, name: str) -> str:
    found = _find(element, path)
    return "" if found is None else str(found.get(name, ""))


def _body(container: Any) -> str | None:
    """NITF's body.content or XHTML's body, as HTML with only paragraphs."""
    parts = list(container.iter("{*}body.content"))
    if not parts and container.find(".//{*}body.head") is None:
        parts = list(container.iter("{*}body"))
    return "".join(f"<p>{''.join(_prose(part))}" for part in parts) or None


def _prose(element: Any) -> Iterator[str]:
    name = etree.QName(element).localname if isinstance(element.tag, str) else "script"
    if name not in _NOT_PROSE:
        yield "<p>" * (name in _BLOCKS) + " " * (name in ("td", "th")) + html.escape(element.text or "")
        for child in element:
            yield from _prose(child)
            yield html.escape(child.tail or "")
        yield "<p>" * (name in _BLOCKS)
