"""What the debrief says of a round, on effects that are planted."""

import itertools
import json
import statistics
from pathlib import Path

import pytest

from cogpit.classroom import Line
from cogpit.classroom.slides import truth_slide
from cogpit_baselines.bullwhip.order_up_to import textbook
from cogpit_baselines.bullwhip.people import people_in
from cogpit_proto.v1.bullwhip_pb2 import Action
from support.running import play_here, turns
from support.teaching import ROLES, call, lines_of, play_weeks, ranking, results, slide, table, teaching

STEP = {"step_week": 4, "step_level": 8}


def ordering(*orders):
    """The last is repeated."""
    return lambda view: Action(order=orders[min(view.week, len(orders) - 1)])


def words_in(parts):
    return " ".join(part for part in parts if isinstance(part, str))


def test_a_wild_team_is_last_flattens_no_chart_and_every_figure_is_that_of_the_rules():
    rules = {"=Wild()": ordering(4, 400, 4), "Calm": ordering(4, 4, 4, 4, 4, 8), "Exact": textbook}
    with teaching("bullwhip", 3, weeks=12, **STEP) as lecture:
        students = {lecture.seated(name, team, "Retailer"): rules[name] for team, name in enumerate(rules)}
        lecture.teacher.do("start")
        play_weeks(students, range(12))
        debrief = lecture.debrief()
        own = next(iter(students)).debrief()
    rows = ranking(debrief)
    assert list(rows)[2:] == ["Team 1", "textbook", "planner", "Sterman's people"]
    for team in (1, 2, 3):
        assert float(rows[f"Team {team}"][1]) == pytest.approx(
            results(team)["summary"]["chain_cost"], abs=0.5
        )
    for name in ("textbook", "planner"):
        alone = play_here("bullwhip", *[f"scripted:{name}"] * 4, out=name, weeks=12, **STEP)
        assert float(rows[name][1]) == pytest.approx(alone["summary"]["chain_cost"], abs=0.5)

    charts = {chart["name"]: chart for chart in slide(debrief, "Orders against")["charts"]}
    assert lines_of(charts["Team 2"])["Demand"] == [4] * 4 + [8] * 8
    assert lines_of(charts["Team 2"])["Retailer"] == [4] * 5 + [8] * 7
    assert {chart["top"] < 100 for chart in charts.values()} == {True}

    means = slide(debrief, "The class on average")
    both = zip(*(lines_of(charts[name])["Retailer"] for name in ("Team 2", "Team 3")), strict=True)
    assert lines_of(means["charts"][0])["Retailer"] == list(map(statistics.fmean, both))
    assert lines_of(means["charts"][0])["Factory"] == []
    assert "Team 1 is left out" in means["notes"][0]

    calm = next(team for team in slide(debrief, "One team")["teams"] if team["name"] == "Team 2")
    variances = [statistics.pvariance(lines_of(charts["Team 2"])[name]) for name in ("Demand", *ROLES)]
    shown = list(map(float, calm["figures"][0]["rows"][0][1:]))
    assert shown == pytest.approx([*variances, variances[-1] / variances[0]], abs=0.5)

    bars = [bar for bar in slide(debrief, "Cost by role")["bars"] if bar["side"] == "the class"]
    costs = [
        -seat["score"] for team in (2, 3) for seat in results(team)["seats"] if seat["role"] == "Retailer"
    ]
    assert sum(sum(bar["parts"].values()) for bar in bars) == statistics.fmean(costs)

    assert "people" not in own
    assert [team["name"] for team in slide(own, "Your team")["teams"]] == ["Team 1"]
    wild = [row for row in table() if row["player"] == "'=Wild()" and row["played_by"]]
    assert [int(row["order"]) for row in wild] == [4, 400, *[4] * 10]
    for team in (1, 2, 3):
        paid = sum(float(row["cost"]) for row in table() if row["team"] == str(team))
        assert paid == results(team)["summary"]["chain_cost"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule_of", "finding"),
    [
        (lambda team, role: people_in(role)[team], "forgot the supply line"),
        (lambda team, role: textbook, "No common mistake was found in the decisions of the 12 players."),
    ],
    ids=["Sterman's people", "textbook"],
)
def test_the_debrief_names_the_supply_line_only_where_it_was_forgotten(rule_of, finding):
    with teaching("bullwhip", 3, weeks=30) as lecture:
        lecture.teacher.do("preset", name="The classic board game")
        students = lecture.seat_teams(3)
        lecture.teacher.do("start")
        play_weeks({link: rule_of(*seat) for seat, link in students.items()}, range(30))
        debrief = lecture.debrief()
    assert finding in slide(debrief, "What happened")["lead"][1]
    assert ("supply line" in json.dumps(debrief)) == ("supply line" in finding)


