import pytest

from support.browsing import lapses_for_a_screen_reader, with_retried_loads
from support.phones import PHONE


@pytest.fixture
def device(page):
    """Makes a browser with storage of its own. A lost connection may reach its console, but no script may fail."""
    errors, tabs = [], []

    def new(url, viewport=PHONE, **more):
        tab = page.context.browser.new_context(
            viewport=viewport, has_touch=viewport is PHONE, **more
        ).new_page()
        tab.set_default_timeout(60_000)
        tab.on("pageerror", lambda error: errors.append(str(error)))
        with_retried_loads(tab).goto(url)
        tabs.append(tab)
        return tab

    yield new
    assert errors == []
    assert [lapse for tab in tabs if not tab.is_closed() for lapse in lapses_for_a_screen_reader(tab)] == []
