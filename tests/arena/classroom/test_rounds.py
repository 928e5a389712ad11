"""What the teacher chooses before and during a round, and playing again."""

import json
import re
import shutil
from pathlib import Path

import ifaddr
import pytest

from cogpit.classroom.run import local_addresses
from cogpit_baselines import baseline
from cogpit_baselines.bullwhip.order_up_to import textbook
from cogpit_proto.v1.bullwhip_pb2 import Action
from support.browsing import fetch, viewing
from support.running import ROOT, actions, turns
from support.teaching import (
    ROLES,
    Link,
    call,
    lines_of,
    names_in,
    play_weeks,
    ranking,
    slide,
    table,
    teaching,
)


def settings_of(folder):
    return json.loads(Path(f"class/{folder}/replay.jsonl").read_text().splitlines()[0])["settings"]


def demand_in(debrief, round_number):
    return lines_of(slide(debrief, "The class on average", round_number)["charts"][0])["Demand"]


def test_the_classic_board_game_is_one_choice_and_any_setting_can_be_typed():
    with teaching("bullwhip", 1, weeks=5) as lecture:
        teacher, ada = lecture.teacher, lecture.seated("Ada", 0, "Retailer")
        assert teacher.state()["preset"] == "Cogpit's own game"
        teacher.do("preset", name="The classic board game")
        assert teacher.state()["preset"] == "The classic board game"
        assert ada.state()["hidden"] == ["on_order"]
        assert "You are not told when it ends." in lecture.projector.state()["briefing"]["rules"]
        assert "weeks" in teacher.post("settle", typed={"weeks": "many"}, hidden=[])
        teacher.do("settle", typed={"weeks": " 6 ", "backlog_cost": "2"}, hidden=["on_order"])
        teacher.do("start")
        assert "before the start" in teacher.post("preset", name="Cogpit's own game")
        play_weeks({ada: textbook}, range(6))
        assert demand_in(lecture.debrief(), 1) == [4, 4, 4, 4, 8, 8]
    settings = settings_of("team-1")
    assert settings["order_delay"] == 2
    assert settings["talk"] is False
    assert settings["tell_weeks"] is False
    assert settings["backlog_cost"] == 2


def test_an_answer_can_be_changed_until_the_week_closes():
    with teaching("bullwhip", 1, weeks=4) as lecture:
        ada, ben = lecture.seated("Ada", 0, "Retailer"), lecture.seated("Ben", 0, "Factory")
        lecture.teacher.do("start")
        ada.play(0, order=80)
        assert ada.state()["sent"]["order"] == 80
        ada.play(0, order=8)
        ben.play(0, order=4)
        ada.when(lambda state: state["ask"] == 2)
        assert ada.post("answer?ask=1", order=99) == "that turn is over"
        assert actions(lecture.where(0, "Retailer")[1], "class/team-1")[0]["order"] == 8


def test_teams_that_are_kept_together_wait_for_the_slowest_unless_it_is_removed():
    with teaching("bullwhip", 3, weeks=4) as lecture:
        teacher = lecture.teacher
        ada, ben, cy = (lecture.seated(name, team, "Retailer") for team, name in enumerate("ABC"))
        teacher.do("name_team", team=0, name="Hops")
        assert teacher.post("name_team", team=1, name="hops") == "That name belongs to another team."
        teacher.do("start")
        play_weeks({ada: textbook}, [0])
        ada.when(lambda state: state["ask"] == 2)
        teacher.do("together", on=True)
        play_weeks({ada: textbook}, [1])
        play_weeks({ben: textbook}, [0])
        assert [team["done"] for team in teacher.state()["teams"]] == [1, 0, 0]
        assert lines_of({"lines": call(teacher.url + "charts")["0"]})["Demand"] == [4]
        teacher.do("remove_team", team=2)
        teacher.when(lambda state: [team["done"] for team in state["teams"]] == [1, 1])
        assert "team" not in cy.state()
        play_weeks({ben: textbook}, [1])
        play_weeks({ada: textbook, ben: textbook}, [2, 3])
        assert [name for name, row in ranking(lecture.debrief()).items() if row[0]] == ["Hops", "Team 2"]
    assert {row["team_name"] for row in table()} == {"Hops", "Team 2"}


