"""`cogpit class`, through the routes that its pages use."""

import contextlib
import http.client
import json
import re
import shutil
import socket
import types
from pathlib import Path

import pytest

from cogpit.classroom.routes import SECONDS_PER_GUESS, WrongCodes
from cogpit.classroom.run import local_addresses
from support.browsing import fetch, viewing
from support.running import ROOT, actions, cogpit, fallbacks, turns, wait_for
from support.teaching import (
    ROLES,
    Link,
    call,
    class_command,
    names_in,
    ranking,
    results,
    slide,
    table,
    teaching,
)


def test_the_lobby_deals_moves_fills_and_takes_each_request_twice():
    with teaching() as lecture:
        teacher = lecture.teacher
        assert teacher.post("start") == "Nobody has joined yet."
        for name in "ABCDE":
            lecture.join(name)
        teacher.do("deal")
        (first, second, third, _), (fourth, fifth, *_) = names_in(teacher.state())
        mover = lecture.number_of(first)
        teacher.do("deal")
        for _ in range(2):
            teacher.do("seat", student=mover, where=lecture.where(1, "Retailer"))
            teacher.do("fill", baseline="relay", where=lecture.where(1, "Factory"))
            teacher.do("clear", where=lecture.where(0, "Wholesaler"))
            teacher.do("grow", teams=3)
        state = teacher.state()
        assert names_in(state) == [[fourth, "", third, ""], [first, fifth, "", "relay"], [""] * 4]
        assert [person["name"] for person in state["waiting"]] == [second]
        assert "unknown baseline" in teacher.post("fill", baseline="nobody")
        assert "no API key" in teacher.post("fill", orders="Win.")
        assert teacher.post("clear", where=[-1, 0]) == "There is no such seat."
        assert call(teacher.url + "clock", {"seconds": "soon"})["status"] == 400
        assert call(teacher.url + "commit", {})["status"] == 404
        teacher.do("remove", student=lecture.number_of(second))
        for _ in range(2):
            teacher.do("start")
        assert [team["name"] for team in teacher.state()["teams"]] == ["Team 1", "Team 2"]
        assert "before the start" in teacher.post("deal")


def test_joining_takes_double_taps_twins_bad_names_and_a_full_class_plainly():
    with teaching("bullwhip", 1) as lecture:
        ada = lecture.join("  Ada ", device="her phone")
        assert lecture.join("ada", device="her phone").url == ada.url
        twin = lecture.join("ADA", device="another phone")
        assert twin.state()["name"] == "ADA (2)"
        assert twin.state()["renamed_from"] == "ADA"
        assert lecture.join("Ada").url not in (ada.url, twin.url)
        for name, why in (
            (" \u200b", "Type your name"),
            ("x" * 25, "too long"),
            ("a\u202eb", "cannot be shown"),
        ):
            assert why in lecture.door.post("", name=name)
        assert call(lecture.door.url, {"name": ["Ada"]})["status"] == 400
        others = [lecture.join(f"student {number}") for number in range(4 + 30 - 3)]
        assert [each.state()["has_room"] for each in others[:2]] == [True, False]
        assert "class is full" in lecture.door.post("", name="one too many")
        lecture.teacher.do("remove", student=lecture.number_of("ADA (2)"))
        assert twin.state() == {"status": 404}


@pytest.mark.slow
def test_a_whole_class_behind_one_address_gets_in_but_a_guesser_does_not():
    with teaching("bullwhip", 50) as lecture, contextlib.ExitStack() as stack:
        front = Link(lecture.address + "/")
        typed = f" {lecture.code[:3].lower()}-{lecture.code[3:]} "
        for number in range(200):
            assert "not the code" in front.post("", name="x", code="wrong")
            front.do("", name=f"student {number}", code=typed)
        # From an address that is not the server's own, as a school's would be.
        port = int(lecture.address.rpartition(":")[2])
        for _ in range(400):
            stack.enter_context(
                socket.create_connection(("127.0.0.1", port), source_address=("127.0.0.2", 0))
            )
        other = http.client.HTTPConnection("127.0.0.1", port, source_address=("127.0.0.2", 0))
        stack.callback(other.close)

        wait_for(lambda: call(front.url, {"name": "x", "code": "wrong"})["status"] == 429)
        assert "Too many wrong codes" in wait_for(
            lambda: (
                front.post("", name="x", code="wrong")
                and front.post("", name="lucky", code=lecture.code, device="d")
            )
        )
        assert lecture.join("by the QR code").state()["status"] == 200
        other.request("POST", "/", json.dumps({"name": "from elsewhere", "code": lecture.code}))
        assert "link" in json.load(other.getresponse())


