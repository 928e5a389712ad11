"""The manual's site, as `make docs` builds it, in a real browser."""

import os
import re
import subprocess
import sys
import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import typer.main
from playwright.sync_api import expect

from cogpit.cli.commands import app
from support.browsing import fits_a_phone
from support.running import ROOT, copy_of_checkout

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("site")]


def build(checkout):
    return subprocess.run([sys.executable, checkout / "scripts/site"], capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    checkout = copy_of_checkout(tmp_path_factory.mktemp("site"))
    assert (built := build(checkout)).returncode == 0, built.stdout + built.stderr
    return checkout / "build/site"


@pytest.fixture
def address(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_llms_txt_leads_to_every_page_and_the_reference_has_every_command(site):
    listed = re.findall(r"\]\(([^)]+)\): ", (site / "llms.txt").read_text())
    assert {os.path.relpath(page, ROOT) for page in ROOT.glob("docs/**/*.md")} < set(listed)
    assert all((site / name).read_text().startswith("# ") for name in listed)
    commands = re.findall(r"## cogpit (\w+)", (site / "reference/commands.md").read_text())
    assert commands == list(typer.main.get_command(app).commands)
    assert "standings" in (site / "reference/python.html").read_text()


@pytest.mark.browser
def test_it_searches_plays_replays_and_asks_no_other_host(page, address):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    for game in ("bullwhip", "firm", "kitchen"):
        page.goto(f"{address}docs/rules/{game}.html")
        expect(page.frame_locator("iframe.replay").get_by_role("slider")).not_to_have_value("0")
        assert fits_a_phone(page)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{address}index.html")
    page.get_by_role("button", name="Search").first.click()
    page.keyboard.type("JaxMARL")
    expect(page.locator("mark", has_text="JaxMARL").first).to_be_visible()
    assert [url for url in requested if url.startswith("http") and not url.startswith(address)] == []


def test_a_broken_link_fails_the_build(tmp_path):
    checkout = copy_of_checkout(tmp_path / "source")
    with (checkout / "docs/talk.md").open("a") as page:
        page.write("\nSee [a heading](leagues.md#nowhere) and [a file](../arena/absent.py).\n")
    built = build(checkout)
    assert built.returncode != 0
    said = re.sub(r"\x1b\[[\d;]*m", "", built.stdout + built.stderr)
    assert "leagues.md#nowhere" in said
    assert "absent.py" in said


def test_the_citation_and_the_changelog_name_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
    assert re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == version
