import gzip
import json
import time

import pytest

from monitor.intake.feeds.fetch import Fetcher, FetchError, Forbidden, is_public
from monitor.intake.feeds.following import Following, Story
from tests.support.polling import Watch
from tests.support.servers import page, rss
from tests.support.stories import HEADLINE, body


async def test_a_teaser_is_followed_on_its_page_also_after_it_leaves_the_feed(site, database):
    site.pages |= {"/feed": rss(f"{site.url}/mill?utm_source=rss"), "/mill": page(HEADLINE, body())}
    watch = Watch(f"{site.url}/feed", database)
    (first,) = await watch.look()
    assert (first.article_id, first.headline, first.body, first.source) == (
        "story-1",
        HEADLINE,
        body(),
        "Orlby Courier",
    )
    assert await watch.look() == []
    assert site.seen("/feed", 304) and site.seen("/mill", 304)

    site.pages |= {"/feed": rss(), "/mill": page(HEADLINE, body("Six"))}
    assert [revision.body for revision in await watch.look()] == [body("Six")]
    del site.pages["/mill"]
    assert await watch.look() == []
    assert [revision.status for revision in await watch.look()] == ["withdrawn"]


async def test_a_sitemap_index_and_json_ld(site, database):
    described = json.dumps({"@type": "NewsArticle", "headline": HEADLINE, "articleBody": body()})
    site.pages |= {
        "/index.xml": f"<sitemapindex><sitemap><loc>{site.url}/news.xml</loc></sitemap></sitemapindex>",
        "/news.xml": f"<urlset><url><loc>{site.url}/mill</loc></url><url><loc>{site.url}/old</loc><lastmod>2001-01-01</lastmod></url></urlset>",
        "/mill": f'<html><head><script type="application/ld+json">{described}</script></head><body>Cookies?</body></html>',
    }
    (revision,) = await Watch(f"{site.url}/index.xml", database).look()
    assert (revision.article_id, revision.body, site.seen("/old")) == (f"{site.url}/mill", body(), [])


def _post(toll):
    return {"id": 12, "status": "publish", "title": {"rendered": HEADLINE}, "content": {"rendered": body(toll)}}


def _item(toll):
    return {"id": "news/mill", "webTitle": HEADLINE, "fields": {"body": body(toll)}}


@pytest.mark.parametrize(
    ("feed", "listing", "own_path", "alone"),
    [
        ("/wp-json/wp/v2/posts", lambda *tolls: list(map(_post, tolls)), "/wp-json/wp/v2/posts/12", _post("Nine")),
        ("/search?api-key=k", lambda *tolls: {"response": {"status": "ok", "results": list(map(_item, tolls))}}, "/news/mill", {"response": {"status": "ok", "content": _item("Nine")}}),
    ],
    ids=["wordpress", "guardian"],
)  # fmt: skip
async def test_an_api_is_asked_for_a_story_that_has_left_its_list(site, database, feed, listing, own_path, alone):
    watch, tolls = Watch(site.url + feed, database, allow_private=False), []
    site.pages[own_path] = json.dumps(alone)
    for listed in (["Four"], ["Four"], ["Six"], []):
        site.pages[feed.partition("?")[0]] = json.dumps(listing(*listed))
        tolls += [revision.body.split()[0] for revision in await watch.look()]
    assert tolls == ["Four", "Six", "Nine"]


async def test_a_whole_story_that_leaves_the_feed_is_no_change_until_its_page_changes(site, database):
    item = {"id": "mill", "url": f"{site.url}/mill", "title": HEADLINE, "content_text": body()}
    feed, watch = {"version": "https://jsonfeed.org/version/1.1"}, Watch(f"{site.url}/feed", database)
    site.pages |= {
        "/feed": json.dumps(feed | {"items": [item]}),
        "/mill": page(HEADLINE, body() + "\nShare this story with a friend."),
    }
    assert len(await watch.look()) == 1
    site.pages["/feed"] = json.dumps(feed | {"items": []})
    assert await watch.look() == []
    site.pages["/mill"] = page(HEADLINE, body("Six"))
    assert [revision.body for revision in await watch.look()] == [body("Six")]


@pytest.mark.parametrize("closed_by", ["robots.txt", "a private address"])
async def test_a_closed_page_is_not_fetched_and_the_teaser_stands_in(site, database, closed_by):
    site.pages |= {"/feed": rss(f"{site.url}/mill"), "/mill": page(HEADLINE, body())}
    if closed_by == "robots.txt":
        site.pages["/robots.txt"] = "User-agent: *\nDisallow: /mill"
    (revision,) = await Watch(f"{site.url}/feed", database, allow_private=closed_by == "robots.txt").look()
    assert (revision.body, site.seen("/mill")) == ("A fire has broken out at a mill.", [])


async def test_odd_items_cost_the_feed_nothing(site, database):
    odd = [
        {"id": "a", "url": "mailto:desk@example.org", "summary": "Half \ud83d a face."},
        {"id": "b", "url": 7, "summary": "x"},
        {"title": "No id"},
    ]
    site.pages["/feed"] = json.dumps(
        {"version": "https://jsonfeed.org/version/1", "items": [*odd, {"id": "c", "content_text": body()}]}
    )
    watch = Watch(f"{site.url}/feed", database)
    assert {found.article_id for found in await watch.look()} >= {"a", "c", None}
    assert await watch.look() == []


async def test_a_redirect_to_a_private_address_is_not_followed(site):
    site.pages |= {"/feed": (302, {"Location": f"http://localhost:{site.port}/inside"}, ""), "/inside": "secret"}
    with pytest.raises(Forbidden, match="private address"):
        await Fetcher(allow_private=False).get(f"{site.url}/feed", trusted=True)
    assert [request.path for request in site.requests] == ["/feed"]


def test_which_addresses_are_public():
    private = (
        "127.0.0.1",
        "10.1.2.3",
        "169.254.1.1",
        "100.64.0.1",
        "::1",
        "::ffff:10.0.0.1",
        "fd00::1",
        "64:ff9b::a00:1",
    )
    assert not any(map(is_public, private))
    assert is_public("93.184.216.34")


async def test_retry_after_pauses_the_whole_site(site):
    site.pages |= {"/busy": (429, {"Retry-After": "120"}, ""), "/other": "fine"}
    fetcher = Fetcher(allow_private=True)
    for path in ("/busy", "/other"):
        with pytest.raises(FetchError) as caught:
            await fetcher.get(site.url + path, trusted=True)
        assert caught.value.wait > 100
    assert site.seen("/other") == []


async def test_time_and_size_are_bounded(site):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        for _ in range(100):
            handler.wfile.write(b"x")
            time.sleep(0.05)

    site.pages |= {"/slow": drip, "/bomb": (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(40_000_000), 1))}
    for path, timeout, cause in (("/slow", 0.5, "no whole answer"), ("/bomb", 30, "over the limit")):
        with pytest.raises(FetchError, match=cause):
            await Fetcher(allow_private=True, timeout=timeout).get(site.url + path, trusted=True)


def test_a_story_is_looked_at_less_as_it_ages(database):
    def gap(age):
        story = Story(article_id="a", feed_id="a", host="h", changed_at=time.time() - age)
        due = Following(database, "feed", 60, 7 * 86_400).next_look(story)
        return due and round(due - time.time())

    assert [gap(age) for age in (10, 3600, 5 * 86_400, 8 * 86_400)] == [60, 360, 6 * 3600, None]
