"""Games with one oddity each, which the fixture `odd_games` installs."""

import random
from pathlib import Path
from typing import ClassVar

from gymnasium.spaces import Discrete

from cogpit.pettingzoo import Spaces
from cogpit_baselines import Baselines
from cogpit_proto.v1.bullwhip_pb2 import Action, View
from cogpit_referee.game import AskKind, Game
from cogpit_referee.games.bullwhip import Bullwhip
from cogpit_referee.games.bullwhip.rules import Chain


class Odd(Bullwhip):
    partners = references = wide_partners = wide_references = ()
    wide_settings: ClassVar = {}
    explained_against = ""


class Buggy(Odd):
    name = "buggy"

    def resolve(self, kind, actions):
        if self.turn == 2:
            raise KeyError(7)
        return super().resolve(kind, actions)


class Archery(Odd):
    name = "archery"
    explained_against = None

    def stats(self, slot):
        return {"missed_shots": 99}


class Auction(Odd):
    """Each week the first two slots bid, and then everyone orders."""

    name = "auction"
    kinds = (AskKind(name="bid", action=Action), *Bullwhip.kinds)

    def due(self, kind):
        return (0, 1) if kind.name == "bid" else self.slots

    def resolve(self, kind, actions):
        return [] if kind.name == "bid" else super().resolve(kind, actions)


class Dicey(Odd):
    name = "dicey"

    def state(self):
        return random.random() if self.turn else 0


class Leaky(Odd):
    name = "leaky"

    def view(self, slot):
        view = super().view(slot)
        view.notes = str(self.seed)
        return view


class Trusting(Odd):
    name = "trusting"

    def accept(self, kind, slot, fields):
        return {"order": int(fields["order"]), "say": "", "notes": ""}


class Drifting(Odd):
    name = "drifting"

    def accept(self, kind, slot, fields):
        action = super().accept(kind, slot, fields)
        return action | {"order": action["order"] // 2}


class Pair(Odd):
    """Two seats, each of which scores its own orders."""

    name = "pair"
    role_names = ("Left", "Right")
    league_summary = ()
    wide_partners = ("by-kind", "six")

    def __init__(self, seed, settings):
        Game.__init__(self, seed, settings)
        self.totals = [0, 0]

    def public_settings(self, slot):
        return self.view(slot).settings

    def view(self, slot):
        return View(week=self.turn)

    def resolve(self, kind, actions):
        self.totals = [total + actions[slot]["order"] for slot, total in enumerate(self.totals)]
        return []

    def scores(self):
        return list(map(float, self.totals))

    state = scores
    rules_text = staticmethod(lambda settings, role: "")
    opening, summary, stats = Game.opening, Game.summary, Game.stats


def by_kind(view, kind):
    return Action(order=1 if kind == "bid" else 5)


BASELINES = Baselines(default="by-kind", policies={"by-kind": by_kind, "six": lambda view: Action(order=6)})
SPACES = Spaces(
    observation_space=Discrete(61),
    action_space=Discrete(9),
    observe=lambda view: view.week,
    act=lambda action, kind: Action(order=int(action) if kind == "order" else 0),
)


def register(folder):
    """Makes `folder` hold a distribution whose entry points are these games."""
    games = Odd.__subclasses__()
    groups = {
        "cogpit.games": [f"{game.name} = {__name__}:{game.__name__}" for game in games],
        "cogpit.baselines": [f"{game.name} = {__name__}:BASELINES" for game in games],
        "cogpit.spaces": [f"auction = {__name__}:SPACES"],
    }
    info = Path(folder, "odd_games-1.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: odd-games\nVersion: 1\n")
    sections = (f"[{group}]\n" + "\n".join(entries) for group, entries in groups.items())
    (info / "entry_points.txt").write_text("\n".join(sections))


def add_a_tax(monkeypatch):
    """Changes one of Bullwhip's rules, with no new version: every week costs a stage 1 more."""
    week_after = Chain._week_after

    def taxed(*arguments):
        week = week_after(*arguments)
        return week._replace(cost=week.cost + 1)

    monkeypatch.setattr(Chain, "_week_after", taxed)