def test_a_student_who_wrecks_the_chain_is_told_so_and_of_no_gain_or_loss():
    with teaching("bullwhip", 1, weeks=16, **STEP) as lecture:
        ada = lecture.seated("Ada", 0, "Wholesaler")
        lecture.teacher.do("start")
        play_weeks({ada: ordering(*[4] * 6, 32, 39, 48, 55, 61, 0)}, range(16))
        lecture.debrief()
        report = ada.debrief()["own"][0]["report"]
    words = words_in(report)
    assert "You forgot your supply line" in words or "you ordered far more than you needed" in words
    assert f"your team's chain cost was {results(1)['summary']['chain_cost']:.1f}." in words
    assert " for textbook" in words
    assert not any(word in words for word in ("gain", "loss", "0.000"))
    examples = [row for part in report if isinstance(part, dict) for row in part["rows"]]
    assert 61 in [row[4] for row in examples]


def test_the_stand_in_is_textbook_which_makes_no_bullwhip_of_flat_demand():
    with teaching("bullwhip", 1, weeks=12, demand="4") as lecture:
        ada = lecture.seated("Ada", 0, "Retailer")
        assert lecture.teacher.state()["stand_in"] == "textbook"
        lecture.teacher.do("start")
        play_weeks({ada: textbook}, range(12))
        charts = slide(lecture.debrief(), "Orders against")["charts"]
    assert [chart["name"] for chart in charts[:2]] == ["Team 1", "textbook"]
    assert charts[0]["lines"] == charts[1]["lines"]
    assert max(itertools.chain(*lines_of(charts[0]).values())) == 4


@pytest.mark.parametrize("seed", [7, 8, 9])
def test_an_expert_is_shown_only_where_it_beats_textbook_and_is_truly_described(seed):
    settings = {"weeks": 30, "order_delay": 2, "talk": "false"}
    with teaching("bullwhip", 1, seed=seed, **settings) as lecture:
        lecture.teacher.do("fill", baseline="mirror")
        lecture.teacher.do("start")
        debrief = lecture.debrief()
    planner, standard = (
        play_here("bullwhip", *[f"scripted:{name}"] * 4, out=name, seed=seed, **settings)["summary"][
            "chain_cost"
        ]
        for name in ("planner", "textbook")
    )
    assert ("planner" in ranking(debrief)) == (planner < standard)
    assert "tell each other" not in json.dumps(debrief)


def test_stermans_people_cost_what_they_did_on_his_demand():
    with teaching("bullwhip", 1, weeks=35, order_delay=2, **STEP) as lecture:
        lecture.teacher.do("fill", baseline="mirror")
        lecture.teacher.do("start")
        assert ranking(lecture.debrief())["Sterman's people"][1] == "1789.0"


