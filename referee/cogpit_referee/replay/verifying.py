"""Simulates a replay again, from its seed and its actions."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cogpit_referee.game import Action, AskKind, Game, Illegal
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.formats import Results
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.records import RESULTS
from cogpit_referee.replay.scorebook import Decision, Scorebook, state_hash
from cogpit_referee.replay.steps import Step, steps_in

Watcher = Callable[[Game[Any], Step], None]


class Differs(Exception):
    """The record is not what the rules make of it. The message says where it first departs."""


def new_game(replay: Replay, settings: Mapping[str, object]) -> Game[Any]:
    header = replay.header
    game = find_game(header["game"])
    if header["rules_version"] != game.rules_version:
        raise Mistake(
            f"{replay.path} was played under version {header['rules_version']} of the rules of {game.name}, "
            f"and this Cogpit has version {game.rules_version}; it can still be viewed"
        )
    return game(header["seed"], game.settings_type.parse(settings))


def verify_turns(replay: Replay, count: int, watchers: Sequence[Watcher] = ()) -> Scorebook:
    """Checks the header and the first turns, and gives the match as it stands after them.

    Each watcher is shown the game before each step, which saves it from simulating the match again.
    """
    header = replay.header
    game = new_game(replay, header["settings"])
    opening = {"settings": game.settings.model_dump(mode="json"), "planned_turns": game.turns}
    _compare(
        "the header",
        {**header, "settings": header["settings"] | game.settings.unrecorded(header["settings"])},
        opening | {"events": game.opening(), "scores": game.scores(), "hash": state_hash(game)},
    )
    seats = [[slot, game.aliases[slot], game.roles[slot]] for slot in game.slots]
    if [[card["slot"], card["alias"], card["role"]] for card in header["seats"]] != seats:
        raise Differs("the header differs: the seats' aliases or roles are not those of the seed")
    book = Scorebook(game)
    for turn in replay.turns[:count]:
        where = f"turn {turn['turn']}"
        if game.turn == game.turns:
            raise Differs(f"{where} comes after the end of the match")
        try:
            for step in steps_in([turn], game.kinds):
                decisions = _legal(game, step.kind, step.decisions)
                for watch in watchers:
                    watch(game, step)
                book.apply(step.kind, decisions)
        except Illegal as error:
            raise Differs(f"{where} differs: {error}") from None
        except (LookupError, TypeError, ValueError, AttributeError):
            if watchers:  # if the replay is sound, the error is a watcher's
                verify_turns(replay, count)
                raise
            raise Differs(f"{where} differs: an action or event is malformed") from None
        _compare(where, turn, book.close_turn())
    return book


def verify_replay(replay: Replay) -> None:
    book = verify_turns(replay, len(replay.turns))
    if replay.results:
        _verify_results(replay, replay.results, book)


def verify(replay: Replay) -> None:
    """The replay, and any results beside it."""
    verify_replay(replay)
    published = replay.path.with_name(RESULTS)
    if published.exists():
        if replay.results is None:
            raise Differs(f"{replay.describe_cut()}, so {RESULTS} cannot be checked")
        try:
            _compare(RESULTS, {**json.loads(published.read_bytes())}, replay.results)
        except (ValueError, TypeError, RecursionError):
            raise Mistake(f"{published} is corrupt: it is not a JSON object") from None


def _legal(game: Game[Any], kind: AskKind, decisions: list[Decision]) -> list[Decision]:
    if kind.advisory and not decisions:
        return decisions
    slots = [decision.slot for decision in decisions]
    if slots != ([slot for slot in game.slots if slot in slots] if kind.advisory else list(game.due(kind))):
        raise Illegal(f"the seats that decide a {kind.name} are not those that were due")
    for slot, action, cause in decisions:
        if action or not cause:
            require_accepted(game, kind, slot, action or {})
        elif not kind.advisory and action != game.fallback(kind, slot, cause):
            raise Illegal(f"the fallback of seat {slot} has no action")
    return decisions


def as_recorded(kind: AskKind, action: Action) -> Action:
    """As a replay gives it back: plain JSON, without its private fields."""
    return {key: value for key, value in json.loads(json.dumps(action)).items() if key not in kind.private}


def require_accepted(game: Game[Any], kind: AskKind, slot: int, action: Action) -> None:
    """A recorded action is what the validator returned, so the validator must leave it as it is."""

    def accepted(fields: Action) -> Action:
        return as_recorded(kind, game.accept(kind, slot, fields))

    if (not kind.private and game.accept(kind, slot, action) == action) or (
        again := accepted(action)
    ) == action:
        return
    # Speech is trimmed and then cut, so it ends in a space if the cut came just after one.
    uncut = {
        key: f"{text}."
        for key, text in action.items()
        if isinstance(text, str) and text[-1:].isspace() and again.get(key) != text
    }
    if (again := accepted(action | uncut)) != action:
        key = next(
            key
            for key in again | action
            if key not in again or key not in action or again[key] != action[key]
        )
        raise Illegal(f'the "{key}" of seat {slot} is not what the rules would have recorded')


def _verify_results(replay: Replay, results: Results, book: Scorebook) -> None:
    game = book.game
    facts = {key: value for key, value in replay.header.items() if key in results and key != "seats"}
    _compare(
        "the result", results, facts | {"reason": book.reason, "turns": game.turn, "summary": game.summary()}
    )
    if len(results["seats"]) != len(game.slots):
        raise Differs("the result differs: it has the wrong number of seats")
    for slot, (seat, score) in enumerate(zip(results["seats"], game.scores(), strict=True)):
        drawn = {"slot": slot, "alias": game.aliases[slot], "role": game.roles[slot], "score": score}
        _compare(f"the result of seat {slot}", seat, drawn | book.tally(slot)._asdict())


def _compare(where: str, recorded: Mapping[str, object], simulated: Mapping[str, object]) -> None:
    for key, value in simulated.items():
        # JSON turns a tuple into a list, and a key into a string. That is slow, and most values do not need it.
        if recorded.get(key) != value and recorded.get(key) != json.loads(json.dumps(value)):
            raise Differs(f"{where} differs in its {key}")
