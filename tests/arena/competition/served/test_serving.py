"""A served competition of prompts, from the invitations to the final."""

import hashlib
import io
import json
import re
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.leagues import by_name, league, write_league
from support.running import ROOT, cogpit, unused_port, wait_for
from support.serving import (
    OUT,
    PAST,
    Server,
    get_json,
    invite,
    nginx,
    proxy_of_the_guide,
    request,
    write_terms,
)
from support.simulated import CALL_COST
from support.submitting import submit

pytestmark = pytest.mark.slow


def revealed_seed(server, commitment):
    seed, salt = re.search(
        r"The seed is (\d+), and the salt is (\w+)", request(server.board)[1].decode()
    ).groups()
    assert hashlib.sha256(f"{seed}:{salt}".encode()).hexdigest() == commitment
    return int(seed)


def test_through_nginx_and_two_kills_no_upload_is_lost_and_the_final_is_the_leagues(service, monkeypatch):
    names, port = [f"entrant {number}" for number in range(6)], unused_port()
    write_terms(baselines=True)
    invite(*names)
    server = Server(f"--url=https://127.0.0.1:{port}/cup")
    with nginx(proxy_of_the_guide(port, server.port, monkeypatch)), server, ThreadPoolExecutor(6) as pool:
        commitment = re.search(r"[0-9a-f]{64}", request(server.board)[1].decode().rpartition('id="data"')[2])[
            0
        ]
        for version in range(3):
            calls = service.calls
            uploads = [{"orders.txt": f"Order {number + version}."} for number in range(6)]
            uploads[0] = {"orders.txt": "Dither."} if version == 2 else uploads[0]
            assert [status for status, _ in pool.map(server.put, names, uploads)] == [202] * 6
            if version == 2:
                write_terms(PAST, baselines=True)
            if version:
                wait_for(lambda calls=calls: service.calls > calls + 20)
                server.restart()
        assert server.put(names[1], {"orders.txt": "Order 4."})[0] == 403
        server.wait_for_the_final()
        final, seed = get_json(f"{server.board}standings.json"), revealed_seed(server, commitment)
        assert [len(server.status(name)["uploads"]) for name in names] == [3] * 6
        assert server.status(names[0])["counts"] == 2
        with zipfile.ZipFile(io.BytesIO(request(f"{server.links[names[1]]}/pack.zip")[1])) as pack:
            assert pack.read("pack/README.txt").startswith(b"entrant 1, in round 1")
        server.restart()
        assert get_json(f"{server.board}standings.json") == final
    for number, name in enumerate(names):
        submit(f"own/{name}", {"orders.txt": f"Order {number + 2 if number else 1}."})
    write_league({}, submissions="entries/own", seed=seed, baselines=True)
    assert league() == final


def test_the_board_has_the_leagues_figures_rounded_and_one_test_call_serves_all(service):
    write_terms(baselines=True, seeds=6)
    invite("ada", "ben", "cy")
    with Server() as server:
        assert server.status("ada")["state"] == "none"
        for name, order in {"ada": 4, "ben": 4, "cy": 9}.items():
            assert server.upload(name, f"Order {order}.")["state"] == "ranked"
        board = wait_for(lambda: "mirror" in (rows := server.standings()) and rows)
        assert [server.status(name)["rank"] for name in ("ada", "ben", "cy")] == [1, 1, 3]
    assert service.tests == 1
    seed = json.loads((OUT / "competition.json").read_text())["board_seed"]
    submit("ada", {"orders.txt": "Order 4."})
    submit("cy", {"orders.txt": "Order 9."})
    write_league({}, submissions="entries", seed=seed, seeds=6, baselines=True)
    for name, row in by_name(league()).items():
        assert board[name] == row | {key: float(f"{row[key]:.3g}") for key in ("mean", "low", "high")}


def test_the_latest_good_upload_counts_and_old_ones_leave_the_disk(service):
    write_terms(seeds=1)
    invite("ada")
    with Server() as server:
        server.upload("ada", "Order 9.")
        first = server.standings()["ada"]
        for _ in range(4):
            status = server.upload("ada", "Dither.")
        assert status["state"] == "rejected"
        assert status["reason"].startswith(
            "in the leaderboard's matches it gave no usable answer in 100% of its"
        )
        assert status["reason"].endswith("(parse)")
        assert server.standings()["ada"] == first
        assert server.upload("ada", "Order 4.")["counts"] == 6
        assert server.standings()["ada"]["mean"] > first["mean"]
        wait_for(lambda: not (OUT / "entrants/ada/1/board").exists())
        assert request(f"{server.links['ada']}/practice/2/")[0] == 404
        assert request(f"{server.links['ada']}/practice/4/")[0] == 200
    kept = {str(path.relative_to(OUT / "entrants/ada")) for path in OUT.glob("entrants/ada/*/[bep]*")}
    assert kept == {
        "4/entry.zip",
        "4/practice",
        "5/entry.zip",
        "5/practice",
        "6/entry.zip",
        "6/practice",
        "6/board",
    }


