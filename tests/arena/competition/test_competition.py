"""Two rounds of a competition on a real engine, and what is published of them."""

import functools
import http.server
import re
import shutil
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

import cogpit
from cogpit.blocking import run_blocking
from cogpit.competition.building import BaseImages
from cogpit.competition.images import image_of
from cogpit.competition.submissions import read_submission
from cogpit.listener import NOBODY
from support import engine, running
from support.browsing import fits_a_phone
from support.leagues import by_name, write_league
from support.running import ROOT
from support.submitting import submit, zipped

pytestmark = [pytest.mark.containers, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

NAMES = ("ada", "ben", "cy", "Di Åm", "crasher", "unbuilt")


def marker(name):
    return f"MARKER-{name.split()[0]}"


def bot(name, order, crash=""):
    return f'''
import os
from cogpit_player import Policy, serve

assert os.path.exists("/.dockerenv") or os.environ.get("AT_HOME")

class Bot(Policy):
    def act(self, view):
        print("{marker(name)} is thinking", flush=True)
        {crash}
        return {{"order": {order}}}

serve(Bot)
'''


CRASH = f'if view.week == 5 and view.role == "Factory": raise ValueError("{marker("crasher")}")'


def markers_in(folder):
    texts = (path.read_text(errors="replace") for path in Path(folder).rglob("*") if path.is_file())
    return set(re.findall(r"MARKER-\w+|Traceback", "\n".join(texts)))


@pytest.mark.browser
@pytest.mark.usefixtures("entries_images")
def test_two_rounds_a_site_and_packs(page, model):
    model.script = lambda request: f'{marker("ada")} ponders. {{"order": 4, "notes": "Public."}}'
    submit("ada", {"orders.txt": f"{marker('ada')} Order four."})
    submit("ben", {"bot.py": bot("ben", 30)})
    image = 'FROM cogpit-player\r\nCOPY main.py /\r\nCMD ["python", "/main.py"]\r\n'
    submit("cy", {"dockerfile": image, "main.py": bot("cy", 5)})
    files = {"Di/Bot.py": "import real\n", "Di/real.py": bot("Di", 6), "__MACOSX/Di/._Bot.py": ""}
    zipped("entries/Di Åm.zip", files)
    submit("crasher", {"bot.py": bot("crasher", 7, CRASH)})
    submit("unbuilt", {"Dockerfile": f"FROM {engine.BASE_IMAGE}\nRUN echo {marker('unbuilt')} && false\n"})
    write_league(
        {},
        title="The cup",
        submissions="entries",
        seeds=1,
        roles=["Factory"],
        settings="weeks = 8",
        reuse_players=True,
        base_images=[engine.BASE_IMAGE],
    )

    first = running.cogpit("league", "cup.toml", "--new-round")
    assert "docker image rm" in first.stderr
    assert "unbuilt is unranked: it was turned away" in first.stdout
    submit("ben", {"bot.py": bot("ben", "view.history[-1].incoming")})
    rows = by_name(cogpit.run_league("cup.toml", new_round=True).to_dict())
    assert rows["ben"]["earlier_ranks"] == [5]
    assert list(rows).index("ben") < 3
    assert rows.keys() == set(NAMES)
    assert engine.seat_containers() == []

    running.cogpit("publish", "leagues/cup", "--out=www/cup", "--packs=packs")
    assert markers_in("www") == set()
    for name in NAMES:
        assert markers_in(f"packs/{name}") - {"Traceback"} == {marker(name)}
    assert "planner" in Path("packs/ben/explain.txt").read_text()
    the_crash_is_reproduced()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="www")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for front in (
            Path("www/cup/index.html").resolve().as_uri(),
            f"http://127.0.0.1:{server.server_port}/cup/",
        ):
            the_site_works(page, front)
        server.shutdown()


