import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.desk import SIX, card, order, press, stale, verdicts
from tests.support.kafka import Cluster
from tests.support.processes import eventually, parsed
from tests.support.stories import HEADLINE, body, mill


def test_by_keyboard_alone(page, monitor):
    expect(page.locator("#empty")).to_contain_text("serve --feed")
    stale(monitor, "a", "b", "c")
    expect(page.locator(".card")).to_have_count(3)
    page.keyboard.type("jc")
    expect(page.locator("#toast")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == SIX
    first, second, third = order(page)
    page.keyboard.type("aa")
    expect(card(page, first)).to_contain_text("Accepted by Night desk")
    page.keyboard.type("je")
    page.locator(":focus").fill("Mill fire: six hurt")
    page.keyboard.press("Enter")
    expect(card(page, second)).to_contain_text("Edited by Night desk: “Mill fire: six hurt”")
    page.keyboard.type("jd\n")
    expect(card(page, third)).to_contain_text("Dismissed by Night desk: The headline still fits")
    assert verdicts(monitor, 3) == [
        (first, "accept", SIX, "Night desk"),
        (second, "edit", "Mill fire: six hurt", "Night desk"),
        (third, "dismiss", None, "Night desk"),
    ]
    expect(card(page, third).get_by_role("button", name="Reopen")).to_be_visible()
    assert order(page) == [first, second, third]
    page.keyboard.type("r?")
    expect(page.locator(".card")).to_have_count(0)
    expect(page.get_by_role("dialog")).to_contain_text("Accept, edit, dismiss")


def test_a_double_click_accepts_one_story_and_undo_and_reopen_take_it_back(editor, start):
    monitor = start("serve", undo_seconds=5).ready()
    page = editor(monitor)
    stale(monitor, "a", "b")
    expect(page.locator(".card")).to_have_count(2)
    first, second = order(page)  # a click on the second would scroll the page
    place = card(page, second).bounding_box(), card(page, first).bounding_box()
    card(page, first).get_by_role("button", name="Accept").dblclick()
    expect(page.locator(".card.closed")).to_have_count(1)
    assert (card(page, second).bounding_box(), card(page, first).bounding_box()) == place
    press(card(page, first), "Undo")
    expect(page.locator(".card.closed")).to_have_count(0)
    time.sleep(5)
    assert monitor.get("/v1/feedback").text == ""
    press(card(page, first), "Accept")
    verdicts(monitor, 1)
    press(card(page, first), "Reopen")
    expect(card(page, first).locator(".badge")).to_contain_text("back again")
    assert (monitor.get("/v1/feedback").text, len(monitor.proposals())) == ("", 2)


def test_two_editors(editor, monitor):
    night, day = editor(monitor), editor(monitor, "Day desk")
    stale(monitor, "a", "b")
    press(card(night, "a"), "Edit")
    night.locator(":focus").fill("My own words")
    expect(card(day, "a")).to_contain_text("Night desk is editing")
    for name in "ab":
        press(card(day, name), "Accept")
    expect(card(night, "b")).to_contain_text("Accepted by Day desk")
    expect(card(night, "a")).to_contain_text("While you were typing: Accepted by Day desk")
    night.keyboard.press("Enter")
    expect(card(night, "a")).to_contain_text("Day desk has already accepted this")
    expect(card(night, "a").get_by_label("Your headline")).to_have_value("My own words")
    assert {verdict[3] for verdict in verdicts(monitor, 2)} == {"Day desk"}


def test_a_new_figure_keeps_its_place_and_is_not_accepted_unread(page, monitor):
    stale(monitor, *map(str, range(55)))
    page.reload()
    expect(page.locator(".card")).to_have_count(50)
    before = order(page)
    card(page, before[0]).focus()
    monitor.submit(mill(3, "Nine", article_id=before[0]))
    while not page.locator(".proposed").first.inner_text().startswith("Nine"):
        page.wait_for_timeout(50)
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_contain_text("only just changed")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".card")).to_have_count(55)
    assert (order(page)[:50], page.locator(".card.closed").count()) == (before, 0)