def test_an_entrants_dollars_are_a_limit_even_after_a_kill_and_the_final_has_its_own(service):
    # An upload makes 64 calls, and the final 32. The ledger wants room for one call at its worst, too.
    write_terms(seeds=1, dollars_per_entrant=(dollars := 0.002 + 80 * CALL_COST))
    invite("ada", "ben")
    with Server() as server:
        assert server.upload("ada", "Order 4.")["state"] == "ranked"
        server.restart()
        for order in range(5, 9):
            status = server.upload("ada", f"Order {order}.")
        assert (
            "not have enough of your model budget" in status["reason"]
            or "You have only $" in status["reason"]
        )
        assert service.calls * CALL_COST <= dollars
        assert server.upload("ben", "Order 5.")["state"] == "ranked"
        write_terms(PAST, seeds=1, dollars_per_entrant=dollars)
        server.restart()
        server.wait_for_the_final()
        assert [(row["matches"], row["fallback_share"]) for row in server.standings().values()] == [
            (8, 0)
        ] * 2


def all_that_can_be_fetched(server, name):
    """By address: the public's pages, and all that an entrant's own lead to."""
    link, fetched = server.links[name], {}
    addresses = [server.board + each for each in ("", "standings.json", "news.json")]
    addresses += [f"{link}/{each}" for each in ("", "status.json", "orders.txt", "starter.zip", "pack.zip")]
    every_match = {path.name for path in OUT.glob("**/matches/*")}
    for number in range(1, 4):
        practice = f"{link}/practice/{number}/"
        addresses.append(practice)
        addresses += [
            f"{practice}explanation?player={key}"
            for key in re.findall(r'"key": "(.*?)"', request(practice)[1].decode())
        ]
        for match in every_match:
            addresses += [
                practice + match,
                f"{practice}explanation?match={match}&slot=0",
                f"{practice}pair?match={match}&beside={match}&slot=0",
            ]
            addresses += [f"{practice}transcript?match={match}&slot={slot}" for slot in range(4)]
    for path in (each.relative_to(OUT).as_posix() for each in OUT.rglob("*") if "matches" not in each.parts):
        addresses += [
            server.board + path,
            f"{server.board}%2e%2e/{path}",
            f"{link}/{path}",
            f"{link}/practice/1/..%2f..%2f..%2f..%2f{path}",
        ]
    for address in addresses:
        fetched[address] = request(address)[1].decode(errors="replace")
    return fetched


def test_an_entrant_can_fetch_nothing_of_a_rival_and_no_seed_of_the_board_or_the_final(service):
    write_terms(seeds=1)
    invite("ada", "ben")
    with Server() as server:
        server.upload("ben", "Order 6. RIVAL")
        server.upload("ben", "RIVAL dithers.")
        server.upload("ada", "Order 5. OWN")
        # This one plays well in practice, and on the board tries to tell what it sees.
        calls = service.calls
        service.answer = lambda request: '{"order": 3}' if service.calls <= calls + 32 else "SMUGGLED"
        assert server.upload("ada", "Smuggle.")["state"] == "rejected"
        everything = "\n".join(all_that_can_be_fetched(server, "ada").values())
        tokens = [server.organiser.split("/")[-2], server.links["ben"].split("/")[-1]]
    record = json.loads((OUT / "competition.json").read_text())

    def seeds_in(pattern):
        return {json.loads(path.read_text())["seed"] for path in OUT.glob(pattern)}

    (of_the_board,), (of_practice,) = (
        seeds_in(f"**/{stage}/matches/*/results.json") for stage in ("board", "practice")
    )
    hidden = [
        "RIVAL",
        "SMUGGLED",
        record["board_seed"],
        record["final"]["seed"],
        record["final"]["salt"],
        of_the_board,
        *tokens,
    ]
    assert [each for each in hidden if str(each) in everything] == []
    assert "Order 5. OWN" in everything
    assert str(of_practice) in everything


def test_a_new_upload_does_not_wait_for_its_entrants_last(service):
    write_terms(seeds=1)
    invite("ada")
    held = threading.Event()
    service.fault = lambda request: "hang" if "Order 1." in json.dumps(request) and not held.set() else None
    with Server() as server:
        server.put("ada", {"orders.txt": "Order 1."})
        assert held.wait(120)
        status = server.upload("ada", "Order 4.")
    assert [each["state"] for each in status["uploads"]] == ["ranked", "superseded"]


