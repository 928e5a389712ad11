"""Reads a file of cases, and plays each case up to the decision that it asks for."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field, JsonValue, model_validator

from cogpit.match.plan import read_settings
from cogpit.match.simulate import action_of, policy_of, require_fit
from cogpit.players.specs import require_role, scripted
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.scorebook import Decision
from cogpit_referee.replay.steps import Step
from cogpit_referee.replies import choice, fields_of
from cogpit_referee.seats.seat import Occupant
from cogpit_referee.toml_files import StrictTable, at, read_toml

MAX_CASES = 500
WHAT = "file of cases"


class Expectation(StrictTable):
    """What one field of a reply should be. Text is compared in any letter case."""

    is_: JsonValue = Field(None, alias="is")
    one_of: list[JsonValue] | None = Field(None, min_length=1)
    at_least: float | None = Field(None, allow_inf_nan=False)
    at_most: float | None = Field(None, allow_inf_nan=False)
    contains: str | None = Field(None, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _is_a_table(cls, value: object) -> object:
        if not isinstance(value, dict):
            raise ValueError("write a table, such as { is = 4 } or { at_least = 4 }")
        return value

    @model_validator(mode="after")
    def _can_be_met_and_missed(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("give at least one of the keys is, one_of, at_least, at_most and contains")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is greater than at_most")
        return self

    def misses(self, value: Any) -> Iterator[str]:
        """Yields what the value should have been, in a few words for each part that it does not meet."""
        if self.is_ is not None and _folded(value) != _folded(self.is_):
            yield as_json(self.is_)
        if self.one_of and _folded(value) not in _folded(self.one_of):
            yield f"one of {', '.join(map(as_json, self.one_of))}"
        if self.at_least is not None and value < self.at_least:
            yield f"at least {self.at_least:g}"
        if self.at_most is not None and value > self.at_most:
            yield f"at most {self.at_most:g}"
        if self.contains and _folded(self.contains) not in _folded(value):
            yield f"something with {as_json(self.contains)} in it"


def _folded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_folded, value))
    return value.casefold() if isinstance(value, str) else value


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class _Entry(StrictTable):
    name: str = Field(min_length=1, max_length=200)
    seed: int = Field(ge=0, lt=2**SEED_BITS)
    role: str | None = None
    slot: int | None = None
    partners: str = ""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    before: list[dict[str, JsonValue]] = Field(default_factory=list)
    expect: dict[str, Expectation] = Field(min_length=1)


class _File(StrictTable):
    game: str
    case: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_CASES)


class Case(NamedTuple):
    """A case describes a match up to one seat's decision, and says what that seat should reply."""

    name: str
    game: type[Game[Any]]
    seed: int
    settings: Settings
    slot: int
    partner: Occupant
    # The steps of all the turns before the one in which the seat is asked.
    steps: list[Step]
    turn: int
    expect: dict[str, Expectation]


def asked_kind(game: type[Game[Any]]) -> AskKind:
    """Returns the kind of ask that a game's cases are about: the first that a model answers."""
    return next((kind for kind in game.kinds if kind.prompted), game.kinds[0])


def read_cases(path: Path) -> list[Case]:
    """Returns the file's cases. A mistake in one is raised with that case's name."""
    content = read_toml(path, WHAT)
    with at(path, "at its top"):
        file = _File.model_validate(content)
    with at(path, "game"):
        game = find_game(file.game)
    cases: dict[str, Case] = {}
    for number, table in enumerate(file.case, 1):
        with at(path, f"the case {table.get('name', number)!r:.80}"):
            case = case_of(game, table, path.parent)
            if cases.setdefault(case.name, case) is not case:
                raise Mistake("an earlier case has the same name")
    return list(cases.values())


def case_of(game_type: type[Game[Any]], table: dict[str, Any], folder: Path) -> Case:
    """Returns the case that one table of a file describes. Paths in its settings are read from `folder`."""
    entry = _Entry.model_validate(table)
    settings = read_settings(game_type, entry.settings, folder)
    partner = scripted(game_type, entry.partners.strip().removeprefix("scripted:"))
    require_fit([partner], game_type, settings)
    game = game_type(entry.seed, settings)
    slot = _slot_of(entry, game)
    steps = _steps_before(game, slot, partner, entry.before)
    expect = _by_field(entry.expect, game, slot)
    return Case(entry.name, game_type, entry.seed, settings, slot, partner, steps, game.turn, expect)


def _slot_of(entry: _Entry, game: Game[Any]) -> int:
    if (entry.role is None) == (entry.slot is None):
        raise Mistake("give either role or slot")
    if entry.slot is None:
        return game.roles.index(require_role(type(game), entry.role or " "))
    if entry.slot not in game.slots:
        raise Mistake(f"slot must be from 0 to {game.slots[-1]}")
    return entry.slot


def _steps_before(game: Game[Any], slot: int, partner: Occupant, before: list[dict[str, Any]]) -> list[Step]:
    """Plays the game until the seat has used up its earlier replies and is asked again. Returns the whole turns.

    The game's default baseline answers the seat's other kinds of ask, as it does for a prompt.
    """
    asked, replies, steps = asked_kind(type(game)), enumerate(before, 1), list[Step]()
    policies = [policy_of(game.name, "" if other == slot else partner.value) for other in game.slots]
    for kind in itertools.cycle(game.kinds):
        if game.turn == game.turns:
            break
        actions = {other: action_of(game, policies[other], kind, other) for other in game.due(kind)}
        if kind is asked and slot in actions:
            if (reply := next(replies, None)) is None:
                return [step for step in steps if step.turn < game.turn]
            actions[slot] = _accepted(game, kind, slot, *reply)
        steps.append(
            Step(game.turn, kind, [Decision(*made) for made in actions.items() if made[1] is not None])
        )
        game.step(kind, steps[-1].actions)
    raise Mistake(f"`before` has {len(before)} replies, which leaves no decision in the match to ask for")


def _accepted(game: Game[Any], kind: AskKind, slot: int, number: int, reply: dict[str, Any]) -> Action:
    try:
        action = game.accept(kind, slot, reply)
    except Illegal as why:
        raise Mistake(f"reply {number} of `before` is illegal: {why}") from None
    if unknown := sorted(reply.keys() - action.keys()):
        raise Mistake(
            f"reply {number} of `before` has {unknown[0]!r}, but a reply's fields are {', '.join(action)}"
        )
    return action


def _by_field(expect: dict[str, Expectation], game: Game[Any], slot: int) -> dict[str, Expectation]:
    """Returns the expectations under the names of the reply's fields. Raises a Mistake if one fits no field."""
    kind, by_field = asked_kind(type(game)), {}
    sample = game.fallback(kind, slot, Cause.AWAY) or fields_of(kind.action())
    for name, expectation in expect.items():
        if (field := choice(name, list(sample))) is None:
            raise Mistake(
                f"`expect` names {name!r}, but the fields of this seat's reply are {', '.join(sample)}"
            )
        is_number = isinstance(sample[field], int | float)
        if not is_number and {"at_least", "at_most"} & expectation.model_fields_set:
            raise Mistake(f"{field} is not a number, so it cannot have at_least or at_most")
        values = [*(expectation.one_of or ()), expectation.is_, expectation.contains]
        if is_number and any(isinstance(value, str) for value in values):
            raise Mistake(f"{field} is a number, so it cannot be compared with text")
        by_field[field] = expectation
    return by_field
