"""Headless Chromium for the tests of the pages. Import both fixtures: `browser` and `page`."""

import pytest

from tests.support import require_program

# Left to itself, Chromium calls home.
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    """One per module: Playwright's event loop would get in the way of later asyncio tests."""
    from playwright.sync_api import sync_playwright

    chromium = require_program("chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A fresh page. A script error, or a breach of the content security policy, fails the test."""
    context = browser.new_context()
    context.set_default_timeout(60_000)
    opened = context.new_page()
    faults = []
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on(
        "console",
        lambda line: "Content Security Policy" in line.text and faults.append(line.text),
    )
    yield opened
    context.close()
    assert not faults
