"""Finds, before anything is paid for, a level of a factor that changes neither the game nor what any seat is sent.

It plays both levels in simulation. Baselines play as they would. Every other seat plays in turn as its fallback, as
high as it may and as low as it may, so that a rule which only wild play would meet still counts as a change.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cogpit.match.simulate import action_of, policy_of, without_skipped
from cogpit.players.kinds import PROMPT, SCRIPTED, kind_of
from cogpit.store import deal_to_slots
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal, Settings
from cogpit_referee.match.loop import start_message
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant

# Two cells are compared on MOST_SEEDS seeds, or on fewer if their matches would have over MOST_TURNS turns in all.
MOST_SEEDS, MOST_TURNS = 36, 2700
# The bound of a reply's schema that a probing seat gives, on each seed in turn. With none, it plays its fallback.
_BOUNDS = ("", "maximum", "minimum")


class PlannedCell(NamedTuple):
    # By factor, the name of this cell's level.
    levels: dict[str, str]
    settings: Settings
    # Who plays each seat, in the order of the game's `role_names`.
    players: list[Occupant]


def require_an_effect(
    game: type[Game[Any]], cells: Sequence[PlannedCell], factor: str, first: str, level: str
) -> None:
    """Raises a Mistake if every cell with that level would play just as the same cell with the first level does."""
    sides = ([cell for cell in cells if cell.levels[factor] == name] for name in (first, level))
    pairs = list(zip(*sides, strict=True))
    if any(_terms_of(game, one) != _terms_of(game, other) for one, other in pairs):
        return
    # Pairs that differ only in their prompts' orders or models would give the same simulations.
    distinct = {
        (
            one.settings,
            other.settings,
            *((player.kind, player.value, player.rules) for player in one.players),
        ): (one, other)
        for one, other in pairs
        if one.settings != other.settings
    }
    for one, other in distinct.values():
        if any(
            this != that for this, that in itertools.zip_longest(_course(game, one), _course(game, other))
        ):
            return
    has_rules = any(player.rules for player in pairs[0][0].players)
    raise Mistake(
        f"the level {level} changes neither the game nor anything that a seat is sent, compared with {first}. "
        + "A seat with `rules` of its own is not sent the game's rules text. " * has_rules
        + "If you want this level as a control, write the two levels identically"
    )


def _terms_of(game: type[Game[Any]], cell: PlannedCell) -> list[object]:
    """Returns what no simulation would show: the cell's players, but for their names, and the referee's limits."""
    limits = {*Settings.model_fields, *(kind.timeout for kind in game.kinds)} - {"goal"}
    players = [
        (player.standing_orders, player.model_id, player.rules)
        if kind_of(player) is PROMPT
        else replace(player, name="")
        for player in cell.players
    ]
    return [players, cell.settings.model_dump(include=limits)]


def _course(game_type: type[Game[Any]], cell: PlannedCell) -> Iterator[object]:
    """Plays the cell on several seeds, and yields all that its seats are sent and all that happens."""
    seeds = max(len(_BOUNDS), min(MOST_SEEDS, MOST_TURNS // game_type(0, cell.settings).turns))
    for seed, bound in zip(range(seeds), itertools.cycle(_BOUNDS), strict=False):
        game = game_type(seed, cell.settings)
        players = deal_to_slots(cell.players, game.role_names, game.roles)
        baselines = {
            slot: policy_of(game.name, player.value)
            for slot, player in enumerate(players)
            if player.kind == SCRIPTED.name
        }
        others = [slot for slot in game.slots if slot not in baselines]
        # Beside other players, a baseline counts by what it does. Among baselines, to ignore a factor is a true result.
        programs = [slot for slot in others or game.slots if kind_of(players[slot]) is not PROMPT]
        starts = [start_message(game, slot, player.rules) for slot, player in enumerate(players)]
        yield [starts[slot].rules for slot in others], [starts[slot] for slot in programs]
        for _, kind in itertools.product(range(game.turns), game.kinds):
            due = game.due(kind)
            yield [game.prompt_text(game.view(slot)) for slot in others if slot in due and kind.prompted]
            yield [game.view(slot) for slot in programs if slot in due]
            actions = {
                slot: action_of(game, baselines[slot], kind, slot)
                if slot in baselines
                else _probe(game, kind, slot, bound)
                for slot in due
            }
            yield game.step(kind, without_skipped(actions))
            yield game.scores()


def _probe(game: Game[Any], kind: AskKind, slot: int, bound: str) -> Action:
    """Returns the seat's fallback, with each number at that bound and with words in each text, where that is legal."""
    action = game.fallback(kind, slot, Cause.AWAY)
    for name, field in game.reply_fields(kind, slot).items() if bound and kind.prompted else ():
        schema = field.schema or {}
        if bound in schema or "maxLength" in schema:
            with contextlib.suppress(Illegal):
                action = game.accept(kind, slot, action | {name: schema.get(bound, "Words.")})
    return action
