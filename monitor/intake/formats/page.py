"""The article in a web page, as a reader sees it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode

from monitor.errors import InputError
from monitor.infra import limits
from monitor.intake.formats import schema_org
from monitor.intake.formats.common import PROBLEM, objects, without_site_name
from monitor.intake.formats.page_text import story_text
from monitor.intake.nesting import check_depth
from monitor.intake.validate import Fields
from monitor.text.links import absolute, canonical_url, is_front_page, is_url
from monitor.text.normalise import as_html
from monitor.text.words import text_stems

_HEADINGS = "h1, h2, [itemprop=headline], .headline, .entry-title"
_SCRIPT = re.compile(r"<!--.*?(?:-->|\Z)|(<script\b[^<>]*>)(.*?)(</script|\Z)", re.I | re.S)
_CODE = "script, style"
_HOME = r"/|https?://[^/]+/?"
_REFRESH = re.compile(r"""\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.I)


def parse_page(markup: str) -> LexborHTMLParser:
    """Raises InputError for one that is too large to read."""
    markup = _SCRIPT.sub(_without_tags, markup)
    check_depth(markup, "the page")
    page = LexborHTMLParser(markup)
    size = len(page.text().replace(" ", "")) - sum(len(n.text().replace(" ", "")) for n in page.css(_CODE))
    if size > limits.MARKUP_CHARACTERS:
        raise InputError(
            f"the page is too long: {size:,} characters of text, and the limit is {limits.MARKUP_CHARACTERS:,}"
        )
    return page


def _without_tags(match: re.Match[str]) -> str:
    """Markup that a script holds is no part of the page. Escaped, it means the same in JSON and counts for nothing."""
    return match[1] + match[2].replace("<", "\\u003c") + match[3] if match[3] else match[0]


def is_story(page: LexborHTMLParser) -> bool:
    """Whether the page says that it is one article."""
    return bool(page.css_first("meta[property='og:type'][content='article']")) or any(
        '"articleBody"' in text or ('"NewsArticle"' in text and '"ItemList"' not in text) for text in _json_ld(page)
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
    is_live = any('"LiveBlogPosting"' in text for text in _json_ld(page))
    body = story_text(page, article.get("body") or "", article.get("author"))
    article["body"] = schema_org.newest_part(body) if is_live else body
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


def _json_ld(page: LexborHTMLParser) -> Iterator[str]:
    return (script.text() for script in page.css("script[type='application/ld+json']"))


def _described(page: LexborHTMLParser) -> Iterator[Fields]:
    for text in _json_ld(page):
        if sum(map(text.count, ",[{")) > limits.JSON_VALUES:
            continue
        with suppress(ValueError, RecursionError):
            for document in objects(json.loads(text, strict=False)):
                yield from (fields for fields in schema_org.read(document) if PROBLEM not in fields)


def _is_inside(node: LexborNode, *tags: str) -> bool:
    parent = node.parent
    while parent and parent.tag not in tags:
        parent = parent.parent
    return parent is not None


def _attribute(page: LexborHTMLParser, selector: str, name: str = "content") -> str | None:
    node = page.css_first(selector)
    return node.attributes.get(name) if node else None
