"""The article in a web page: its JSON-LD first, then trafilatura."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser

from monitor.intake.fields import check_depth
from monitor.intake.formats import schema_org
from monitor.intake.formats.common import PROBLEM, canonical_url, objects
from monitor.intake.validate import Fields
from monitor.text.normalise import as_html


def read_page(markup: str) -> Iterator[Fields]:
    check_depth(markup, "the page")
    tree = LexborHTMLParser(markup)
    article = max(_described(tree), key=lambda fields: len(fields.get("body") or ""), default={})
    url = canonical_url(_attribute(tree, "link[rel=canonical]", "href") or _attribute(tree, "[property='og:url']"))
    heading = tree.css_first("article h1") or tree.css_first("main h1") or tree.css_first("h1")
    fallback = {
        "article_id": url,
        "url": url,
        "headline": as_html((heading and heading.text()) or _attribute(tree, "[property='og:title']")),
        "revised_at": _attribute(tree, "[property='article:modified_time']"),
        "source": _attribute(tree, "[property='og:site_name']"),
        "section": _attribute(tree, "[property='article:section']"),
    }
    article |= {name: value for name, value in fallback.items() if not article.get(name)}
    if not article.get("body"):
        import trafilatura

        # Left in, the headline would vouch for its own stale facts.
        for node in tree.css("h1"):
            node.decompose()
        article["body"] = as_html(trafilatura.extract(tree.html, include_comments=False, include_tables=False)) or ""
    yield article


def _described(tree: LexborHTMLParser) -> Iterator[Fields]:
    for script in tree.css("script[type='application/ld+json']"):
        with suppress(ValueError, RecursionError):
            for document in objects(json.loads(script.text(), strict=False)):
                yield from (fields for fields in schema_org.read(document) if PROBLEM not in fields)


def _attribute(tree: LexborHTMLParser, selector: str, name: str = "content") -> str | None:
    node = tree.css_first(selector)
    return node.attributes.get(name) if node else None
