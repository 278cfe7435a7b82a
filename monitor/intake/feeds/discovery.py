"""From the address of a site, find the feeds that may list its stories."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import quote, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_API_LINK = re.compile(r"""<([^<>]+)>;\s*rel="?https://api\.w\.org/""")
_SITEMAP_LINE = re.compile(r"^sitemap:\s*(\S+)", re.IGNORECASE | re.MULTILINE)


def feed_addresses(page: LexborHTMLParser, url: str, link_header: str, robots: str) -> list[str]:
    """The best first: a CMS's API, which has whole stories, then the page's feeds, then sitemaps and usual places."""
    links = [link.attributes for link in page.css("link[href]")]
    feeds = [
        link["href"] or ""
        for link in links
        if (link.get("type") or "").lower() in _FEED_TYPES
        and "comments" not in f"{link.get('title')} {link['href']}".lower()
    ]
    sitemaps = _SITEMAP_LINE.findall(robots)
    news = [address for address in sitemaps if "news" in address.rpartition("/")[2].lower()]
    usual = (f"{urlsplit(url).path.rstrip('/')}/feed", "/feed", "/rss.xml", "/news-sitemap.xml")
    addresses = []
    for address in (*_apis(page, url, link_header), *feeds[:3], *news[:2], *usual, *sitemaps[:2], "/sitemap.xml"):
        with suppress(ValueError):
            addresses.append(urljoin(url, address.strip()))
    return list(dict.fromkeys(addresses))


def _apis(page: LexborHTMLParser, url: str, link_header: str) -> list[str]:
    roots = [link.attributes["href"] or "" for link in page.css("link[href][rel='https://api.w.org/']")]
    apis = [f"{root.rstrip('/')}/wp/v2/posts" for root in (*roots, *_API_LINK.findall(link_header))][:1]
    if page.css_first("meta[name=generator][content='WordPress.com']"):
        apis.append(f"https://public-api.wordpress.com/wp/v2/sites/{urlsplit(url).hostname}/posts")
    # A Ghost site gives its search box a key to the Content API, which has only what is public.
    for script in (node.attributes for node in page.css("script[data-key]")):
        if root := script.get("data-sodo-search") or script.get("data-ghost"):
            api = script.get("data-api") or f"{root.rstrip('/')}/ghost/api/content/"
            apis.append(f"{api.rstrip('/')}/posts/?key={quote(script['data-key'] or '')}")
    return apis