def test_guessing_is_held_to_its_allowance_and_then_to_a_trickle():
    guesses, tried = WrongCodes(90), 0
    for tenth in range(36_000):
        while guesses.may_try("a", tenth / 10):
            guesses.count_wrong("a", tenth / 10)
            tried += 1
    assert tried == pytest.approx(90 + 3600 / SECONDS_PER_GUESS, abs=1)


def test_no_link_reaches_past_its_own_and_nothing_hidden_shows_before_the_end():
    seed = 4503599627370441
    with teaching(seed=seed, weeks=4, demand="4,317,317,419") as lecture:
        retailer, factory = lecture.seated("R", 0, "Retailer"), lecture.seated("F", 1, "Factory")
        lecture.teacher.do("start")
        for week in range(4):
            retailer.play(week, order=4, say="psst")
        assert retailer.when(lambda state: state.get("over"))["debrief"] is None
        record = json.loads(Path("class/private/class.json").read_text())
        secrets = [str(seed), "psst", record["teacher_token"], retailer.url.split("/")[-2]]
        for link in (factory, lecture.projector, lecture.door, Link(lecture.address + "/")):
            for route in (
                "",
                "state",
                "debrief",
                "charts",
                "settings",
                "debrief.csv",
                "team-1/replay.html",
                "../private/class.json",
            ):
                if call(link.url + route)["status"] == 200:
                    assert [word for word in secrets if word in fetch(link.url + route)] == []
            call(link.url + "end", {})
            call(link.url + "pause", {"paused": True})
        for link in (factory, lecture.projector, lecture.teacher):
            assert not {317, 419} & set(numbers_in(link.state()))
        assert {317, 419} <= set(numbers_in(retailer.state()))
        state = lecture.teacher.state()
        assert state["phase"] == "playing"
        assert state["paused"] is False
        assert call(lecture.teacher.url + "team-1/replay.html")["status"] == 404
    assert Path("class/private").stat().st_mode & 0o077 == 0


def test_a_class_that_is_not_told_the_last_week_is_sent_it_nowhere():
    with teaching(weeks=173, tell_weeks="false") as lecture:
        student = lecture.seated("R", 0, "Retailer")
        lecture.teacher.do("start")
        student.play(0, order=4)
        for link in (student, lecture.projector):
            assert not re.search(r"(?<![\d.])17[23]\b", json.dumps(link.state()))
        assert "optimum" not in lecture.teacher.state()["baselines"]


def numbers_in(value):
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from numbers_in(each)
    elif isinstance(value, int):
        yield value


def test_the_pause_the_clock_a_stand_in_and_a_hand_over():
    with teaching("bullwhip", 1, weeks=6) as lecture:
        teacher = lecture.teacher
        ada, ben = lecture.seated("Ada", 0, "Retailer"), lecture.seated("Ben", 0, "Wholesaler")
        teacher.do("fill", baseline="mirror", where=lecture.where(0, "Factory"))
        teacher.do("start")
        ada.play(0, order=1)
        assert [lecture.seat_of(name)["awaited"] for name in ("Ada", "Ben")] == [False, True]

        teacher.do("pause", paused=True)
        teacher.do("clock", seconds=0.01)
        assert "paused" in ben.post("answer?ask=1", order=99)
        teacher.do("clock", seconds=0)
        teacher.do("pause", paused=False)
        ben.play(0, order=2)

        where = lecture.seat_of("Ben")["where"]
        teacher.do("stand_in", where=where, on=True)
        assert "stand-in" in ben.post("answer?ask=2", order=99)
        ada.play(1, order=1)
        ada.when(lambda state: state["ask"] == 3)
        ben.do("back")
        ben.play(2, order=2)

        late, phone = lecture.join("Late"), lecture.join("ben")
        assert late.state().get("view") is None
        assert phone.state().get("view") is None
        assert teacher.post("seat", student=lecture.number_of("Late"), where=lecture.where(0, "Factory"))
        teacher.do("seat", student=lecture.number_of("Late"), where=lecture.where(0, "Distributor"))
        teacher.do("seat", student=lecture.number_of("ben (2)"), where=where)
        assert phone.state()["name"] == "Ben"
        assert ben.state().get("view") is None
        assert ben.post("answer?ask=3", order=99) == "there is nothing to decide now"
        late.play(2, order=3)
        ada.play(2, order=1)
        phone.play(2, order=2)
        phone.play(3, order=5)
        teacher.do("clock", seconds=0.2)
        debrief = lecture.debrief()
    by_role = {role: [row for row in table() if row["role"] == role][:6] for role in ROLES}
    assert {role: "".join(row["played_by"][2] for row in rows) for role, rows in by_role.items()} == {
        # stUdent, stAnd-in, baSeline
        "Retailer": "uuuaaa",
        "Wholesaler": "uauuaa",
        "Distributor": "aauaaa",
        "Factory": "ssssss",
    }
    assert [row["player"] for row in by_role["Distributor"]] == ["", "", *["Late"] * 4]
    assert fallbacks(where[1], "class/team-1") == {1: "away", 4: "timeout", 5: "timeout"}
    assert ranking(debrief)["Team 1"][3] == "29%"
    players = slide(debrief, "One team")["teams"][0]["players"]
    assert [name for _, name in players] == ["Ada", "Ben", "Late", "mirror"]
    assert "You played 3 of the 6 weeks." in str(debrief["people"][1]["report"])