def the_crash_is_reproduced():
    views = next(
        path
        for path in Path("packs/crasher").rglob("*.views.jsonl")
        if '"fallback":"error"' in path.read_text()
    )
    assert '"incoming":4' in views.read_text()
    running.cogpit("verify", views.parent)

    def check(name, status):
        spec = f"exec:{sys.executable} entries/{name}/bot.py"
        return running.cogpit("check", spec, "--from", views, status=status, env={"AT_HOME": "1"}).stdout

    assert re.search(
        r"FAIL +week 5: in the stored match, the bot failed here too.*bot.py.*ValueError",
        check("crasher", 1),
        re.DOTALL,
    )
    submit("mended", {"bot.py": bot("crasher", "7 + (view.week == 2)")})
    assert re.search(
        r"week 2: order was 7, and is now 8\n.*week 5: the bot failed here.*\n.*2 actions differ",
        check("mended", 0),
    )


def the_site_works(page, front):
    page.goto(front)
    expect(page.locator("header")).to_contain_text(re.compile("The cup.*round 2"))
    expect(page.locator(".standings tr", has_text="ben")).to_contain_text("up ")
    assert fits_a_phone(page)
    page.get_by_role("link", name="Round 1").click()
    expect(page.locator("header")).to_contain_text("round 1")
    page.locator(".standings").get_by_role("link", name="Di Åm").press("Enter")
    expect(page.locator("h1")).to_have_text("Di Åm")
    assert fits_a_phone(page)
    page.locator("tr", has_text="best").first.get_by_role("link").click()
    expect(page.locator(".seat", has_text="Di Åm")).to_have_count(1)


@pytest.mark.usefixtures("entries_images")
@pytest.mark.whole_engine
def test_the_limits_of_a_build_and_a_failed_check(monkeypatch):
    size = int(engine.docker("image", "inspect", "--format={{.Size}}", "cogpit-player"))
    monkeypatch.setattr("cogpit.competition.images.MOST_GIGABYTES", (size + 10**7) / 10**9)
    before = engine.ids_of("ps")
    submit("large", {"Dockerfile": "FROM cogpit-player\nRUN head -c 20000000 /dev/urandom > /tmp/ballast\n"})
    submit("typo", {"bot.py": "import nosuchmodule\n"})
    shutil.copytree(ROOT / "examples/competition/starter/bot", "entries/starter")
    league = write_league({}, submissions="entries", seeds=1, roles=["Retailer"], reuse_players=True)
    rows = by_name(cogpit.run_league(league).to_dict())
    assert "its image is over" in rows["large"]["unranked"]
    assert (
        rows["typo"]["unranked"]
        == "was turned away: it failed this part of the check: a short match of bullwhip"
    )
    assert rows["starter"]["matches"] == 2
    assert rows["starter"]["fallback_share"] == 0
    monkeypatch.setattr("cogpit.competition.building.BUILD_SECONDS", 3)
    with pytest.raises(cogpit.Mistake, match="longer than the limit of 3 seconds"):
        run_blocking(
            image_of(
                read_submission(submit("slow", {"Dockerfile": f"FROM {engine.BASE_IMAGE}\nRUN sleep 600\n"})),
                BaseImages(NOBODY),
                [engine.BASE_IMAGE],
            )
        )
    running.wait_for(lambda: engine.ids_of("ps") == before)


@pytest.mark.usefixtures("entries_images")
@pytest.mark.whole_engine
def test_a_build_that_fills_the_disk_is_stopped_and_leaves_nothing(monkeypatch):
    monkeypatch.setattr("cogpit.competition.building.BUILD_GIGABYTES", 0.2)
    before = engine.ids_of("images")
    filling = "for n in $(seq 60); do head -c 50000000 /dev/zero > /$n; sleep 0.1; done"
    entry = submit("greedy", {"Dockerfile": f"FROM {engine.BASE_IMAGE}\nRUN {filling}\n"})
    with pytest.raises(cogpit.Mistake, match=r"used more than the limit of 0\.2 GB"):
        run_blocking(image_of(read_submission(entry), BaseImages(NOBODY), [engine.BASE_IMAGE]))
    assert engine.ids_of("images") == before