@pytest.mark.slow
@pytest.mark.parametrize("rotate", [False, True])
def test_a_second_round_keeps_the_links_changes_one_thing_and_takes_no_luck_for_learning(rotate):
    with teaching("bullwhip", 1, weeks=16) as lecture:
        teacher, students = lecture.teacher, lecture.seat_teams(1)
        rules = dict.fromkeys(students.values(), textbook)
        teacher.do("start")
        play_weeks(rules, range(16))
        first = lecture.debrief()
        teacher.do("again", change="Shorter delays")
        teacher.do("back")
        assert lecture.debrief() == first
        for _ in range(2):
            teacher.do("again", rotate=rotate)
        roles = [student.state()["role"] for student in rules]
        assert roles == (ROLES[1:] + ROLES[:1] if rotate else ROLES)
        teacher.do("start")
        play_weeks(rules, range(16))
        debrief = lecture.debrief()
        assert [own["round"] for own in next(iter(rules)).debrief()["own"]] == [1, 2]
    assert demand_in(debrief, 1) != demand_in(debrief, 2)
    assert len(set(demand_in(debrief, 2))) == 2
    assert ranking(debrief, 1)["Team 1"][1] != ranking(debrief, 2)["Team 1"][1]
    assert (
        "divided by that of the program textbook, went from 1.0 to 1.0." in debrief["slides"][-1]["lead"][0]
    )
    assert {row["round"] for row in table()} == {"1", "2"}
    with viewing("class") as (link, _):
        assert "What changed" in fetch(link)


def test_a_change_of_rules_is_told_to_the_room_and_its_own_worth_is_named():
    with teaching("bullwhip", 1, weeks=24) as lecture:
        teacher = lecture.teacher
        teacher.do("fill", baseline="textbook")
        teacher.do("start")
        lecture.debrief()
        assert "no choice" in teacher.post("again", change="Free beer")
        teacher.do("again", change="Shorter delays")
        assert "It takes 2 weeks" in lecture.projector.state()["briefing"]["news"][0]
        assert names_in(teacher.state()) == [["textbook"] * 4]
        teacher.do("start")
        debrief = lecture.debrief()
    verdict = debrief["slides"][-1]["lead"][0]
    assert verdict.startswith("Compared with round 1, this round had shorter delays, and new demand.")
    assert verdict.endswith(f" to {ranking(debrief, 2)['textbook'][1]}.")
    assert len(turns("class/round-2/team-1")) == 24


def test_rounds_of_other_lengths_and_kinds_are_compared_like_with_like():
    with teaching("bullwhip", 2, weeks=8, demand="8") as lecture:
        teacher = lecture.teacher
        ada, _ = lecture.seated("Ada", 0, "Factory"), lecture.seated("Gone", 1, "Factory")
        teacher.do("start")
        teacher.do("stand_in", where=lecture.where(1, "Factory"), on=True)
        play_weeks({ada: textbook}, range(8))
        teacher.when(lambda state: state["teams"][0]["over"] and state["teams"][1]["done"])
        teacher.do("end", turns=1)
        teacher.when(lambda state: state["closed"])
        for typed in ({}, {"demand": "uniform:0,8", "backlog_cost": "5"}):
            teacher.do("again")
            teacher.do("remove_team", team=1)
            teacher.do("remove", student=2)
            teacher.do("settle", typed=typed, hidden=[])
            teacher.do("start")
            play_weeks({ada: textbook}, range(8))
            state = teacher.when(lambda state: state["closed"])
            assert teacher.debrief()["slides"][state["step"]]["round"] == state["round"]
        debrief = lecture.debrief()
    assert ranking(debrief)["Team 2"][0] == ""
    assert "Team 2 was played only by stand-in programs" in slide(debrief, "Teams by")["notes"][0]
    second, third = (each["lead"][0] for each in debrief["slides"] if each["title"] == "What changed")
    assert "this round had the same rules, and the same demand." in second
    assert "compares the first 1 week of each" in second
    assert "demand uniform:0,8 instead of 8, backlog cost 5 instead of 1" in third