def test_a_failure_of_the_service_rejects_nobody_and_the_final_waits_until_the_organiser_gives_up(service):
    write_terms(seeds=1)
    invite("ada", "ben")
    with Server() as server:
        server.upload("ada", "Order 4.")
        service.fault = lambda request: (401, 0)
        server.put("ben", {"orders.txt": "Order 5."})
        wait_for(lambda: "delayed by a problem on the server" in server.status("ben")["uploads"][0]["doing"])
        service.fault = lambda request: None
        assert server.verdict("ben")["state"] == "ranked"
        service.fault = lambda request: (401, 0)
        server.put("ben", {"orders.txt": "Order 6."})
        write_terms(PAST, seeds=1)
        server.restart()
        (trouble,) = wait_for(lambda: get_json(f"{server.organiser}status.json")["troubles"])
        assert trouble.startswith("upload 2 of ben will be tried again")
        assert server.status("ben")["notice"]["phase"] == "closed"
        assert server.order("give_up", "ben") == ""
        service.fault = lambda request: None
        server.wait_for_the_final()
        assert list(server.standings()) == ["ada", "ben"]
    with zipfile.ZipFile(OUT / "entries/ben.zip") as entry:
        assert entry.read("orders.txt") == b"Order 5."


def test_entries_in_the_folder_play_in_the_final_unless_they_have_an_invitees_name(service):
    write_terms(seeds=1, entrants={"house": "scripted:planner"})
    invite("ada", "a/../b", "cheat", "idle")
    for name in ("ADA", "by mail", "cheat", "idle"):
        submit(name, {"orders.txt": "Order 30."})
    with Server() as server:
        for name in ("ada", "a/../b", "cheat"):
            server.upload(name, "Order 4.")
        server.order("withdraw", "cheat")
        wait_for(lambda: server.standings().keys() == {"ada", "a/../b", "house"})
        write_terms(PAST, seeds=1, entrants={"house": "scripted:planner"})
        server.restart()
        server.wait_for_the_final()
        rows = server.standings()
        assert "final has begun" in server.order("restore", "cheat")
        assert request(f"{server.board}.cogpit-written")[0] == 404
    assert rows.keys() == {"ada", "a/../b", "by mail", "house"}
    assert rows["ada"]["mean"] == rows["a/../b"]["mean"] > rows["by mail"]["mean"]
    assert Path("entries/ADA/orders.txt").read_text() == "Order 30."
    write_terms(seeds=1)
    assert "its deadline cannot move" in cogpit("serve", "cup.toml", status=2).stderr


@pytest.mark.unforked
def test_a_competition_of_format_1_opens_and_goes_on_to_its_final(service):
    shutil.copytree(ROOT / "tests/data/format-4/competition", ".", dirs_exist_ok=True)
    expected = json.loads(Path("expected.json").read_text())
    with Server() as server:
        assert server.links["ada"].endswith(expected["token"])
        assert server.standings()["ada"] == expected["ada"]
        assert server.verdict("ben")["state"] == "ranked"
        write_terms(PAST, seeds=1, roles=["Retailer"])
        server.restart()
        server.wait_for_the_final()
        assert revealed_seed(server, expected["commitment"])
        assert list(server.standings()) == ["ada", "ben"]


def test_an_upload_that_cannot_afford_the_board_stops_after_its_practice_and_says_what_it_needs(service):
    practice = 96 * CALL_COST
    write_terms(seeds=3, dollars_per_entrant=1.9 * practice)
    invite("ada")
    with Server() as server:
        reason = server.upload("ada", "Order 5.")["reason"]
    cost, needed, left = map(float, re.findall(r"\$([\d.]+\d)", reason))
    assert [cost, left] == pytest.approx([practice, 0.9 * practice], abs=0.0001)
    assert cost < needed < 2 * cost
    assert service.calls == 96


def test_an_entrant_and_the_organiser_see_a_models_outage_while_it_lasts(service):
    write_terms(seeds=1, roles=["Retailer"])
    invite("ada")
    service.fault = lambda request: (503, 0)
    with Server() as server:
        server.put("ada", {"orders.txt": "Order 4."})
        wait_for(lambda: "the language model's service" in server.status("ada")["uploads"][0]["doing"])
        assert "503" in wait_for(lambda: get_json(f"{server.organiser}status.json")["troubles"])[0]
        service.fault = lambda request: None
        assert server.verdict("ada")["state"] == "ranked"
