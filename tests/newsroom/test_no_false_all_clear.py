"""The desk says that all is well only where that has been checked. The stories are made up."""

import json

import pytest
from playwright.sync_api import expect

from tests.newsroom.test_publishing import Cms
from tests.support import servers
from tests.support.desk import SIX, card, press, stale, verdicts
from tests.support.processes import eventually
from tests.support.stories import HEADLINE, body, mill

SITEMAPS = "http://www.sitemaps.org/schemas/sitemap/0.9"
FRENCH = "Le conseil du port a {} le projet de nouveau quai, ont annoncé les élus lundi soir après un long débat."


def test_a_source_is_well_only_while_its_stories_are_read(editor, start, site):
    links = [f"{site.url}/story-{n}" for n in (1, 2)]
    site.pages |= {"/feed": servers.rss(*links), "/story-1": (500, {}, ""), "/story-2": (500, {}, "")}
    given = {"feeds": f"{site.url}/feed", "notify": f"{site.url}/hook", "poll_seconds": 0.5}
    page = editor(start("serve", **given, allow_private_addresses=True).ready())
    page.get_by_role("link", name="Sources", exact=True).click()
    expect(page.locator("#sources")).to_contain_text("2 of its 2 stories could not be read: HTTP 500")
    expect(page.locator("#live")).to_have_text("1 source failing")
    expect(page.locator("#channels")).to_contain_text("Not tried yet")

    site.pages |= {f"/story-{n}": servers.page(HEADLINE, body()) for n in (1, 2)}
    expect(page.locator("#sources")).to_contain_text("Well")
    expect(page.locator("#live.on")).to_have_text("Live")

    site.pages["/feed"] = servers.rss()
    expect(page.locator("#sources")).to_contain_text("It lists no stories, though it did before.")
    page.get_by_role("link", name="Desk").click()
    expect(page.locator("#empty")).to_contain_text("not everything is being checked")


@pytest.mark.parametrize("fault", ["sitemaps", "pages gone", "items refused"])
def test_other_ways_for_a_listing_to_answer_while_nothing_is_read(start, site, fault):
    children = "".join(f"<sitemap><loc>{site.url}/map-{n}</loc></sitemap>" for n in range(7))
    urls = f'<urlset xmlns="{SITEMAPS}"><url><loc>{site.url}/story</loc></url></urlset>'
    whole = {
        "version": "https://jsonfeed.org/version/1.1",
        "items": [{"id": "a", "title": HEADLINE, "content_text": body() * 4}],
    }
    index = f'<sitemapindex xmlns="{SITEMAPS}">{children}</sitemapindex>'
    site.pages |= {"/story": servers.page(HEADLINE, body()), **{f"/map-{n}": urls for n in range(7)}}
    site.pages["/feed"] = {"sitemaps": index, "pages gone": servers.rss(f"{site.url}/story")}.get(
        fault, json.dumps(whole)
    )
    monitor = start("serve", feeds=f"{site.url}/feed", poll_seconds=0.3, allow_private_addresses=True).ready()
    eventually(lambda: [source["state"] for source in monitor.get("/v1/sources").json()] == ["fine"])
    whole["items"][0]["title"] *= 100
    site.pages |= {
        "sitemaps": {"/map-0": (500, {}, "")},
        "pages gone": {"/story": (404, {}, "")},
        "items refused": {"/feed": json.dumps(whole)},
    }[fault]
    eventually(lambda: [source["state"] for source in monitor.get("/v1/sources").json()] == ["problem"], 20)


def test_a_paywalled_source_is_partly_unchecked(editor, start, site):
    site.pages |= {"/feed": servers.rss(f"{site.url}/story"), "/story": (403, {}, "")}
    page = editor(start("serve", feeds=f"{site.url}/feed", allow_private_addresses=True).ready())
    page.locator("#live").click()
    expect(page.locator("#sources")).to_contain_text("Only the summary is checked")
    expect(page.locator("#live:not(.on)")).to_have_text("1 source partly unchecked")


def test_a_refused_accept_stays_on_the_desk_and_history_follows_it(editor, start, site):
    cms = Cms("wordpress", site)
    monitor = start("serve", cms=json.dumps([cms.settings]), undo_seconds=0).ready()
    page, cms.status = editor(monitor), 403
    stale(monitor, "a", edit_url=cms.edit_url)
    press(card(page, "a"), "Accept and publish")
    expect(card(page, "a")).to_contain_text("Not published")
    page.reload()
    expect(card(page, "a")).to_contain_text("Not published: WordPress answered HTTP 403")
    page.keyboard.type("jr")
    expect(page.locator("#count")).to_have_text("1")
    expect(page.locator("#empty")).to_be_hidden()

    page.get_by_role("link", name="History").click()
    site.pages["/"], cms.status = lambda handler: handler.connection.close(), 200
    press(card(page, "a"), "Try again")
    expect(card(page, "a")).to_contain_text("the connection broke before it had answered")
    site.pages["/"] = cms.answer
    press(card(page, "a"), "Try again")
    expect(card(page, "a")).to_contain_text("Published.")
    expect(page.locator("#count")).to_have_text("0")