def test_a_stored_class_of_two_rounds_goes_on():
    shutil.copytree(ROOT / "tests/data/format-4/class", "class")
    record = json.loads(Path("class/private/class.json").read_text())
    Path("class/private/class.json").write_text(json.dumps(record | {"port": 0}))
    with teaching("bullwhip", 1, weeks=4) as lecture:
        students = [Link(f"{lecture.address}/{each['token']}/") for each in record["students"].values()]
        play_weeks(dict.fromkeys(students, textbook), [2, 3])
        debrief = lecture.debrief()
    assert debrief["slides"][1]["charts"][0]["faint"] == [[4, 4, 9, 9]]
    assert debrief["slides"][-1]["lead"][0].startswith(
        "Compared with round 1, this round had shared demand, new roles"
    )
    assert ranking(debrief, 2)["Hops"][0] == 1


@pytest.mark.parametrize(("first", "verdict"), [("novice", "may be luck"), ("wild", "do not explain")])
def test_a_change_is_called_luck_if_the_play_is_unchanged_and_each_cost_has_one_measure(first, verdict):
    novice = baseline("bullwhip", "novice")

    def wild(view):
        return Action(order=60 * (view.week % 3 == 0))

    with teaching("bullwhip", 1, weeks=20) as lecture:
        students = lecture.seat_teams(1).values()
        lecture.teacher.do("start")
        play_weeks(dict.fromkeys(students, wild if first == "wild" else novice), range(20))
        lecture.debrief()
        lecture.teacher.do("again", change="Shorter delays")
        lecture.teacher.do("start")
        play_weeks(dict.fromkeys(students, textbook if first == "wild" else novice), range(12))
        lecture.teacher.when(lambda state: state["teams"][0]["done"] == 12)
        lecture.teacher.do("end")
        debrief = lecture.debrief()
    said, ratio = debrief["slides"][-1]["lead"][0], ranking(debrief, 2)["Team 1"][2]
    assert verdict in said
    assert re.search(rf"textbook, went from [\d.]+ to {re.escape(ratio)}\. ", said)
    assert debrief["slides"][-2]["lead"][-1]["rows"][0][-1] == ratio


def test_the_next_round_waits_for_nobody_who_has_left_or_is_absent():
    with teaching("bullwhip", 1, weeks=4) as lecture:
        teacher = lecture.teacher
        ada, gone, absent = (lecture.seated(role, 0, role) for role in ROLES[:3])
        teacher.do("start")
        teacher.do("stand_in", where=lecture.where(0, "Distributor"), on=True)
        play_weeks({ada: textbook, gone: textbook}, range(4))
        lecture.debrief()
        teacher.do("again")
        gone.do("leave")
        teacher.do("back")
        lecture.debrief()
        teacher.do("again")
        teacher.do("start")
        play_weeks({ada: textbook}, range(4))
        assert ranking(lecture.debrief(), 2)["Team 1"][3] == "25%"
        teacher.do("again")
        absent.do("back")
        assert not absent.state()["stood_in"]


def test_students_are_dealt_evenly_among_as_few_teams_as_will_hold_them():
    with teaching("firm", 3) as lecture:
        for name in "ABCDEF":
            lecture.join(name)
        lecture.teacher.do("deal")
        assert [sum(map(bool, names)) for names in names_in(lecture.teacher.state())] == [3, 3, 0]


def test_no_address_of_a_loopback_adapter_goes_into_the_links(monkeypatch):
    def adapter(name, *addresses):
        return ifaddr.Adapter(name, name, [ifaddr.IP(address, 24, name) for address in addresses])

    wsl = [adapter("lo", "127.0.0.1", "10.255.255.254"), adapter("eth0", "172.20.1.2")]
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: wsl)
    assert local_addresses() == ["172.20.1.2"]


def test_a_newcomer_with_the_name_of_someone_who_has_left_is_not_shown_their_debrief():
    with teaching("bullwhip", 1, weeks=4) as lecture:
        ada = lecture.seated("Ada", 0, "Retailer")
        lecture.teacher.do("start")
        play_weeks({ada: textbook}, range(4))
        lecture.debrief()
        lecture.teacher.do("again")
        ada.do("leave")
        lecture.teacher.do("back")
        assert [person["name"] for person in lecture.debrief()["people"]] == ["Ada"]
        assert lecture.join("Ada").debrief()["own"] == []