@pytest.mark.slow
def test_a_killed_class_goes_on_at_the_same_links_and_never_passes_its_budget(model):
    model.script = lambda request: '{"order": 7}'
    command = ("bullwhip", 2, "--max-spend=1")
    with teaching(*command, weeks=4) as lecture:
        ada, ben = lecture.seated("Ada", 0, "Retailer"), lecture.seated("Ben", 1, "Retailer")
        lecture.teacher.do("fill", orders="Order seven.", where=lecture.where(0, "Factory"))
        links = lecture.teacher.url, lecture.projector.url, lecture.door.url, lecture.code
        assert "another process" in cogpit(*class_command(*command, weeks=4), status=2).stderr
    with teaching(*command, weeks=4) as lecture:
        assert (lecture.teacher.url, lecture.projector.url, lecture.door.url, lecture.code) == links
        lecture.teacher.do("start")
        for week in range(4):
            ben.play(week, order=4)
        ben.when(lambda state: state.get("over"))
        for week in range(2):
            ada.play(week, order=10 + week)
        wait_for(lambda: len(turns("class/team-1")) == 2)
        spent = lecture.teacher.state()["spent"]
    with Path("class/team-1/replay.jsonl").open("a") as replay:
        replay.write('{"turn":2,"act')
    assert "--set weeks=4" in cogpit(*class_command(*command, weeks=5), status=2).stderr
    with teaching("bullwhip", 2, f"--max-spend={spent / 2}", weeks=4) as lecture:
        assert ben.when(lambda state: state.get("over"))["view"]["week"] == 4
        ada.when(lambda state: state["ask"])
        assert ada.post("answer?ask=2", order=99) == "that turn is over"
        for week in (2, 3):
            ada.play(week, order=10 + week)
        debrief = lecture.debrief()
        retailer, factory = (lecture.where(0, role)[1] for role in ("Retailer", "Factory"))
    assert [action["order"] for action in actions(retailer, "class/team-1")] == [10, 11, 12, 13]
    assert fallbacks(factory, "class/team-1") == {2: "spend_limit", 3: "spend_limit"}
    assert 0 < results(1)["seats"][factory]["model"]["cost_usd"] <= spent
    with teaching(*command, weeks=4) as lecture:
        assert lecture.debrief() == debrief
        assert ada.debrief()["own"][0]["name"] == "Ada"


@pytest.mark.slow
def test_a_model_that_has_gone_since_the_lobby_stops_no_student(model, monkeypatch):
    with teaching("firm", 1, shifts=4) as lecture:
        ada = lecture.seated("Ada", 0, "Manager")
        lecture.teacher.do("fill", orders="Work.")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "revoked")
    with teaching("firm", 1, shifts=4) as lecture:
        lecture.teacher.do("start")
        lecture.teacher.when(lambda state: state["warnings"])
        for shift in range(4):
            ada.play(shift, payroll=40)
        rows = ranking(lecture.debrief())
        assert "stand-in programs now play the prompts' seats" in lecture.teacher.state()["warnings"][0]
    assert {row["played_by"] for row in table() if row["role"] == "Worker"} == {"stand-in"}
    seats = results(1)["seats"]
    value = results(1)["summary"]["profit"] + sum(seat["stats"].get("net_pay", 0) for seat in seats)
    assert float(rows["Team 1"][1]) == pytest.approx(value, abs=0.005)


