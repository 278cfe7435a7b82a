"""From the address of a site, find the feeds that may list its stories."""

from __future__ import annotations

from contextlib import suppress
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

from monitor.intake.fields import check_depth

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_USUAL_PLACES = ("/feed", "/rss.xml", "/news-sitemap.xml", "/sitemap.xml")


def parse_page(markup: str) -> LexborHTMLParser:
    check_depth(markup, "the page")
    return LexborHTMLParser(markup)


def is_story(page: LexborHTMLParser) -> bool:
    """Whether the page says that it is one article."""
    described = (script.text() for script in page.css("script[type='application/ld+json']"))
    return bool(page.css_first("meta[property='og:type'][content='article']")) or any(
        '"articleBody"' in text or ('"NewsArticle"' in text and '"ItemList"' not in text) for text in described
    )


def feed_addresses(page: LexborHTMLParser, url: str) -> list[str]:
    """The best first: WordPress's API, which has whole stories, then the page's feeds, then the usual places."""
    links = [link.attributes for link in page.css("link[href]")]
    apis = [f"{link['href']}wp/v2/posts" for link in links if link.get("rel") == "https://api.w.org/"]
    feeds = [
        link["href"] or ""
        for link in links
        if (link.get("type") or "").lower() in _FEED_TYPES and "comments" not in (link.get("title") or "").lower()
    ]
    addresses = []
    for address in (*apis[:1], *feeds[:3], *_USUAL_PLACES):
        with suppress(ValueError):
            addresses.append(urljoin(url, address.strip()))
    return list(dict.fromkeys(addresses))
