import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from monitor.generator.rank import Ranking
from monitor.runtime.assemble import SHIPPED_RANKING
from tests.support.processes import unavailable
from tests.support.sign_in import Publisher, running_provider

expect.set_options(timeout=30_000)

# Each window would load the address bar's pop-ups and a spare renderer, which costs more than the page under test.
UNSEEN = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess"
# Chromium heeds only the last --disable-features, so Playwright's own are named again.
PLAYWRIGHTS = (
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,"
    "HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,"
    "PaintHolding,PreconnectToSearch,SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning"
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        try:
            browser = playwright.chromium.launch(
                executable_path=path,
                args=[f"--disable-features={UNSEEN},{PLAYWRIGHTS}"],
                chromium_sandbox=os.geteuid() != 0 and not os.environ.get("CI"),
            )
        except Error:
            unavailable("there is no Chromium; install it, or run `.venv/bin/playwright install chromium`")
        yield browser


@pytest.fixture
def monitor(start):
    return start("serve", undo_seconds=2).ready()


@pytest.fixture
def with_alternatives(start, tmp_path):
    """A monitor that offers all of BART's safe candidates, so that no test hangs on which of them pass a threshold."""
    Ranking.load(SHIPPED_RANKING).model_copy(update={"threshold": 0}).save(tmp_path / "ranking.json")
    return start("serve", generator="auto", ranking=tmp_path / "ranking.json", undo_seconds=0).ready()


@pytest.fixture
def editor(browser):
    """Opens the desk in a browser of its own, signed in under a name."""
    problems = []
    with ExitStack() as stack:

        def editor(monitor, name="Night desk", **options):
            context = stack.enter_context(
                browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options)
            )
            page = context.new_page()
            page.on("pageerror", lambda error: problems.append(error))
            page.on("dialog", lambda dialog: problems.append(dialog.message))
            page.on(
                "request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url)
            )
            if name:
                context.request.post(f"{monitor.url}/session", data={"editor": name})
            page.goto(monitor.url)
            return page

        yield editor
    assert problems == []


@pytest.fixture
def page(editor, monitor):
    return editor(monitor)


@pytest.fixture(scope="module")
def provider():
    with running_provider() as issuer:
        yield issuer


@pytest.fixture(scope="module")
def publisher(provider, tmp_path_factory):
    """The tests of a module share it, so each uses stories of its own."""
    running = Publisher(tmp_path_factory.mktemp("publisher"), provider, token="open sesame")
    try:
        yield running.ready()
    finally:
        running.stop()
