import os
import shutil

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.support.processes import parsed, unavailable
from tests.support.stories import HEADLINE, body, mill

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        try:
            browser = playwright.chromium.launch(
                executable_path=path, chromium_sandbox=os.geteuid() != 0 and not os.environ.get("CI")
            )
        except Error:
            unavailable("there is no Chromium; install it, or run `.venv/bin/playwright install chromium`")
        yield browser


@pytest.fixture
def monitor(start):
    return start("serve").ready()


@pytest.fixture
def page(browser, monitor):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url))
        page.goto(monitor.url)
        yield page
        assert problems == []


def stale(monitor, *names, **fields):
    for name in names:
        monitor.submit(mill(1, article_id=name, **fields), mill(2, "Six", article_id=name, **fields))


def verdicts(monitor):
    return [
        (v["article_id"], v["action"], v["headline"], v["reason"]) for v in parsed(monitor.get("/v1/feedback").text)
    ]


def test_proposals_arrive_and_leave_live(page, monitor):
    expect(page.locator("#empty")).to_contain_text("No headline needs attention")
    stale(monitor, "mill")
    expect(page.locator(".proposed ins")).to_have_text("Six")
    expect(page.locator(".current del")).to_have_text("Four")
    page.get_by_text("Timeline", exact=True).click()
    expect(page.locator(".timeline li")).to_contain_text(["v2 stale", "v1 first seen"])
    monitor.submit(mill(3, "Six", headline="Six injured in Orlby mill fire"))
    expect(page.locator(".card")).to_have_count(0)


@pytest.mark.parametrize("by", ["mouse", "keyboard"])
def test_copy_accept_edit_and_dismiss(page, monitor, by):
    def do(name):
        page.get_by_role("button", name=name, exact=True).first.click() if by == "mouse" else page.keyboard.press(
            name[0].lower()
        )

    stale(monitor, "a", "b", "c")
    expect(page.locator(".card")).to_have_count(3)
    page.keyboard.press("j")
    do("Copy")
    expect(page.locator("#toast")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "Six injured in fire at Orlby flour mill"
    do("Accept")
    expect(page.locator(".card")).to_have_count(2)
    do("Edit")
    page.locator(":focus").fill("Mill fire: six hurt")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(1)
    do("Dismiss")
    page.get_by_label("Reason", exact=True).select_option("The change is too minor")
    page.get_by_role("button", name="Dismiss proposal").click() if by == "mouse" else page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(0)
    assert verdicts(monitor) == [
        ("a", "accept", "Six injured in fire at Orlby flour mill", None),
        ("b", "edit", "Mill fire: six hurt", None),
        ("c", "dismiss", None, "The change is too minor"),
    ]
    page.get_by_role("link", name="Trends").click()
    expect(page.locator(".acceptance strong")).to_have_text("67%")


def test_the_slower_of_two_editors_is_told_and_keeps_what_they_typed(page, monitor):
    stale(monitor, "mill")
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Your headline").fill("My own words")
    monitor.post(
        f"/v1/proposals/{monitor.proposals()[0]['proposal_id']}/verdict", {"action": "accept", "editor": "Day desk"}
    )
    expect(page.locator(".closed")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Day desk has already accepted this")
    expect(page.get_by_label("Your headline")).to_have_value("My own words")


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
    expect(page.locator(".card img, .card script, .card a:visible")).to_have_count(0)


def test_search_filters_and_a_phone(page, monitor):
    page.set_viewport_size({"width": 360, "height": 700})
    stale(monitor, "pier", section="Coast")
    stale(monitor, "mill", section="Town")
    expect(page.locator(".card")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("Section").select_option("Coast")
    expect(page.locator(".origin")).to_have_text(["Coast"])
    page.get_by_label("Search").fill("zebra")
    expect(page.locator("#empty")).to_have_text("No open proposal matches.")


def test_signing_in_and_the_api_page(page, start, tmp_path):
    guarded = start("serve", token="open-sesame", data_dir=tmp_path / "guarded").ready()
    page.goto(guarded.url)
    page.get_by_label("This desk needs its token").fill("open-sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#live")).to_have_text("Live")
    page.goto(f"{guarded.url}/docs")
    expect(page.get_by_role("heading", name="POST /v1/revisions")).to_be_visible()


def test_wrong_stands_above_behind_and_each_says_which_it_is(browser, start):
    monitor = start("serve", threshold=0).ready()
    monitor.submit(mill(1, article_id="a"), mill(2, article_id="a", body=f"A chute has collapsed.\n{body()}"))
    stale(monitor, "b", headline="Mill fire in Orlby", titles={"seo": HEADLINE})
    with browser.new_context() as context:
        (page := context.new_page()).goto(monitor.url)
        expect(page.locator(".card .badge")).to_contain_text(["Wrong · SEO title · fact changed", "Behind"])
