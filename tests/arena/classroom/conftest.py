import pytest

from support.browsing import with_retried_loads
from support.phones import PHONE


@pytest.fixture
def device(page):
    """Makes a browser with storage of its own. A lost connection may reach its console, but no script may fail."""
    errors = []

    def new(url, viewport=PHONE, **more):
        tab = page.context.browser.new_context(
            viewport=viewport, has_touch=viewport is PHONE, **more
        ).new_page()
        tab.set_default_timeout(60_000)
        tab.on("pageerror", lambda error: errors.append(str(error)))
        with_retried_loads(tab).goto(url)
        return tab

    yield new
    assert errors == []