def test_a_chosen_alternative_stays_and_a_slow_or_failed_save_says_so(editor, with_alternatives):
    monitor = with_alternatives
    page, held = editor(monitor), []
    planned = "The harbour board will inspect the old pier on Monday morning."
    closed = "The harbour board has closed the old pier after an inspection found rotten timbers."
    pier = {"article_id": "a", "headline": "Harbour board to inspect old pier"}
    monitor.submit(pier | {"version": 1, "body": planned}, pier | {"version": 2, "body": closed})
    stale(monitor, "b")
    card(page, "a").get_by_text("alternative").click()
    first = card(page, "a").locator(".proposed").inner_text()
    card(page, "a").get_by_role("radio").nth(1).check()
    chosen = card(page, "a").locator(".proposed").inner_text()
    monitor.submit(pier | {"version": 3, "body": f"{closed}\nIt rained."})
    eventually(lambda: monitor.proposals(article_id="a")[0]["sequence"] == 2)
    page.route("**/verdict", lambda route: held.append(route))
    page.wait_for_timeout(2200)
    for outcome in ("abort", "continue_"):
        press(card(page, "a"), "Accept")
        expect(card(page, "a")).to_contain_text("Saving…")
        card(page, "b").focus()
        getattr(held.pop(), outcome)()
        expect(card(page, "a")).to_contain_text("could not be reached" if outcome == "abort" else "Accepted by")
    expect(card(page, "b")).to_be_focused()
    assert verdicts(monitor, 1)[0][2] == chosen != first


def test_history_stories_flags_and_mutes(page, monitor):
    monitor.submit(mill(1, url="https://www.example.org/mill", section="Town"), mill(2, body=body() + "\nIt rained."))
    page.get_by_role("link", name="Stories", exact=True).click()
    page.locator("#stories").get_by_label("Search").fill("http://example.org/mill/?utm_source=chat")
    page.get_by_role("link", name=HEADLINE).click()
    expect(page.locator("#story .verdict")).to_contain_text("Not flagged. The headline fits")
    expect(page.locator(".timeline ins")).to_have_text("It rained.")
    page.get_by_role("button", name="This headline is wrong").click()
    expect(card(page, "mill")).to_contain_text("Night desk says that the headline is wrong")
    assert [row["label"] for row in parsed(monitor.get("/v1/feedback?shape=labelled").text)] == ["wrong"]
    page.get_by_label("What to mute").select_option("section")
    page.get_by_role("button", name="Mute", exact=True).click()
    expect(page.locator("#story .verdict")).to_contain_text("muted")
    expect(page.locator("#count")).to_have_text("0")
    page.get_by_role("button", name="Unmute").click()
    expect(page.locator("#count")).to_have_text("1")
    monitor.submit(mill(3, headline="Mill fire in Orlby"))
    page.get_by_role("link", name="History").click()
    expect(card(page, "mill")).to_contain_text("Closed: An editor changed the headline")


def test_hostile_text_stays_text(page, monitor):
    markup = "&lt;img src=x onerror=alert(1)&gt;"
    fields = {
        "article_id": '"><b>',
        "source": "<script>alert(2)</script>",
        "url": "javascript:alert(3)",
        "headline": f"{HEADLINE} {markup}",
    }
    monitor.submit(
        *(
            mill(n, body=f"<p>{body(toll).replace('Orlby.', f'Orlby {markup}.')}</p>", **fields)
            for n, toll in ((1, "Four"), (2, "Six"))
        )
    )
    expect(page.locator(".current")).to_contain_text("<img src=x onerror=alert(1)>")
    expect(page.locator(".origin")).to_have_text(fields["source"])
    expect(page.locator(".card img, .card script, .card a:visible:not(.timeline-link)")).to_have_count(0)


def test_filters_live_in_the_address(page, monitor):
    stale(monitor, "pier", section="Côte")
    stale(monitor, "mill", section="Town")
    expect(page.locator(".card")).to_have_count(2)
    page.keyboard.type("/cote")
    expect(page.locator(".origin")).to_have_text(["Côte"])
    page.reload()
    page.get_by_label("Section", exact=True).select_option("Town")
    expect(page.locator("#empty")).to_contain_text("No open proposal matches")
    page.keyboard.press("Escape")
    expect(page.locator(".card")).to_have_count(2)
    assert page.url.partition("#")[2] == ""


