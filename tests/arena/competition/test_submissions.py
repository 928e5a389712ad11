"""Submissions as students send them, rounds, and publishing, as far as they need no container."""

import hashlib
import json
import os
import re
import shutil
import stat
import unicodedata
import zipfile
from pathlib import Path

import pytest

import cogpit
from cogpit.competition.images import tag_of
from cogpit.competition.site import PublishedSite
from cogpit.competition.submissions import read_submission
from support import running
from support.leagues import by_name, write_league
from support.running import ROOT
from support.submitting import submit, zipped

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")

BOT = {"bot.py": "import helper\nprint(1)\n", "helper.py": "x = 1\n"}
ORDERS = '{"order": 4}'


def test_however_it_is_sent_it_is_the_same_entry():
    crlf = {name.replace("bot", "Bot"): text.replace("\n", "\r\n") for name, text in BOT.items()}
    nested = {f"project/{name}": text for name, text in BOT.items()}
    from_a_mac = nested | {"__MACOSX/project/._bot.py": "junk", "project/.DS_Store": "junk"}
    places = [
        submit("plain", BOT),
        submit("windows", crlf),
        submit("nested", nested | {"project/__pycache__/helper.pyc": "junk", "notes.pdf": "mine"}),
        zipped("entries/mac.ZIP", from_a_mac),
        zipped("entries/backslash.zip", {name.replace("/", "\\"): text for name, text in nested.items()}),
        zipped("entries/inside/final.zip", BOT).parent,
    ]
    assert len({tag_of(read_submission(place)) for place in places}) == 1
    assert read_submission(submit("both", BOT | {"dockerfile": "FROM cogpit"})).main == "Dockerfile"