def test_a_refused_accept_that_the_story_has_made_needless_cannot_be_published(start, site):
    cms = Cms("wordpress", site)
    monitor, cms.status = start("serve", cms=json.dumps([cms.settings])).ready(), 503
    stale(monitor, "a", edit_url=cms.edit_url)
    path = f"/v1/proposals/{monitor.proposals()[0]['proposal_id']}"
    monitor.post(f"{path}/verdict", {"action": "accept"})
    eventually(lambda: monitor.get("/v1/board").json()["unpublished"])
    monitor.submit(mill(3, article_id="a"))
    assert (monitor.post(f"{path}/publish").status_code, monitor.get("/v1/board").json()["order"]) == (409, [])


def test_reopen_shows_in_history_and_is_not_offered_for_a_fixed_story(page, monitor):
    stale(monitor, "dismissed", "fixed", "restored", "fixed elsewhere")
    proposals = {p["article_id"]: f"/v1/proposals/{p['proposal_id']}" for p in monitor.proposals()}
    monitor.post(f"{proposals['dismissed']}/verdict", {"action": "dismiss"})
    monitor.post(f"{proposals['fixed elsewhere']}/verdict", {"action": "dismiss"})
    monitor.submit(*(mill(3, "Six", article_id=name, headline=SIX) for name in ("fixed", "fixed elsewhere")))
    monitor.submit(mill(3, article_id="restored"))
    eventually(lambda: not monitor.proposals())
    page.get_by_role("link", name="History").click()
    press(card(page, "dismissed"), "Reopen")
    expect(card(page, "dismissed")).to_contain_text("Reopened.")
    expect(page.get_by_role("button", name="Reopen")).to_have_count(0)
    assert {monitor.post(f"{path}/reopen").status_code for path in proposals.values()} == {409}


def test_a_title_that_changes_in_the_undo_time_is_not_said_to_be_the_accepted_one(editor, start):
    monitor = start("serve", undo_seconds=4).ready()
    page = editor(monitor)
    stale(monitor, "a")
    press(card(page, "a"), "Accept")
    monitor.submit(mill(3, "Six", article_id="a", headline="Mill fire in Orlby"))
    verdicts(monitor, 1)
    said = (
        "The headline changed before that was final, so nothing was sent. The headline now reads “Mill fire in Orlby”."
    )
    expect(card(page, "a")).to_contain_text(said)


def test_a_colleagues_alternative_is_the_one_shown_as_accepted(editor, with_alternatives):
    monitor = with_alternatives
    night, day = editor(monitor), editor(monitor, "Day desk")
    pier = {"article_id": "a", "headline": "Harbour board to inspect old pier"}
    planned = "The harbour board will inspect the old pier on Monday morning."
    closed = "The harbour board has closed the old pier after an inspection found rotten timbers."
    monitor.submit(pier | {"version": 1, "body": planned}, pier | {"version": 2, "body": closed})
    first = card(night, "a").locator(".proposed").inner_text()
    card(day, "a").get_by_text("alternative").click()
    card(day, "a").get_by_role("radio").nth(1).check()
    press(card(day, "a"), "Accept")
    chosen = verdicts(monitor, 1)[0][2]
    assert chosen != first
    expect(card(night, "a").locator(".proposed")).to_have_text(chosen)


def test_check_answers_for_the_text_in_its_boxes(editor, start, site):
    site.pages["/story"] = servers.page(HEADLINE.replace("Four", "Forty"), body())
    page = editor(start("serve", detector="reader", allow_private_addresses=True).ready())
    page.get_by_role("link", name="Check", exact=True).click()
    page.get_by_text("Add the story as it was").click()
    answer, field = page.locator("#check .list"), lambda label: page.locator("#check").get_by_label(label, exact=True)

    def check(headline, story, before=""):
        for label, text in (("Headline", headline), ("Story", story), ("The story as it was before", before)):
            field(label).fill(text)
        page.get_by_role("button", name="Check").click()
        return answer

    expect(check("", f"{site.url}/story")).to_contain_text("The headline says “Forty”")
    expect(check(HEADLINE, f"{site.url}/story")).to_contain_text("does not plainly contradict")
    field("Headline").fill("Ninety injured")
    expect(answer).to_be_empty()
    expect(check(HEADLINE, f"{site.url}/gone")).to_contain_text("That page could not be read: HTTP 404")
    expect(check(HEADLINE, body("Ninety"), body("Ninety"))).to_contain_text("The headline says “Four”")
    expect(check("Le port approuve le quai", FRENCH.format("rejeté"))).to_contain_text("Not checked.")
    expect(check("Le port approuve le quai", *map(FRENCH.format, ("rejeté", "approuvé")))).to_contain_text(
        "Not fully checked."
    )