def test_no_page_has_demand_until_the_guesses_are_in_and_then_they_stand_beside_it():
    with teaching("bullwhip", 1, weeks=4, demand="4,317,317,419") as lecture:
        students = lecture.seat_teams(1)
        retailer, wholesaler, distributor, factory = students.values()
        lecture.teacher.do("start")
        play_weeks(dict.fromkeys(students.values(), ordering(4)), range(4))
        lecture.teacher.when(lambda state: state["closed"])
        assert [link.state()["question"]["is_asked"] for link in students.values()] == [
            False,
            True,
            True,
            True,
        ]
        assert retailer.post("guess", values=[4, 317, 317, 419]) == "You cannot send a guess now."
        assert factory.post("guess", values=[1]) == "A guess needs 4 numbers."
        for link, values in (
            (wholesaler, [9] * 4),
            (wholesaler, [1, 2, 3, 4]),
            (distributor, [3] * 4),
            (factory, [0, 50, 50, 0]),
        ):
            link.do("guess", values=values)
        assert lecture.projector.state()["guesses"] == {"in": 3, "of": 3}
        for link in (lecture.projector, lecture.teacher, factory):
            assert "317" not in json.dumps(link.debrief())
        assert call(lecture.projector.url + "team-1/replay.html")["status"] == 404
    with teaching("bullwhip", 1, weeks=4, demand="4,317,317,419") as lecture:
        lecture.projector.when(lambda state: state["closed"])
        lecture.projector.do("step", to=1)
        assert factory.post("guess", values=[4, 317, 317, 419]) == "You cannot send a guess now."
        chart = lecture.projector.debrief()["slides"][1]["charts"][0]
    assert lines_of(chart) == {"The median guess": [1, 3, 3, 3], "The truth": [4, 317, 317, 419]}
    assert chart["faint"] == [[1, 2, 3, 4], [3] * 4, [0, 50, 50, 0]]


@pytest.mark.parametrize(
    ("chosen", "weeks", "ranks"),
    [({}, 6, [2, 1, ""]), ({"turns": 1}, 1, [1, 1, 1]), ({"turns": 9}, 9, ["", 1, ""])],
)
def test_the_teacher_chooses_the_weeks_on_which_uneven_teams_are_ranked(chosen, weeks, ranks):
    plans = {"Slow": (30, 6), "Quick": (4, 9), "Stuck": (4, 1)}
    with teaching("bullwhip", 3, weeks=20) as lecture:
        students = {name: lecture.seated(name, team, "Factory") for team, name in enumerate(plans)}
        lecture.teacher.do("start")
        for name, (order, count) in plans.items():
            play_weeks({students[name]: ordering(order)}, range(count))
            students[name].when(lambda state, count=count: state["view"]["week"] == count)
        lecture.teacher.do("end", **chosen)
        rows = ranking(debrief := lecture.debrief())
    assert [rows[f"Team {team}"][0] for team in (1, 2, 3)] == ranks
    assert float(rows["Team 2"][1]) == pytest.approx(
        -sum(turns("class/team-2")[weeks - 1]["scores"]), abs=0.5
    )
    assert f"the first {weeks} week" in slide(debrief, "Teams by")["notes"][0]
    assert [results(team)["turns"] for team in (1, 2, 3)] == [6, 9, 1]


def test_a_damaged_replay_affects_its_own_team_alone():
    def damage(team, line):
        path = Path(f"class/team-{team}/replay.jsonl")
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join([*lines[:line], "garbage\n", *lines[line + 1 :]]))

    with teaching(weeks=5) as lecture:
        ada, ben = lecture.seated("Ada", 0, "Retailer"), lecture.seated("Ben", 1, "Retailer")
        lecture.teacher.do("start")
        play_weeks({ada: textbook, ben: textbook}, range(4))
        lecture.teacher.when(lambda state: [team["done"] for team in state["teams"]] == [4, 4])
    damage(1, 3)
    with teaching(weeks=5) as lecture:
        assert "Team 1 keeps only its first 2 weeks" in lecture.teacher.state()["warnings"][0]
        play_weeks({ada: textbook}, range(2, 5))
        play_weeks({ben: textbook}, [4])
        assert [row[0] for row in ranking(lecture.debrief()).values()][:2] == [1, 1]
    damage(2, 0)
    with teaching(weeks=5) as lecture:
        debrief = lecture.debrief()
    assert "Team 2" not in ranking(debrief)
    assert "Team 2 is left out, since its replay is damaged" in slide(debrief, "Teams by")["notes"][0]
    Path("class").rename("tampered")


