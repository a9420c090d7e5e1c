"""Chromium, for tests of pages. Import both fixtures, `chromium` and `page`, into a conftest."""

import shutil

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import async_playwright

from tests.support.needs import missing

WIDE, NARROW = {"width": 1280, "height": 900}, {"width": 375, "height": 740}
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


async def launch(playwright):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        missing("Chromium is not on PATH")
    return await playwright.chromium.launch(executable_path=program, args=_OFFLINE)


@pytest.fixture
async def chromium():
    async with async_playwright() as playwright, await launch(playwright) as browser:
        yield browser


@pytest.fixture
async def page(chromium):
    """A tab. The test fails if anything is left in its `console_errors`."""
    tab = await chromium.new_page(viewport=WIDE)
    tab.set_default_timeout(60_000)
    tab.console_errors = errors = []
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    tab.on("pageerror", lambda error: errors.append(str(error)))
    yield tab
    assert errors == []


async def sign_in(page, url, login="admin"):
    """Open a page by way of the sandbox's sign-in."""
    await page.goto(url)
    await page.get_by_label("Username").fill(login)
    await page.get_by_role("button", name="Authorize").click()
    await page.wait_for_url(url)


async def assert_accessible(page):
    """Nothing serious for axe, and nothing wider than the window."""
    # With preloading, axe fetches the stylesheets by script, which the page's policy forbids.
    results = await Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    serious = [
        (found["id"], [node["html"] for node in found["nodes"][:3]])
        for found in results.response["violations"]
        if found["impact"] in ("serious", "critical")
    ]
    assert serious == [], page.url
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