def test_what_leads_outside_or_is_too_large_is_refused():
    link = zipfile.ZipInfo("bot.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    (submit("linked", BOT) / "key").symlink_to(Path("secret").resolve())
    os.mkfifo(submit("piped", BOT) / "pipe")
    Path("entries/elsewhere").symlink_to(Path("entries/linked").resolve())
    for place, why in [
        (Path("entries/linked"), "key is a link"),
        (Path("entries/piped"), "pipe is a link or a special file"),
        (Path("entries/elsewhere"), "it is a symbolic link"),
        (zipped("link.zip", {link: "../secret"}), "bot.py is a link"),
        (zipped("up.zip", BOT | {"a/../../x": ""}), "points outside"),
        (zipped("root.zip", BOT | {"C:\\x": ""}), "points outside"),
        (zipped("bomb.zip", BOT | {"zeros": "\0" * (51 << 20)}), "over the limit of 50 MiB"),
        (zipped("many.zip", BOT | dict.fromkeys(map(str, range(1000)), "")), "1000 files"),
        (submit("torn", {"bot.zip": "PK"}), "zip file is damaged"),
        (submit("two", {"a/bot.py": "", "b/bot.py": ""}), "both a/bot.py and b/bot.py"),
        (submit("misnamed", {"orders.txt.txt": ""}), "It has orders.txt.txt"),
    ]:
        with pytest.raises(cogpit.Mistake, match=why):
            read_submission(place)


def test_a_bad_entry_is_listed_with_its_reason_and_holds_nobody_up(model):
    submit("ada", {"ORDERS.TXT": "\ufeff" + ORDERS + "\r\n"})
    submit("blank", {"orders.txt": " "})
    submit("relay", {"orders.txt": ORDERS})
    submit("twice", {"orders.txt": ORDERS})
    zipped("entries/twice.zip", {"orders.txt": ORDERS})
    path = write_league({}, submissions="entries", baselines=True, seeds=1)
    assert cogpit.run_league(path, dry_run=True).to_dict()["matches"] == 6 * 8
    rows = by_name(cogpit.run_league(path).to_dict())
    assert rows["ada"]["matches"] == 8
    assert rows["ada"]["fallback_share"] == 0
    assert rows["blank"]["unranked"] == "was turned away: the prompt file orders.txt is empty"
    assert "is taken" in rows["relay (submission)"]["unranked"]
    assert rows["relay"]["matches"] == 8
    assert "same name" in rows["twice"]["unranked"]


def test_a_dry_run_says_that_prompts_need_a_key():
    submit("ada", {"orders.txt": ORDERS})
    write_league({}, submissions="entries")
    assert "no API key is set" in running.cogpit("league", "cup.toml", "--dry-run").stderr


def test_a_league_with_submissions_runs_no_python_seat():
    Path("bot.py").write_text("open('ran', 'w')")
    with pytest.raises(cogpit.Mistake, match="a league with `submissions` cannot have one"):
        cogpit.run_league(write_league({"mine": "python:bot.py:act"}, submissions="entries"))
    assert not Path("ran").exists()


def seeds_in(folder):
    return {json.loads(path.read_text())["seed"] for path in Path(folder).glob("matches/*/results.json")}


@pytest.mark.slow
def test_a_new_round_has_secret_seeds_resumes_and_shows_movement(service):
    write_league({"a": "scripted:relay", "b": "scripted:novice"}, settings="weeks = 20", rank_by="team")
    first = cogpit.run_league("cup.toml").to_dict()
    write_league({"a": "prompt:Go.", "b": "scripted:novice", "c": "scripted:mirror"}, settings="weeks = 8")
    service.answer = lambda request: '{"order": 40}'
    stopped = running.cogpit("league", "cup.toml", "--new-round", "--max-spend=0.003", status=1).stderr
    assert "is unfinished" in running.cogpit("publish", "leagues/cup", "--out=site").stderr
    resumed = running.cogpit("league", "cup.toml", "--new-round")
    (announced,) = set(re.findall("round 2.*: ([0-9a-f]{64})", stopped + resumed.stderr))
    assert cogpit.load("leagues/cup/rounds/1").to_dict() == first
    assert len(seeds_in("leagues/cup")) == 2
    assert seeds_in("leagues/cup") & seeds_in("leagues/cup/rounds/1") == set()
    assert re.search(r" a .* down 2 +1 ", resumed.stdout) is not None
    assert " new " in resumed.stdout
    calls = service.calls
    assert by_name(cogpit.run_league("cup.toml").to_dict())["a"]["earlier_ranks"] == [1]
    assert service.calls == calls
    running.cogpit("publish", "cup.toml", "--out=site")
    sealed = re.search(r"printf %s (\d+:[0-9a-f]{64}) ", Path("site/index.html").read_text())[1]
    assert hashlib.sha256(sealed.encode()).hexdigest() == announced


@pytest.mark.slow
def test_a_published_round_takes_no_new_or_changed_entrant_and_replaces_only_its_own_files():
    write_league({"../a": "scripted:relay"}, seeds=1)
    cogpit.run_league("cup.toml")
    Path("site").mkdir()
    Path("site/CNAME").write_text("mine")
    running.cogpit("publish", "leagues/cup", "--out=site", "--packs=packs", "--all-replays")
    assert len(list(Path("site/replays").iterdir())) == 8
    assert not Path("a").exists()
    running.cogpit("publish", "leagues/cup", "--out=site", "--packs=packs")
    assert len(list(Path("site/replays").iterdir())) <= 3
    assert Path("site/CNAME").exists()
    for entrants in ({"../a": "scripted:mirror"}, {"../a": "scripted:relay", "late": "scripted:relay"}):
        with pytest.raises(cogpit.Mistake, match="has been published"):
            cogpit.run_league(write_league(entrants, seeds=1), replace=True)
    assert len(cogpit.run_league("cup.toml", new_round=True).to_dict()["standings"]) == 2
    Path("other").mkdir()
    Path("other/index.html").write_text("mine")
    for flags, why in [
        (["--out=other"], "Cogpit did not write it"),
        (["--out=."], "inside the site"),
        (["--out=x", "--packs=x/p"], "inside"),
    ]:
        assert why in running.cogpit("publish", "leagues/cup", *flags, status=2).stderr


@pytest.mark.slow
def test_a_stored_competition_of_each_format_is_published():
    for number, stored in enumerate(
        [ROOT / "tests/data/format-1/league", ROOT / "tests/data/format-3/rounds"]
    ):
        shutil.copytree(stored, f"stored{number}")
        running.cogpit("publish", f"stored{number}", f"--out=site{number}", f"--packs=packs{number}")
        assert len(list(Path(f"site{number}").glob("round-*.html"))) == number + 1


@pytest.mark.slow
def test_an_entry_that_is_turned_away_takes_no_other_pack_and_stops_none():
    def publish():
        running.cogpit("league", "cup.toml")
        running.cogpit("publish", "cup.toml", "--out=site", "--packs=packs")

    league = write_league({"mine": "scripted:relay"}, seeds=1)
    Path(league).write_text('submissions = "entries"\n' + Path(league).read_text())
    submit("mine", {"orders.txt": ORDERS})
    zipped("entries/ .zip", {"orders.txt": ORDERS})
    publish()
    assert Path("packs/mine/scores.csv").exists()
    assert "is taken" in Path("packs/mine (submission)/README.txt").read_text()
    submit("late", {"essay.txt": "No entry."})
    publish()
    assert "unranked" in Path("packs/late/README.txt").read_text()


def with_raw_name(path, name):
    """A zip whose second file has those bytes for its name, and no flag that says what they are."""
    stand_in = "x" * len(name)
    path.write_bytes(zipped(path, BOT | {stand_in: "data"}).read_bytes().replace(stand_in.encode(), name))
    return path


def test_a_macs_names_an_environment_and_a_pdf_beside_a_zip_are_taken():
    for name in ("größe.txt", unicodedata.normalize("NFD", "größe.txt")):
        assert "größe.txt" in map(str, read_submission(with_raw_name(Path("mac.zip"), name.encode())).files)
    environment = {"env/pyvenv.cfg": "", **{f"env/lib/{number}.py": "" for number in range(1100)}}
    (submit("folder", BOT | environment) / "env/python").symlink_to("/bin/sh")
    beside = zipped(submit("beside", {"report.pdf": "mine"}) / "bot.zip", BOT).parent
    for place in (Path("entries/folder"), zipped("env.zip", BOT | environment), beside):
        assert set(map(str, read_submission(place).files)) == set(BOT)


def test_a_bad_archive_or_a_loose_file_costs_only_its_own_entry_and_gets_a_pack(model):
    submit("山田\u3000太郎", {"orders.txt": ORDERS})
    for name, method in (("bomb", zipfile.ZIP_BZIP2), ("torn", zipfile.ZIP_LZMA)):
        with zipfile.ZipFile(f"entries/{name}.zip", "w", method) as archive:
            archive.writestr("bot.py", bytes(10**6))
    with_raw_name(Path("entries/latin.zip"), "größe.txt".encode("latin-1"))
    (submit("raw", BOT) / os.fsdecode(b"gr\xf6\xdfe.txt")).write_text("")
    submit(os.fsdecode(b"j\xf6rg"), BOT)
    for loose in ("x.py", "y.tar.gz", "README.txt", "山田\u3000太郎.pdf"):
        Path("entries", loose).write_text("")
    rows = by_name(cogpit.run_league(write_league({}, submissions="entries", seeds=1)).to_dict())
    assert rows.pop("山田 太郎")["matches"] == 8
    reasons = {
        "bomb": "bzip2",
        "torn": "LZMA",
        "latin": "not UTF-8",
        "raw": "not UTF-8",
        "j\\udcf6rg": "printable",
    }
    reasons |= {"x": "single file x.py", "y": "single file y.tar.gz"}
    assert rows.keys() == reasons.keys()
    assert [name for name, why in reasons.items() if why not in rows[name]["unranked"]] == []
    running.cogpit("publish", "cup.toml", "--out=site", "--packs=packs")
    assert "single file x.py" in Path("packs/x/README.txt").read_text()


def test_a_new_round_with_no_key_moves_nothing(model, monkeypatch):
    submit("ada", {"orders.txt": ORDERS})
    write_league({"mine": "scripted:relay"}, submissions="entries", seeds=1)
    running.cogpit("league", "cup.toml")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "Set ANTHROPIC_API_KEY" in running.cogpit("league", "cup.toml", "--new-round", status=2).stderr
    assert not Path("leagues/cup/rounds/1").exists()


def test_no_round_begins_while_the_last_is_being_published(monkeypatch):
    cogpit.run_league(write_league({"mine": "scripted:relay"}, seeds=1))
    files, said = PublishedSite.files, []

    def meanwhile(site):
        said.append(running.in_a_process("league", "cup.toml", "--new-round", status=2).stderr)
        return files(site)

    monkeypatch.setattr(PublishedSite, "files", meanwhile)
    running.cogpit("publish", "cup.toml", "--out=site")
    assert "is being published" in said[0]


def test_check_reads_an_entry_as_a_round_does():
    submit("ada", {"Orders.txt": "Order four."})
    assert "ok    its orders.txt" in running.cogpit("check", "entries/ada", "--game=firm").stdout
    submit("ben", {"bot.py": "", "requirements.txt": "-e ."})
    assert (
        "line 1 of its requirements.txt is refused" in running.cogpit("check", "entries/ben", status=1).stdout
    )
    assert "cy.zip does not exist" in running.cogpit("check", "cy.zip", status=2).stderr


def test_the_links_that_npm_install_makes_are_passed_over():
    folder = submit("ada", {"bot.js": "", "node_modules/tool/cli.js": ""})
    (folder / "node_modules/.bin").mkdir()
    (folder / "node_modules/.bin/tool").symlink_to("../tool/cli.js")
    with zipfile.ZipFile("ada.zip", "w") as archive:
        link = zipfile.ZipInfo("ada/node_modules/.bin/tool")
        link.external_attr = 0o120777 << 16
        for name in (link, "ada/bot.js", "ada/node_modules/tool/cli.js"):
            archive.writestr(name, "")
    for place in (folder, Path("ada.zip")):
        assert sorted(map(str, read_submission(place).files)) == ["bot.js", "node_modules/tool/cli.js"]
