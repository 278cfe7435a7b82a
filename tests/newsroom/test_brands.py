"""Brands keep the made-up stories of a made-up publisher's titles apart."""

import json

import pytest

from monitor.infra import signatures
from monitor.intake.validate import Record
from monitor.runtime.assemble import build_detector, build_proposer
from monitor.runtime.replay import replay
from monitor.settings import Settings
from tests.newsroom.test_publishing import Cms
from tests.support.processes import eventually
from tests.support.servers import page, rss
from tests.support.stories import HEADLINE, NOW, REST, body, decide, mill, outcomes

SWANS = {"headline": "Two swans rescued from pond", "body": "Two swans were rescued from a frozen pond."}


@pytest.fixture
def decide_in_brands():
    settings = Settings(generator="substitution", brands={"herald": {}, "gazette": {"threshold": 0}})
    models = build_detector(settings), build_proposer(settings)
    return lambda *revisions: list(replay((Record("item", fields) for fields in revisions), *models, lambda: NOW))


def test_one_id_in_two_brands_is_two_stories_and_the_default_brands_id_is_unchanged(decide_in_brands):
    herald = {"article_id": 1001, "brand": "Herald"}
    decisions = decide_in_brands(
        mill(1, **herald),
        mill(1, article_id=1001, brand="gazette", **SWANS),
        mill(1, article_id=1001),
        mill(2, "Six", **herald),
    )
    assert [(d.article_id, d.brand, d.outcome) for d in decisions] == [
        ("herald::1001", "herald", "first_seen"),
        ("gazette::1001", "gazette", "first_seen"),
        ("1001", "default", "first_seen"),
        ("herald::1001", "herald", "stale"),
    ]


def test_a_brand_has_its_own_threshold(decide_in_brands):
    longer = body(rest=f"{REST}\nA café nearby has opened early to serve tea.")
    found = [
        decide_in_brands(mill(1, brand=b), mill(2, brand=b, body=longer))[1].outcome for b in ("herald", "gazette")
    ]
    assert found == ["fits", "stale"]


def test_an_unknown_brand_and_another_brands_id_are_rejected(decide_in_brands):
    unknown, borrowed = decide_in_brands(mill(1, brand="harold"), mill(1, article_id="herald::1001"))
    assert "default, herald, gazette" in unknown.reason
    assert (borrowed.outcome, borrowed.article_id) == ("rejected", None)


def test_with_no_brands_set_a_cmss_own_brand_field_is_ignored():
    assert [(d.article_id, d.brand) for d in decide(mill(1, brand="Anything"))] == [("mill", "default")]


def test_one_id_from_two_hosts_is_not_merged():
    ours, theirs = {"url": "https://herald.example/?p=1001"}, {"url": "https://gazette.example/?p=1001"} | SWANS
    _, other, gone, ours_again = decide(
        mill(1, **ours), mill(2, **theirs), mill(3, status="withdrawn", **theirs), mill(2, "Six", **ours)
    )
    assert (other.outcome, gone.outcome) == ("rejected", "rejected")
    assert all(word in other.reason for word in ("herald.example", "gazette.example", "brand"))
    assert ours_again.proposal.proposed_headline == HEADLINE.replace("Four", "Six")


@pytest.mark.parametrize(
    "url", ["http://www.herald.example/mill-fire", "https://m.herald.example/mill", "https://new.example/mill"]
)
def test_another_address_of_the_same_story_is_no_second_site(url):
    assert outcomes(mill(1, url="https://herald.example/mill"), mill(2, "Six", url=url)) == ["first_seen", "stale"]


def test_each_brand_has_its_own_secret_channels_and_cms(start, site):
    cms, names = Cms("wordpress", site), ("herald", "gazette")
    brands = {
        n: {"signing_secret": n, "notify": f"{site.url}/{n}", "cms_webhook": f"{site.url}/{n}-cms"} for n in names
    }
    site.pages |= {f"/{name}{end}": (200, {}, "") for name in (*names, "default") for end in ("", "-cms")}
    brands["herald"]["cms"] = cms.settings
    monitor = start("serve", brands=json.dumps(brands), notify=f"{site.url}/default").ready()
    sent = json.dumps([mill(1, edit_url=cms.edit_url), mill(2, "Six")]).encode()
    for name in names:
        signed = {signatures.HEADER: signatures.sign(name, sent)}
        assert monitor.post("/v1/revisions", content=sent, headers=signed).status_code == 202
        assert monitor.post("/v1/revisions?brand=default", content=sent, headers=signed).status_code == 403
    for name in reversed(names):
        alert = json.loads(eventually(lambda name=name: site.seen(f"/{name}"))[0].body)
        assert (alert["article_id"], cms.writes) == (f"{name}::mill", 0)
        monitor.post(f"/v1/proposals/{alert['proposal_id']}/verdict", {"action": "accept", "editor": "Ed"})
        assert json.loads(eventually(lambda name=name: site.seen(f"/{name}-cms"))[0].body)["brand"] == name
    published = eventually(lambda: [e for e in monitor.get("/v1/activity").json() if e["action"] == "publish"])
    assert [(e["article_id"], e["editor"], e["detail"]) for e in published] == [("herald::mill", "Ed", cms.title)]
    assert [len(site.seen(path)) for path in ("/herald", "/gazette", "/herald-cms", "/default")] == [1, 1, 1, 0]

    for brand, status in (("harold", 404), ("gazette", 200)):
        assert monitor.post("/v1/erasures", {"article_id": "mill", "brand": brand}).status_code == status
    assert [story["article_id"] for story in monitor.get("/v1/stories").json()] == ["herald::mill"]


def test_two_brands_may_watch_one_feed_and_mute_a_section_apart(start, site):
    site.pages |= {"/feed": rss(f"{site.url}/mill"), "/mill": page(HEADLINE, body())}
    brands = {name: {"feeds": f"{site.url}/feed"} for name in ("herald", "gazette")}
    monitor = start("serve", brands=json.dumps(brands), allow_private_addresses=True).ready()
    eventually(lambda: {story["brand"] for story in monitor.get("/v1/stories").json()} == brands.keys())
    eventually(lambda: {source["brand"] for source in monitor.get("/v1/sources").json()} == brands.keys())
    monitor.submit(*(mill(n, toll, brand=b, section="News") for b in brands for n, toll in ((1, "Four"), (2, "Six"))))
    eventually(lambda: len(monitor.proposals()) == 2)
    monitor.post("/v1/mutes", {"scope": "section", "name": "news", "brand": "herald"})
    assert [card["article_id"] for card in monitor.get("/v1/board").json()["cards"]] == ["gazette::mill"]


def test_the_demo_reads_no_brands_feed(start, site):
    site.pages["/feed"] = rss(f"{site.url}/mill")
    brands = {"herald": {"feeds": f"{site.url}/feed", "notify": f"{site.url}/alerts"}}
    demo = start("demo", "--pause", 0.05, brands=json.dumps(brands))
    eventually(lambda: "The day is over" in demo.log)
    assert site.requests == []
