"""Every figure of a debrief equals one worked out from `debrief.csv`, in untidy classes that are drawn at random."""

import random
import re
from statistics import fmean, median, median_low, pvariance

import pytest

from support.teaching import ROLES, lines_of, ranking, slide, table, teaching

pytestmark = pytest.mark.slow

SEATS = {"bullwhip": ROLES, "firm": ["Manager", "Worker 1", "Worker 2", "Worker 3", "Worker 4"]}
TURNS = {"bullwhip": {"weeks": 8}, "firm": {"shifts": 6}}


def action_for(state, game, rng):
    if game == "bullwhip":
        return {"order": rng.choice([0, 4, 8, 12, 20])}
    if state["role"] == "Manager":
        return {"orders": rng.choices("AB", k=4), "payroll": rng.randint(20, 60), "split": [40, 30, 20, 10]}
    return {"line": rng.choice("AB"), "run": rng.choice([0, 1, 6, 8]), "maint": 1}


def play_a_round(lecture, game, students, rng):
    """Each team stops at a turn of its own. All but its first student may be absent for some of the turns."""
    (length,) = TURNS[game].values()
    lecture.teacher.do("start")
    for team, links in students.items():
        turns = rng.choice([length, length, length - 1, length - 2, 2])
        seats = {name: lecture.seat_of(name)["where"] for name in links}
        leaves = {name: rng.choice([0, 1, length // 2, length, length]) for name in list(links)[1:]}
        for turn in range(turns):
            next(iter(links.values())).when(lambda state, turn=turn: state.get("ask") == turn + 1)
            for name in list(links)[::-1]:
                is_absent = turn >= leaves.get(name, length)
                lecture.teacher.do("stand_in", where=seats[name], on=is_absent)
                if not is_absent:
                    links[name].play(turn, **action_for(links[name].state(), game, rng))
        lecture.teacher.when(lambda state, team=team, turns=turns: state["teams"][team]["done"] == turns)
    lecture.teacher.do("end")
    return lecture.debrief()


class Round:
    """One round's figures, from its rows alone."""

    def __init__(self, rows, game):
        self.game, unit = game, "week" if game == "bullwhip" else "shift"
        self.seats = {}
        for team in dict.fromkeys(row["team_name"] for row in rows):
            own = [row for row in rows if row["team_name"] == team]
            # Each turn lists its seats in the same order.
            self.seats[team] = [own[place :: len(SEATS[game])] for place in range(len(SEATS[game]))]
            assert all(int(row[unit]) == turn for seat in self.seats[team] for turn, row in enumerate(seat))
        self.lengths = {
            team: sum(bool(row["played_by"]) for row in seats[0]) for team, seats in self.seats.items()
        }
        of_people = [length for team, length in self.lengths.items() if self.students(team, 1)]
        self.turns = min(length for length in self.lengths.values() if 2 * length >= median_low(of_people))
        self.ranked = [team for team, length in self.lengths.items() if length >= self.turns]

    def by_hand(self, seat):
        return sum(row["played_by"] == "student" for row in seat[: getattr(self, "turns", None)])

    def students(self, team, least=None):
        return [seat for seat in self.seats[team] if self.by_hand(seat) >= (least or self.turns / 2)]

    def series(self, seat, column, closing=False):
        return [float(row[column]) for row in seat[: self.turns + closing] if row[column]]

    def kept(self, seat):
        if self.game == "bullwhip":
            return sum(self.series(seat, "cost", closing=True))
        return sum(self.series(seat, "profit") + self.series(seat, "pay")) - sum(self.series(seat, "toil"))

    def result(self, team):
        return sum(map(self.kept, self.seats[team]))

    @property
    def of_the_class(self):
        teams = [team for team in self.ranked if self.students(team)]
        if self.game != "bullwhip":
            return teams
        peaks = {team: max(max(self.series(seat, "placed")) for seat in self.seats[team]) for team in teams}
        cost, peak = median_low(map(self.result, teams)), median_low(peaks.values())
        return [team for team in teams if self.result(team) <= 5 * cost or peaks[team] <= 5 * peak]

    def in_role(self, role):
        return [seat for team in self.of_the_class for seat in self.students(team) if seat[0]["role"] == role]


def figures_in(text):
    return [float(found) for found in re.findall(r"-?\d+(?:\.\d+)?", text)]


def rounded(expected, by=0.5):
    return pytest.approx(expected, abs=by + 1e-6)


def check_slides(debrief, number, known):
    rows, sign = ranking(debrief, number), 1 if known.game == "bullwhip" else -1
    benchmark = float(next(row[1] for name, row in rows.items() if name not in known.seats))
    for team, seats in known.seats.items():
        rank, result, ratio, by_people = rows[team]
        assert float(result) == rounded(known.result(team))
        decisions = len(seats) * min(known.turns, known.lengths[team])
        assert figures_in(by_people) == rounded([100 * sum(map(known.by_hand, seats)) / decisions])
        if team in known.ranked:
            assert rank == 1 + sum(
                sign * (known.result(team) - known.result(other)) > 1e-6 for other in known.ranked
            )
            assert float(ratio) == rounded(
                known.result(team) / benchmark, 0.05 + abs(float(ratio)) / benchmark
            )
        else:
            assert (rank, ratio) == ("", "")

    happened = slide(debrief, "What happened", number)
    assert figures_in(happened["lead"][0]) == rounded(
        [median(map(known.result, known.of_the_class)), benchmark]
    )
    assert f"This covers {len(known.of_the_class)} team" in happened["notes"][1]
    players = sum(len(known.students(team, 1)) for team in known.seats)
    assert all(re.search(rf"(of|the) {players} player", line) for line in happened["lead"][1:-1])

    bars = slide(debrief, "Cost by role" if known.game == "bullwhip" else "Dollars kept", number)
    shown = {bar["role"]: sum(bar["parts"].values()) for bar in bars["bars"] if bar["side"] == "the class"}
    held = {role: known.in_role(role) for role in (*ROLES, "Manager", "Worker") if known.in_role(role)}
    assert shown == pytest.approx({role: fmean(map(known.kept, seats)) for role, seats in held.items()})
    assert f"The averages cover only the {sum(map(len, held.values()))} seat" in bars["notes"][0]
    (check_bullwhip if known.game == "bullwhip" else check_firm)(debrief, number, known)


def mean_of(series):
    return rounded(list(map(fmean, zip(*series, strict=True))), 0.005)


def check_bullwhip(debrief, number, known):
    means = {
        chart["name"]: lines_of(chart) for chart in slide(debrief, "The class on average", number)["charts"]
    }
    gallery = {chart["name"]: lines_of(chart) for chart in slide(debrief, "Orders against", number)["charts"]}
    teams = {team["name"]: team for team in slide(debrief, "One team", number)["teams"]}
    for place, (title, column) in enumerate(
        {"Orders": "placed", "Stock": "inventory", "Backlog": "backlog"}.items()
    ):
        for stage, role in enumerate(ROLES):
            assert means[title][role] == mean_of(
                known.series(seat, column, place > 0) for seat in known.in_role(role)
            )
            for team, seats in known.seats.items():
                assert lines_of(teams[team]["charts"][place])[role] == known.series(
                    seats[stage], column, place > 0
                )
                assert gallery[team][role] == known.series(seats[stage], "placed")

    def variances(team):
        seats = known.seats[team]
        return [
            pvariance(known.series(seats[0], "demand")),
            *(pvariance(known.series(seat, "placed")) for seat in seats),
        ]

    middle = slide(debrief, "What happened", number)["lead"][-1]["rows"][0][1:6]
    assert list(map(float, middle)) == rounded(
        list(map(median, zip(*map(variances, known.of_the_class), strict=True)))
    )
    for team in known.ranked:
        assert list(map(float, teams[team]["figures"][0]["rows"][0][1:6])) == rounded(variances(team))


def check_firm(debrief, number, known):
    def made(team, line):
        shifts = zip(*(seat[: known.turns] for seat in known.seats[team][1:]), strict=True)
        return [sum(int(row["units"]) for row in rows if row["line"] == line) for rows in shifts]

    def figures(team):
        manager, *workers = known.seats[team]
        return [sum(known.series(manager, "revenue")), known.kept(manager), fmean(map(known.kept, workers))]

    means = lines_of(slide(debrief, "The class on average", number)["charts"][0])
    for line in "AB":
        assert means[f"Made {line}"] == mean_of(made(team, line) for team in known.of_the_class)
    middle = slide(debrief, "What happened", number)["lead"][-1]["rows"][0][1:4]
    assert list(map(float, middle)) == rounded(
        list(map(median, zip(*map(figures, known.of_the_class), strict=True)))
    )
    if workers := known.in_role("Worker"):
        points = sorted([fmean(known.series(seat, column)) for column in ("run", "pay")] for seat in workers)
        assert slide(debrief, "Hours against pay", number)["points"] == list(map(pytest.approx, points))


def check_own_page(report, known, name):
    team, seat = next(
        (team, seat) for team, seats in known.seats.items() for seat in seats if seat[0]["player"] == name
    )
    text, turns = (
        " ".join(part for part in report if isinstance(part, str)),
        min(known.turns, known.lengths[team]),
    )

    def said(pattern):
        return figures_in(re.search(pattern, text)[0])

    assert said(r"Over \d+ \w+, your team's [a-z ]+ was \S+") == rounded([turns, known.result(team)])
    if not (played := known.by_hand(seat)):
        assert said(r"You played none of the \d+") == [turns]
        return
    assert (
        said(r"You played \d+ of the \d+") == [played, turns] if played < turns else "You played" not in text
    )
    if known.game == "bullwhip":
        assert said(r"Your total cost was \S+") == rounded([known.kept(seat)], 0.005)
    elif seat[0]["role"] == "Manager":
        assert said(r"and kept \S+") == rounded([known.kept(seat)])
        hours = sum(sum(known.series(worker, "run")) for worker in known.seats[team][1:])
        assert said(r"machines for \d+") == [hours]
    else:
        sums = [sum(known.series(seat, column)) for column in ("pay", "toil", "run", "units")]
        assert said(r"You were paid .*? ran for \d+") + said(r"Your machine made \d+") == rounded(sums, 0.005)
        own = [row for row in seat[:turns] if row["played_by"] == "student"]
        idle = [float(row["pay"]) for row in own if int(row["run"]) + int(row["maint"]) <= 2]
        assert ("free-riding" in text) == (any(idle) and len(own) <= 2 * len(idle))


def check_changes(debrief, first, later):
    first.turns = later.turns = min(first.turns, later.turns)
    for known in (first, later):
        known.ranked = [team for team, length in known.lengths.items() if length >= known.turns]
    by_team, overall = (each for each in debrief["slides"] if each["title"].startswith("What changed"))
    for team, before, _, after, _ in by_team["lead"][-1]["rows"]:
        for known, shown in ((first, before), (later, after)):
            assert figures_in(shown) == rounded([known.result(team)] * (team in known.ranked))
    for known, row in zip((first, later), overall["lead"][1]["rows"], strict=True):
        assert float(row[1]) == rounded(median(map(known.result, known.of_the_class)))


@pytest.mark.parametrize(("game", "seed"), [("bullwhip", 1), ("bullwhip", 2), ("firm", 3), ("firm", 4)])
def test_each_figure_of_the_debrief_follows_from_its_table(game, seed):
    rng = random.Random(seed)
    with teaching(game, 4, seed=seed, **TURNS[game]) as lecture:
        students = {}
        for team in range(3):
            roles = rng.sample(SEATS[game], rng.randint(1, len(SEATS[game])))
            students[team] = {
                f"{role} of {team}": lecture.seated(f"{role} of {team}", team, role) for role in roles
            }
        for role in SEATS[game]:
            lecture.teacher.do(
                "fill", baseline=lecture.teacher.state()["stand_in"], where=lecture.where(3, role)
            )
        play_a_round(lecture, game, students, rng)
        lecture.teacher.do("again", rotate=seed % 2 == 0)
        debrief = play_a_round(lecture, game, students, rng)
        pages = {name: link.debrief()["own"] for links in students.values() for name, link in links.items()}
    rounds = [Round([row for row in table() if row["round"] == str(number)], game) for number in (1, 2)]
    for number, known in enumerate(rounds, 1):
        check_slides(debrief, number, known)
        for name, own in pages.items():
            check_own_page(own[number - 1]["report"], known, name)
    check_changes(debrief, *rounds)