@pytest.mark.parametrize(("width", "colours"), [(360, "dark"), (1100, "light")])
def test_every_page_fits_and_is_accessible(editor, start, site, width, colours):
    monitor = start("serve", feeds=f"{site.url}/missing", notify=f"{site.url}/missing", undo_seconds=0).ready()
    page = editor(
        monitor, viewport={"width": width, "height": 700}, color_scheme=colours, has_touch=True, bypass_csp=True
    )
    stale(monitor, "a", "b", headline=f"{HEADLINE}, {'as crews keep watch ' * 8}and {'x' * 60}", section="S" * 80)
    expect(page.locator("#live")).to_have_text("1 source failing")
    card(page, "a").get_by_role("button", name="Accept").tap()
    press(card(page, "b"), "Edit")
    assert page.locator(":focus").evaluate("field => field.scrollHeight <= field.clientHeight + 1")
    shown = {
        "": ".edit",
        "page=history": ".card",
        "page=stories": "li",
        "page=story&id=a": ".timeline li",
        "page=check": "form",
    }
    shown |= {"trends": ".scale", "page=status": ".problem"}
    for address, part in [*((f"/#{name}", part) for name, part in shown.items()), ("/docs", "dl")]:
        page.goto(monitor.url + address)
        page.locator(f"section:visible {part}:visible").first.wait_for()
        serious = [v for v in Axe().run(page).response["violations"] if v["impact"] in ("serious", "critical")]
        assert (serious, page.evaluate("document.documentElement.scrollWidth") <= width) == ([], True), address


def test_a_link_survives_signing_in_and_nothing_survives_signing_out(editor, start, tmp_path):
    one, other = (start("serve", token="sesame", data_dir=tmp_path / name) for name in "ab")
    one.ready().post("/v1/revisions", [mill(1), mill(2, "Six")], headers={"Authorization": "Bearer sesame"})
    eventually(lambda: "Six" in one.get("/v1/proposals", headers={"Authorization": "Bearer sesame"}).text)
    page = editor(one, None)
    page.goto(f"{one.url}/#story=mill")
    page.get_by_label("Your name").fill("Night desk")
    page.get_by_label("The desk's token").fill("sesame")
    page.keyboard.press("Enter")
    expect(card(page, "mill")).to_be_focused()
    assert page.request.get(f"{other.ready().url}/v1/proposals").status == 401
    page.context.set_offline(True)
    page.get_by_role("button", name="Sign out Night desk").click()
    expect(page.locator("main")).to_have_text("Signed out.")
    page.context.set_offline(False)
    page.reload()
    expect(page.get_by_label("The desk's token")).to_be_visible()
    assert ("Orlby" in page.content(), page.request.get(f"{one.url}/v1/proposals").status) == (False, 401)


@pytest.mark.parametrize(("setting", "name"), [("X-User", "Day desk"), ("", None)])
def test_a_proxys_user_header_counts_only_when_it_is_set(start, setting, name):
    assert start("serve", user_header=setting).get("/session", headers={"X-User": "Day desk"}).json()["editor"] == name


def test_check_the_api_page_and_charts_that_are_out_of_date(page, monitor):
    page.get_by_role("link", name="Check", exact=True).click()
    page.get_by_text("Add the story as it was").click()
    for label, text in (("Headline", HEADLINE), ("Story", body("Six")), ("The story as it was before", body())):
        page.locator("#check").get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Check").click()
    expect(page.locator("#check .proposed")).to_have_text(SIX)
    page.goto(f"{monitor.url}/docs")
    page.get_by_text("Send a request").first.click()
    page.get_by_role("button", name="Send").first.click()
    expect(page.locator("pre").first).to_contain_text('"accepted":1')
    page.goto(f"{monitor.url}/#trends")
    expect(page.locator("#as-of")).to_contain_text("As of")
    monitor.stop()
    page.get_by_label("Period").select_option("30")
    expect(page.locator("#as-of")).to_contain_text("Out of date")


def test_the_desk_on_kafka(editor, start, on_kafka):
    monitor = start("worker", "all", **on_kafka, undo_seconds=1).ready()
    page = editor(monitor)
    stale(monitor, "mill")
    press(card(page, "mill"), "Dismiss")
    page.keyboard.press("Enter")
    with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop
        assert pool.submit(lambda: Cluster(on_kafka).read("feedback", 1)).result()[0]["editor"] == "Night desk"
    press(card(page, "mill"), "Reopen")
    expect(card(page, "mill").locator(".badge")).to_contain_text("back again")


def test_wrong_stands_above_behind_and_each_says_which_it_is(browser, start):
    monitor = start("serve", threshold=0).ready()
    monitor.submit(mill(1, article_id="a"), mill(2, article_id="a", body=f"A chute has collapsed.\n{body()}"))
    stale(monitor, "b", headline="Mill fire in Orlby", titles={"seo": HEADLINE})
    with browser.new_context() as context:
        (page := context.new_page()).goto(monitor.url)
        expect(page.locator(".card .badge")).to_contain_text(["Wrong · SEO title · fact changed", "Behind"])
        expect(page.locator("#later .badge")).to_contain_text(["Behind"])
        expect(page.get_by_role("heading", name="Worth a look")).to_be_visible()
        expect(page).to_have_title("(1) Headline Monitor")
