"""`audit` on files, and on made-up sites on loopback."""

import json

import pytest

from monitor.runtime.audit import audit, read_sources
from monitor.settings import Settings
from tests.support.processes import json_lines, parsed, run
from tests.support.servers import page, rss
from tests.support.stories import HEADLINE, body, core, mill

SLIP = "Forty injured in fire at Orlby flour mill"


def audited(*sources, **settings):
    said = []
    records = read_sources(sources, Settings(**settings), 100, said.append)
    return list(audit(records, *core(detector="reader"))), said


def front_page(head=""):
    return f"<!doctype html><html><head>{head}</head><body><h1>Orlby Courier</h1></body></html>"


def test_the_command_lists_wrong_headlines_worst_first():
    stories = [mill(1), mill(1, article_id="a", headline="Five injured in Orlby mill fire"), {"body": "No id."}]
    lines = json_lines([*stories, mill(1, article_id="b", headline=SLIP)])
    result = run("audit", "-", input=lines, generator="copy")
    found = parsed(result.stdout)
    assert {p["article_id"] for p in found} == {"a", "b"} and found[0]["score"] >= found[1]["score"]
    assert (result.returncode, "line 3: article_id is missing" in result.stderr) == (1, True)
    assert "Wrong: 2 of 3." in result.stderr
    every = parsed(run("audit", "-", "--all", "--json", input=lines, generator="copy").stdout)
    assert [d["outcome"] for d in every] == ["first_seen", "stale", "rejected", "stale"]


def test_of_a_history_only_the_version_that_readers_see_is_judged(tmp_path):
    history = [mill(3, "Nine", headline=None), mill(4, "Forty", status="draft"), mill(1)]
    (tmp_path / "day.jsonl").write_text(json_lines(history))
    (decision,), _ = audited(str(tmp_path / "day.jsonl"))
    assert (decision.version, decision.stale_words) == (3, ("Four",))


@pytest.mark.parametrize("path", ["/", "/news.xml", "/bare"])
def test_a_site_or_its_feed_leads_to_its_stories(site, path):
    link = '<link rel="alternate" type="application/rss+xml" href="news.xml">'
    feed = rss(f"{site.url}/right", f"{site.url}/wrong", f"{site.url}/gone")
    site.pages |= {"/": front_page(link), "/bare": front_page(), "/news.xml": feed, "/rss.xml": feed}
    site.pages |= {"/right": page(HEADLINE, body()), "/wrong": page(SLIP, body())}
    decisions, said = audited(site.url + path, allow_private_addresses=True)
    assert {d.headline: d.outcome for d in decisions} == {HEADLINE: "first_seen", SLIP: "stale"}
    assert "1 of its pages could not be read: HTTP 404" in said[0]


def test_wordpress_is_read_through_its_api(site):
    post = {"id": 7, "status": "publish", "title": {"rendered": SLIP}, "content": {"rendered": body()}}
    site.pages["/"] = front_page(f'<link rel="https://api.w.org/" href="{site.url}/wp-json/">')
    site.pages["/wp-json/wp/v2/posts"] = json.dumps([post])
    assert [(d.article_id, d.outcome) for d in audited(site.url)[0]] == [("7", "stale")]


def test_one_storys_address_is_judged_alone(site):
    site.pages["/mill"] = page(SLIP, body()).replace("<head>", '<head><meta property="og:type" content="article">')
    assert [(d.article_id, d.outcome) for d in audited(f"{site.url}/mill")[0]] == [(f"{site.url}/mill", "stale")]


def test_a_feed_that_a_page_names_on_another_private_host_is_not_fetched(site):
    site.pages["/"] = front_page(f'<link type="application/rss+xml" href="http://localhost:{site.port}/inside">')
    (decision,), _ = audited(site.url)
    assert (decision.outcome, "no feed" in decision.reason, site.seen("/inside")) == ("rejected", True, [])


def test_a_source_that_cannot_be_read_costs_the_others_nothing(site, tmp_path):
    (tmp_path / "day.jsonl").write_text(json_lines([mill(1)]))
    decisions, _ = audited(f"{site.url}/nothing?key=hunter2", str(tmp_path / "absent"), str(tmp_path / "day.jsonl"))
    assert [d.outcome for d in decisions] == ["rejected", "rejected", "first_seen"]
    assert ("HTTP 404" in decisions[0].reason, "hunter2" in decisions[0].reason) == (True, False)
