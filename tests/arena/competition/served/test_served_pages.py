"""What entrants, the public and the organiser see of a served competition in a browser."""

import json
import re
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support import engine
from support.browsing import ATTACK, is_cut_off_on_a_phone
from support.serving import OUT, PAST, Server, invite, write_terms, zip_of

pytestmark = pytest.mark.browser
# It prints which container it is in, and tries to tell what it sees.
SPY = 'print("HOST", open("/etc/hostname").read().strip(), "SAW", view.week, flush=True)'


def upload(page, name, content):
    page.get_by_label("Your entry").set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": content}
    )
    page.get_by_role("button", name="Upload").click()


def containers_in(folder):
    return {
        host for log in Path(folder).rglob("seat*.log") for host in re.findall(r"HOST (\w+)", log.read_text())
    }


@pytest.mark.containers
@pytest.mark.usefixtures("entries_images")
def test_an_entrant_mends_a_broken_bot_watches_its_practice_and_appears_on_the_board(page):
    terms = {"seeds": 1, "roles": ["Retailer"], "reuse_players": True}
    write_terms(**terms)
    invite("ada")
    with Server(docker=True) as server:
        page.goto(server.links["ada"])
        expect(page.locator("details").first).to_contain_text("Retailer")
        with page.expect_download() as download:
            page.get_by_role("link", name="starter.zip").click()
        with zipfile.ZipFile(download.value.path()) as starter:
            bot = starter.read("bot.py").decode()
        upload(page, "bot.py", f"print({ATTACK!r})\nimport nosuchmodule\n{bot}".encode())
        latest = page.locator(".upload").first
        expect(latest).to_contain_text("No module named 'nosuchmodule'", timeout=240_000)
        expect(latest).to_contain_text(ATTACK)
        upload(
            page,
            "mended.zip",
            zip_of({"bot.py": bot.replace("return built_in", f"{SPY}\n        return built_in")}),
        )
        expect(latest).to_contain_text(re.compile("Upload 2.*ranked.*counts.*at rank 1"), timeout=240_000)
        assert not is_cut_off_on_a_phone(page)
        latest.get_by_role("link", name="Open its practice matches").click()
        expect(page.locator(".why")).to_contain_text("on average")
        page.locator(".matches a").first.click()
        expect(page.locator(".seat", has_text="ada")).to_have_count(1)
        expect(page.locator(".log")).to_contain_text("SAW 3")
        page.goto(server.board)
        expect(page.locator(".standings tr.entrant")).to_contain_text("ada")
        rejected, ranked = (
            json.loads(path.read_text())["tag"] for path in sorted(OUT.glob("entrants/ada/*/upload.json"))
        )
        images = engine.docker("images", "--format={{.Repository}}:{{.Tag}}", "cogpit-entry")
        assert ranked in images
        assert rejected not in images
        page.goto("about:blank")
        write_terms(PAST, **terms)
        server.restart()
        server.wait_for_the_final()
    stages = [
        containers_in(f"competitions/cup/{each}")
        for each in ("entrants/ada/2/practice", "entrants/ada/2/board", "final")
    ]
    assert list(map(len, stages)) == [1, 2, 2]
    assert len(set.union(*stages)) == sum(map(len, stages))


def test_the_organisers_page_the_board_and_the_published_final(page, service):
    write_terms(seeds=1, baselines=True, title="The cup")
    invite()
    names = [ATTACK, "Zoë", "W" * 64, "twin"]
    with Server() as server:
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(server.organiser)
        page.get_by_label("Names").fill("\n".join(names))
        page.get_by_role("button", name="Make links").click()
        twin = page.locator("tr", has_text="twin")
        old = twin.get_by_role("link").inner_text()
        twin.get_by_role("button", name="Revoke").click()
        expect(twin).to_contain_text("revoked")
        twin.get_by_role("button", name="New link").click()
        assert twin.get_by_role("link").inner_text() == server.links["twin"] != old
        assert not is_cut_off_on_a_phone(page)

        page.goto(server.board)
        expect(page.locator(".deadline")).to_contain_text(
            re.compile("Uploads are open. The deadline is in .* 20(98|99)")
        )
        for name, order in zip(names, (9, 4, 20, 4), strict=True):
            server.upload(name, f"Order {order}.")
        the_standings_read_as_a_board(page, "The cup")
        page.goto("about:blank")
        write_terms(PAST, seeds=1, baselines=True, title="The cup")
        server.restart()
        server.wait_for_the_final()
        page.goto(server.links["twin"])
        expect(page.get_by_role("link", name="Your pack")).to_be_visible()
        page.get_by_role("link", name="The final standings").click()
        the_standings_read_as_a_board(page, "The cup: the final")
        page.locator(".standings").get_by_role("link", name="Zoë").click()
        expect(page.locator("h1")).to_have_text("Zoë")
        assert not is_cut_off_on_a_phone(page)


def the_standings_read_as_a_board(page, title):
    expect(page.locator("main h2").first).to_have_text("Standings")
    entrants = page.locator(".standings tr.entrant")
    expect(entrants.locator("td:nth-child(3)")).to_have_text(["Zoë", "twin", ATTACK, "W" * 64])
    expect(entrants.locator("td:nth-child(1)")).to_have_text(
        [re.compile(f"^{rank}~?$") for rank in (1, 1, 3, 4)]
    )
    assert not is_cut_off_on_a_phone(page)
    assert page.title() == f"{title} · Cogpit"
    page.get_by_label("Find a name").fill("ZOE")
    expect(page.locator(".standings tr:has(td):visible")).to_have_count(1)
