"""Runs the real `cogpit class`, and uses its links as its pages do."""

import contextlib
import csv
import json
import urllib.error
import urllib.request
from pathlib import Path

from google.protobuf.json_format import ParseDict

from cogpit_proto.v1.bullwhip_pb2 import View
from support.running import COGPIT, flags, link_from, started, wait_for

ROLES = ["Retailer", "Wholesaler", "Distributor", "Factory"]


def call(url, body=None):
    """The JSON of an answer, with its `status`. With a body, it is a POST."""
    try:
        response = urllib.request.urlopen(url, None if body is None else json.dumps(body).encode())
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        is_json = response.headers.get_content_type() == "application/json"
        return {"status": response.status, **(json.load(response) if is_json else {})}


class Link:
    def __init__(self, url):
        self.url = url

    def state(self):
        return call(self.url + "state")

    def debrief(self):
        return call(self.url + "debrief")

    def when(self, condition):
        """Its first state that meets the condition."""
        return wait_for(lambda: condition(state := self.state()) and state)

    def post(self, route, **fields):
        """The problem, if there was one."""
        return call(self.url + route, fields).get("problem")

    def do(self, route, **fields):
        assert self.post(route, **fields) is None

    def play(self, turn, **action):
        """A student's answer, in a game with one ask a turn."""
        self.when(lambda state: state.get("ask") == turn + 1)
        self.do(f"answer?ask={turn + 1}", **action)


class Lecture:
    """A class that is being served."""

    def __init__(self, process):
        self.process = process
        self.teacher, self.projector, self.door = (Link(link_from(process.stdout)) for _ in range(3))
        told = next(line for line in process.stderr if "type the code" in line).split()
        self.address, self.code = told[4], told[-1].rstrip(".")

    def join(self, name, device=""):
        return Link(self.address + call(self.door.url, {"name": name, "device": device})["link"])

    def seat_of(self, name):
        teams = self.teacher.state()["teams"]
        return next(seat for team in teams for seat in team["seats"] if seat["name"] == name)

    def number_of(self, name):
        state = self.teacher.state()
        people = state["waiting"] + [seat for team in state["teams"] for seat in team["seats"]]
        return next(person["student"] for person in people if person["name"] == name)

    def where(self, team, role):
        return next(
            seat["where"] for seat in self.teacher.state()["teams"][team]["seats"] if seat["role"] == role
        )

    def seated(self, name, team, role):
        student = self.join(name)
        self.teacher.do("seat", student=self.number_of(name), where=self.where(team, role))
        return student

    def debrief(self):
        """The teacher's, once the round has ended, with every answer revealed."""
        if not self.teacher.when(lambda state: state["closed"])["debrief"]:
            return None
        self.teacher.do("step", to=1000)
        return self.teacher.debrief()

    def seat_teams(self, count, names="{role} {team}"):
        """Fills so many chains with students. Their links are by team and role."""
        return {
            (team, role): self.seated(names.format(role=role, team=team + 1), team, role)
            for team in range(count)
            for role in ROLES
        }


def class_command(game="bullwhip", teams=2, *more, seed=7, **settings):
    own = [f"--teams={teams}", f"--seed={seed}", "--out=class", "--listen=127.0.0.1:0"]
    return ["class", game, *own, *flags(**settings), *more]


@contextlib.contextmanager
def teaching(*arguments, **keywords):
    """It ends with a kill, as when a laptop's battery runs out."""
    with started(*COGPIT, *class_command(*arguments, **keywords)) as process:
        yield Lecture(process)
        process.kill()
        assert "Traceback" not in process.stderr.read()


def play_weeks(rules, weeks):
    """Each student orders as a baseline would, from what their page is sent. `rules` has those by link."""
    for week in weeks:
        for student, rule in rules.items():
            view = student.when(lambda state, week=week: state.get("ask") == week + 1)["view"]
            student.play(week, order=rule(ParseDict(view, View())).order)


def slide(debrief, title, round_number=1):
    """The one whose title starts so."""
    slides = (each for each in debrief["slides"] if each.get("round", round_number) == round_number)
    return next(each for each in slides if each["title"].startswith(title))


def lines_of(chart):
    return {line["name"]: line["values"] for line in chart["lines"]}


def ranking(debrief, round_number=1):
    """By name, each row's rank, result, multiple of the standard's, and share played by people."""
    rows = slide(debrief, "Teams by", round_number)["lead"][0]["rows"]
    return {team["text"] if isinstance(team, dict) else team: [rank, *rest] for rank, team, *rest in rows}


def table():
    with Path("class/debrief.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def results(team):
    return json.loads(Path(f"class/team-{team}/results.json").read_text())


def names_in(state):
    return [[seat["name"] for seat in team["seats"]] for team in state["teams"]]
