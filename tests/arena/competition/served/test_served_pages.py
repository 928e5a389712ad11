"""What entrants, the public and the organiser see of a served competition in a browser."""

import csv
import json
import re
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support import engine
from support.browsing import ATTACK, is_cut_off_on_a_phone
from support.serving import OUT, PAST, Server, invite, request, write_terms, zip_of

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
        page.get_by_label("Names", exact=True).fill("\n".join(names))
        page.get_by_role("button", name="Make links").click()
        twin = page.locator("tr", has_text="twin")
        old = twin.get_by_role("link").get_attribute("href")
        twin.get_by_role("button", name="Revoke").click()
        expect(twin).to_contain_text("revoked")
        twin.get_by_role("button", name="New link").click()
        assert twin.get_by_role("link").get_attribute("href") == server.links["twin"] != old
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
    expect(entrants.locator("td:nth-child(1)")).to_have_text(["1", "1", "3", "4"])
    assert not is_cut_off_on_a_phone(page)
    assert page.title() == f"{title} · Cogpit"
    page.get_by_label("Find a name").fill("ZOE")
    expect(page.locator(".standings tr:has(td):visible")).to_have_count(1)


def test_a_gradebook_goes_in_by_the_browser_and_only_its_names_come_out_in_public(page, service):
    terms = {"seeds": 2, "roles": ["Retailer"], "about": "about.txt"}
    Path("about.txt").write_text(f"Win a mug.\r\n{ATTACK}", encoding="utf-8-sig")
    write_terms(**terms)
    invite()
    roster = "Grades\r\nFirst name;Last name;ID number;Email\r\n"
    roster += "Ada;Quill;2200417;aq@uni.example\r\nBen;Roe;2200418;\r\n"
    with Server() as server:
        page.goto(server.organiser)
        page.get_by_label("gradebook").set_input_files(
            {"name": "grades.csv", "mimeType": "text/csv", "buffer": roster.encode("utf-16")}
        )
        expect(page.locator(".invited tr:has(td)")).to_have_count(2)
        page.once("dialog", lambda dialog: dialog.accept("B. Roe"))
        page.locator("tr", has_text="Ben Roe").get_by_role("button", name="Rename").click()
        expect(page.locator(".invited")).to_contain_text("B. Roe")
        for name, order in [("Ada Quill", 4), ("Ada Quill", 40), ("B. Roe", 12)]:
            server.upload(name, f"Order {order}.")

        write_terms(f"{datetime.now(UTC) + timedelta(minutes=10):%Y-%m-%dT%H:%M:%SZ}", **terms)
        page.goto("about:blank")
        server.restart()
        page.clock.set_system_time(datetime.now(UTC) - timedelta(hours=1))
        page.goto(server.links["Ada Quill"])
        expect(page.locator(".deadline")).to_contain_text(re.compile(r"is in \d minutes"))
        expect(page.locator(".lead")).to_have_text("You are ranked 2 of 2 on the leaderboard.")
        expect(page.locator(".about")).to_contain_text(ATTACK)
        page.get_by_role("button", name="Make this upload count").click()
        expect(page.locator(".lead")).to_have_text("You are ranked 1 of 2 on the leaderboard.")
        page.goto("about:blank")
        public = [request(server.board + path)[1] for path in ("", "news.json", "standings.json")]
        write_terms(PAST, **terms)
        server.restart()
        server.wait_for_the_final()

        page.goto(server.board)
        expect(page.locator(".lead")).to_have_text("Ada Quill wins.")
        expect(page.locator(".about")).to_contain_text("Win a mug.")
        page.get_by_role("link", name="B. Roe").click()
        expect(page.locator(".lead")).to_contain_text("Rank 2 of 2 in the final")
        page.goto(server.organiser)
        with page.expect_download() as download:
            page.get_by_role("link", name="results.csv").click()
        rows = csv.DictReader(Path(download.value.path()).read_text(encoding="utf-8-sig").splitlines())
        assert {row["ID number"]: row["rank"] for row in rows} == {"2200417": "1", "2200418": "2"}
        public += [
            request(f"{link}/{path}")[1] for link in server.links.values() for path in ("", "status.json")
        ]
        page.goto("about:blank")
    public += [
        path.read_bytes() for part in ("site", "packs") for path in (OUT / part).rglob("*") if path.is_file()
    ]
    assert not any(private in content for content in public for private in (b"220041", b"uni.example"))
    for pack in (OUT / "packs").glob("*/scores.csv"):
        worst = min(csv.DictReader(pack.read_text().splitlines()), key=lambda row: float(row["score"]))
        assert not (OUT / f"site/replays/1-{worst['match']}.html").exists()
    assert list((OUT / "site/replays").iterdir())
