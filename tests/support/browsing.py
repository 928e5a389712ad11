"""What the tests of pages share."""

import contextlib
import json
import urllib.request

from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect

from support.running import COGPIT, link_from, started

ATTACK = "</script><img src=x onerror=document.title='owned'>"
expect.set_options(timeout=60_000)


def with_retried_loads(page):
    """Makes `goto` try again if Chromium drops its connection because Docker has changed the host's networks."""
    goto = page.goto

    def retrying(url):
        for _ in range(10):
            try:
                return goto(url)
            except PlaywrightError as error:
                if "ERR_NETWORK_CHANGED" not in error.message:
                    raise
                page.wait_for_timeout(500)
        return goto(url)

    page.goto = retrying
    return page


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_timeout(100)
    return page.evaluate("document.documentElement.scrollWidth") <= 360


def is_cut_off_on_a_phone(page):
    """Whether the page, or any table on it, would have to be scrolled sideways."""
    tables = "[...document.querySelectorAll('.scroll')].some((each) => each.scrollWidth > each.clientWidth)"
    return not fits_a_phone(page) or page.evaluate(tables)


def shown_scores(page):
    """Those of a replay, by slot."""
    rows = sorted(page.locator(".seat").all(), key=lambda row: row.get_attribute("data-slot"))
    return [float(row.get_attribute("data-score")) for row in rows]


def fetch(url, body=None):
    with urllib.request.urlopen(url, body and json.dumps(body).encode()) as response:
        return response.read().decode()


@contextlib.contextmanager
def viewing(folder, *more):
    """The link on the standard output of `cogpit view`, and its other one."""
    with started(*COGPIT, "view", folder, *more) as server:
        yield link_from(server.stdout), link_from(server.stderr)


def lapses_for_a_screen_reader(page):
    """The page's charts that have no name, and its tables that have an empty heading."""
    return page.evaluate(
        """[
          ...document.querySelectorAll("svg[role=img]:not([aria-label]):not(:has(> title))"),
          ...[...document.querySelectorAll("th")].filter((th) => !th.textContent.trim()).map((th) => th.parentNode),
        ].map((element) => element.outerHTML.slice(0, 200))"""
    )
