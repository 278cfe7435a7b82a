"""The article in a web page, as a reader sees it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode

from monitor.intake.formats import schema_org
from monitor.intake.formats.common import PROBLEM, objects, without_site_name
from monitor.intake.nesting import check_depth
from monitor.intake.validate import Fields
from monitor.text.links import absolute, canonical_url, is_front_page, is_url
from monitor.text.normalise import as_html
from monitor.text.words import text_stems

_WHOLE = 0.7
"""Of the words on the page. An `articleBody` with fewer is a summary."""
_HEADINGS = "h1, h2, [itemprop=headline], .headline, .entry-title"
_NOT_THE_STORY = "h1, nav, aside, dialog, [role=dialog], [role=alertdialog], [aria-modal=true]"
_HOME = r"/|https?://[^/]+/?"
_REFRESH = re.compile(r"""\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.I)


def parse_page(markup: str) -> LexborHTMLParser:
    check_depth(markup, "the page")
    return LexborHTMLParser(markup)


def is_story(page: LexborHTMLParser) -> bool:
    """Whether the page says that it is one article."""
    described = (script.text() for script in page.css("script[type='application/ld+json']"))
    return bool(page.css_first("meta[property='og:type'][content='article']")) or any(
        '"articleBody"' in text or ('"NewsArticle"' in text and '"ItemList"' not in text) for text in described
    )


def refresh_target(page: LexborHTMLParser) -> str | None:
    """Where the page sends a browser within a few seconds."""
    for node in page.css("meta[http-equiv=refresh i]"):
        if (match := _REFRESH.match(node.attributes.get("content") or "")) and not _is_inside(node, "noscript"):
            return match[1].strip()
    return None


def read_page(page: LexborHTMLParser, address: str = "") -> Fields:
    """Takes `page` apart."""
    article = max(_described(page), key=lambda fields: len(fields.get("body") or ""), default={})
    link = _attribute(page, "link[rel=canonical]", "href") or _attribute(page, "[property='og:url']")
    url = canonical_url(absolute(link, address))
    if is_url(url) and address and is_front_page(url, address):
        url = None
    site = article.get("source") or _attribute(page, "[property='og:site_name']")
    fallback = {
        "article_id": url or address,
        "url": url or address,
        "revised_at": _attribute(page, "[property='article:modified_time']"),
        "source": site,
        "section": _attribute(page, "[property='article:section']"),
        "author": _attribute(page, "meta[name=author]"),
    }
    article |= {name: value for name, value in fallback.items() if not article.get(name)}
    title = page.css_first("head title")
    titles = (article.get("headline"), _attribute(page, "[property='og:title']"), title and title.text())
    article["headline"] = _headline(page, [without_site_name(t, site) for t in titles if t], site)
    shown, described = _text(page), article.get("body") or ""
    article["body"] = described if len(described.split()) >= _WHOLE * len(shown.split()) else shown
    return article


def _headline(page: LexborHTMLParser, titles: list[str], site: str | None) -> str | None:
    """The heading that is most like the page's titles, which themselves are often written for search engines."""
    known = [stems for title in titles if (stems := text_stems(re.split(r" [|–—-] (?=[^|–—-]{1,30}$)", title)[0]))]
    found: list[tuple[float, int, str]] = []
    for node in page.css(_HEADINGS):
        text = " ".join(node.text().split())
        stems, link = text_stems(text), node.css_first("a[href]")
        is_logo = text.lower() == (site or "").lower() or (link and re.fullmatch(_HOME, link.attributes["href"] or ""))
        if not stems or is_logo or _is_inside(node, "nav", "aside", "footer"):
            continue
        likeness = max((len(stems & title) / len(stems | title) for title in known), default=0)
        is_in_story = _is_inside(node, "article", "main")
        if likeness >= 0.6 or (node.tag == "h1" and (likeness >= 0.3 or is_in_story or len(stems) > 3 or not known)):
            found.append(((node.tag == "h1") / 2 + is_in_story / 2 + likeness, -len(found), text))
    return str(as_html(max(found)[2])) if found else titles[0] if titles else None


def _text(page: LexborHTMLParser) -> str:
    import trafilatura

    for node in reversed(page.css(_NOT_THE_STORY)):
        node.decompose()
    return str(as_html(trafilatura.extract(page.html, include_comments=False, include_tables=False)) or "")


def _described(page: LexborHTMLParser) -> Iterator[Fields]:
    for script in page.css("script[type='application/ld+json']"):
        with suppress(ValueError, RecursionError):
            for document in objects(json.loads(script.text(), strict=False)):
                yield from (fields for fields in schema_org.read(document) if PROBLEM not in fields)


def _is_inside(node: LexborNode, *tags: str) -> bool:
    parent = node.parent
    while parent and parent.tag not in tags:
        parent = parent.parent
    return parent is not None


def _attribute(page: LexborHTMLParser, selector: str, name: str = "content") -> str | None:
    node = page.css_first(selector)
    return node.attributes.get(name) if node else None