def test_a_link_is_read_within_the_limits_of_a_feed(start, site):
    site.pages["/story"] = servers.page(HEADLINE, body())
    answer = start("serve").ready().post("/v1/check", {"link": f"{site.url}/story", "earlier": []})
    assert (answer.status_code, "private" in answer.text, site.requests) == (422, True, [])


@pytest.mark.parametrize("url", ["https://example.org/2030/mill-fire", "https://example.org/?p=12"])
def test_a_story_is_found_by_any_address_or_headline_that_it_has_had(page, monitor, url):
    monitor.submit(mill(1, url=url), mill(2, url="https://example.org/moved-on-since", headline="Blaze at Orlby"))
    monitor.submit(mill(1, article_id="other", url="https://example.org/?p=3", headline="Lido reopens"))
    page.get_by_role("link", name="Stories", exact=True).click()
    shared = f"{url}{'&' if '?' in url else '?'}share=chat&nb=1"
    for search in (f"{url}#comments", shared, "https://example.org/moved-on-since#top", "four injured"):
        page.locator("#stories").get_by_label("Search").fill("zzz")
        expect(page.locator("#stories .list")).to_contain_text("No watched story matches")
        page.locator("#stories").get_by_label("Search").fill(search)
        expect(page.locator("#stories li a")).to_have_text(["Blaze at Orlby"])


def test_history_finds_accents_edits_and_reasons_and_stories_shows_what_editors_did(page, monitor):
    stale(monitor, "edited", "dismissed")
    monitor.submit(mill(1, article_id="missed", headline="Lido reopens"))
    given = {"edited": {"action": "edit", "headline": "Brûlé mill: six hurt", "editor": "Équipe de nuit"}}
    for proposal in monitor.proposals():
        verdict = given.get(proposal["article_id"], {"action": "dismiss", "reason": "Legal is looking"})
        monitor.post(f"/v1/proposals/{proposal['proposal_id']}/verdict", verdict)
    eventually(lambda: monitor.post("/v1/flags", {"article_id": "missed"}).is_success)
    eventually(lambda: monitor.proposals())
    page.get_by_role("link", name="History").click()
    for search, story in (("équipe", "edited"), ("LEGAL", "dismissed"), ("brule", "edited")):
        page.locator("#history").get_by_label("Search").fill(search)
        expect(page.locator("#history .origin")).to_have_text([story])
    page.get_by_role("link", name="Stories", exact=True).click()
    expect(page.locator("#stories li > span")).to_have_text(["Reported wrong", "Dismissed", "Edited"])
    page.get_by_role("link", name="Lido reopens").click()
    expect(page.locator(".timeline b").first).to_contain_text("Reported wrong by an editor", ignore_case=True)


def test_pages_say_when_the_monitor_is_away_and_come_back_with_it(page, monitor):
    monitor.submit(mill(1))
    expect(page.locator("#empty")).to_contain_text("No headline needs attention")
    page.context.set_offline(True)
    expect(page.locator("#empty")).to_contain_text("It is not known")
    expect(page.locator("#offline")).to_contain_text("cannot be reached")
    page.get_by_role("link", name="Sources", exact=True).click()
    expect(page.locator("#sources")).to_contain_text("Not known")
    page.get_by_role("link", name="Stories", exact=True).click()
    expect(page.locator("#stories")).to_contain_text("could not be loaded")
    page.context.set_offline(False)
    expect(page.locator("#stories li a")).to_have_text([HEADLINE])
    expect(page.locator("#offline")).to_be_hidden()


def test_a_refused_request_is_explained_in_words(monitor):
    said = [
        monitor.post("/v1/mutes", {"scope": "story"} | fields).json()["detail"]
        for fields in ({"name": None}, {"name": "a", "hours": -1})
    ]
    assert said == ["The name is missing.", "The hours should be greater than or equal to 0."]


def test_trends_fits_a_phone_with_large_text(editor, monitor):
    stale(monitor, "a")
    page = editor(monitor, viewport={"width": 360, "height": 700})
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    page.get_by_role("link", name="Trends").click()
    for days in ("1", "30", ""):
        page.get_by_label("Period").select_option(days)
        expect(page.locator(".proposals .column")).to_have_count({"1": 24, "30": 30, "": 7}[days])
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