def test_a_free_rider_is_named_and_is_not_said_to_have_followed_orders():
    with teaching("firm", 1, shifts=4) as lecture:
        idler, keen = lecture.seated("Idler", 0, "Worker 1"), lecture.seated("Keen", 0, "Worker 2")
        lecture.teacher.do("start")
        for shift in range(4):
            idler.play(shift, run=0, maint=0)
            keen.play(shift, run=7, maint=3)
        debrief = lecture.debrief()
        to_idler, to_keen = (words_in(link.debrief()["own"][0]["report"]) for link in (idler, keen))
    assert all(words in to_idler for words in ("ran for 0 hours", "ordered in 0 of 4 shifts", "free-riding"))
    assert "free-riding" not in to_keen
    assert slide(debrief, "What happened")["lead"][1].startswith("1 of 2 players were free-riding")
    assert [hours for hours, _ in slide(debrief, "Hours against pay")["points"]] == [0, 7]
    assert [person["name"] for person in debrief["people"]] == ["Idler", "Keen"]


@pytest.mark.parametrize(("holding_cost", "decimals"), [(0.5, 1), (0.25, 2)])
def test_a_cost_has_the_same_decimals_on_every_slide_and_on_the_students_page(holding_cost, decimals):
    with teaching("bullwhip", 1, weeks=4, holding_cost=holding_cost) as lecture:
        ada = lecture.seated("Ada", 0, "Retailer")
        lecture.teacher.do("start")
        play_weeks({ada: ordering(7)}, range(4))
        debrief = lecture.debrief()
        own, constants = words_in(ada.debrief()["own"][0]["report"]), ada.state()["constants"]
    cost = f"{results(1)['summary']['chain_cost']:.{decimals}f}"
    assert ranking(debrief)["Team 1"][1] == cost
    assert f"chain cost was {cost}. " in slide(debrief, "What happened")["lead"][0]
    assert slide(debrief, "One team")["teams"][0]["standing"].startswith(f"chain cost {cost},")
    assert f"chain cost was {cost}. " in own
    assert f"Your total cost was {slide(debrief, 'Cost by role')['bars'][0]['total']}. " in own
    assert constants["cost_decimals"] == decimals


def test_the_middle_guess_is_the_median():
    truth = truth_slide(Line("Demand?", [8]), [[3], [8], [18], [150]])
    assert lines_of(truth.content["charts"][0])["The median guess"] == [13]
    assert "The median guess at the peak was 13." in truth.lead[0]


def test_an_order_just_above_demand_is_never_far_more_than_was_needed():
    with teaching("bullwhip", 1, weeks=16, **STEP) as lecture:
        ada = lecture.seated("Ada", 0, "Retailer")
        lecture.teacher.do("start")
        play_weeks({ada: ordering(*[4] * 5, 40, 40, 9)}, range(16))
        lecture.debrief()
        report = ada.debrief()["own"][0]["report"]
    examples = [row for part in report if isinstance(part, dict) for row in part["rows"]]
    assert {row[4] for row in examples} == {40}


def test_each_of_two_students_who_had_one_seat_is_told_only_of_their_own_play():
    with teaching("firm", 1, shifts=6) as lecture:
        early = lecture.seated("Early", 0, "Worker 1")
        lecture.teacher.do("start")
        late, where = lecture.join("Late"), lecture.where(0, "Worker 1")
        for shift in range(6):
            if shift == 2:
                early.when(lambda state: state["ask"] == 3)
                lecture.teacher.do("seat", student=lecture.number_of("Late"), where=where)
            (early if shift < 2 else late).play(shift, run=0 if shift < 2 else 8, maint=0)
        debrief = lecture.debrief()
        to_early, to_late = (words_in(link.debrief()["own"][0]["report"]) for link in (early, late))
    assert to_early.startswith("You played 2 of the 6 shifts.")
    assert to_late.startswith("You played 4 of the 6 shifts.")
    assert ("free-riding" in to_early, "free-riding" in to_late) == (True, False)
    assert slide(debrief, "What happened")["lead"][1].startswith("1 of 2 players were free-riding")
    assert "Hours against pay" not in str(debrief)