@pytest.mark.slow
def test_a_kitchen_counts_down_pauses_and_has_a_stand_in_that_cooks():
    with teaching("collab-cooking", 1, tick_timeout=20) as lecture:
        ada = lecture.join("Ada")
        lecture.teacher.do("start")
        assert ada.when(lambda state: state.get("countdown")).get("view") is None
        ada.do("ready")
        ada.when(lambda state: state.get("view"))
        lecture.teacher.do("pause", paused=True)
        held = ada.when(lambda state: state["ask"])["view"]["tick"]
        assert "paused" in ada.post("answer", move="north")
        lecture.teacher.do("pause", paused=False)
        assert ada.when(lambda state: state["countdown"])["view"]["tick"] == held
        ada.when(lambda state: state["view"]["tick"] > held + 5)
        lecture.teacher.do("end")
        assert list(ranking(lecture.debrief())) == ["Team 1", "brigade"]
    moves = [{action["move"] for action in actions(slot, "class/team-1")} for slot in range(4)]
    assert moves[0] == {"stay"}
    assert (moves[1] | moves[2] | moves[3]) - {"stay"}
    assert [bool(seat["fallbacks"]) for seat in results(1)["seats"]] == [False, True, True, True]


def test_a_round_that_is_ended_before_its_first_turn_goes_back_to_the_lobby():
    with teaching("collab-cooking", 1) as lecture:
        ada = lecture.join("Ada")
        for _ in range(2):
            lecture.teacher.do("start")
            ada.when(lambda state: state.get("countdown"))
            lecture.teacher.do("end")
            assert ada.when(lambda state: state["phase"] == "lobby")["round"] == 1
        assert not Path("class/team-1").exists()


def test_a_stored_class_goes_on_and_opens():
    shutil.copytree(ROOT / "tests/data/format-3/class", "class")
    with viewing("class") as (link, _):
        assert "Team 2" in fetch(link)
    record = json.loads(Path("class/private/class.json").read_text())
    Path("class/private/class.json").write_text(json.dumps(record | {"port": 0}))
    with teaching(weeks=4) as lecture:
        assert lecture.teacher.url.endswith(f"/{record['teacher_token']}/")
        for student in record["students"].values():
            for week in (2, 3):
                Link(f"{lecture.address}/{student['token']}/").play(week, order=4)
        teams = slide(lecture.debrief(), "One team")["teams"]
        assert [team["players"][0][1] for team in teams] == ["Ada", "Ben"]
    assert "class/team-1" in cogpit("explain", "class", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "content", "why"),
    [
        (["--teams=0"], None, "from 1 to 100"),
        (["--teams=101"], None, "from 1 to 100"),
        (["--listen=8000"], None, "HOST:PORT"),
        (["--out=."], None, "not a class"),
        ([], "", "damaged"),
        ([], '{"format": 1}', "damaged"),
        ([], '{"format": 3}', "newer Cogpit"),
    ],
)
def test_a_bad_command_or_folder_is_named_and_loses_nothing(more, content, why):
    kept = Path("notes.txt" if content is None else "class/private/class.json")
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(content or "")
    assert why in cogpit(*class_command("bullwhip", 2, *more), status=2).stderr
    assert kept.read_text() == (content or "")


def test_links_have_the_address_of_a_real_network(monkeypatch):
    addresses = {"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "169.254.3.4", "wlan0": "192.168.1.20"}
    adapters = [
        types.SimpleNamespace(
            name=name, ips=[types.SimpleNamespace(ip=each) for each in (("fe80::1", 0, 2), ip)]
        )
        for name, ip in addresses.items()
    ]
    monkeypatch.setattr("ifaddr.get_adapters", lambda: adapters)
    assert local_addresses() == ["192.168.1.20"]


@pytest.mark.slow
def test_all_teams_share_a_models_limit_on_calls_at_once(service, monkeypatch):
    Path("models.toml").write_text("[claude-haiku-5-5]\nconcurrency = 1")
    monkeypatch.setenv("COGPIT_MODELS", "models.toml")
    service.seconds = 0.02
    with teaching("bullwhip", 5, weeks=4) as lecture:
        lecture.teacher.do("fill", orders="Order.")
        lecture.teacher.do("start")
        lecture.debrief()
    assert service.calls == 5 * 4 * 4
    assert service.most_in_flight == 1
    assert service.tests == 1
