"""The tables of results. Their rows are made a match at a time, so a large league needs no more memory."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from cogpit.reports.attempts import ATTEMPT_COLUMNS, USAGE_COLUMNS, AttemptFinder
from cogpit.reports.examples import examples_in, split_of
from cogpit.reports.runs import true_figures
from cogpit.reports.stored import Stored, StoredMatch
from cogpit_referee.formats import SeatResult
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game, game_names
from cogpit_referee.replays import Replay, read_replay
from cogpit_referee.steps import moves_in

Row = dict[str, Any]

_SEAT_COLUMNS = ("match", "seed_index", "slot", "player", "role", "partner", "rated")
_SCORE_COLUMNS = (
    "score",
    "alias",
    "seat_kind",
    "decisions",
    "fallbacks",
    "model",
    "requests",
    *USAGE_COLUMNS,
)
_DECISION_COLUMNS = ("turn", "kind", "action", "fallback", *ATTEMPT_COLUMNS)


class Rows(NamedTuple):
    """A table whose rows are made as they are read, once."""

    columns: list[str]
    # A row may lack a column, which is then empty.
    rows: Iterator[Row]


def scores(stored: Stored) -> Rows:
    """A row for each seat of each match. The matches are read twice, first for the game's own figures."""
    found = dict.fromkeys(column for row in _score_rows(stored) for column in row)
    own = [column for prefix in ("stat_", "summary_") for column in found if column.startswith(prefix)]
    leading = [*_SEAT_COLUMNS, *_SCORE_COLUMNS, *own]
    terms = [column for column in found if column not in leading]
    return Rows([*leading, *terms], _score_rows(stored))


def _score_rows(stored: Stored) -> Iterator[Row]:
    for match in stored.matches():
        if match.results is None:
            raise Mistake(f"{match.place} is cut off, so it has decisions but no scores")
        summary = _prefixed("summary", match.results["summary"])
        for who, seat in zip(match.seats, match.results["seats"], strict=False):
            yield who | _score_cells(seat) | summary | match.terms


def _score_cells(seat: SeatResult) -> Row:
    usage: Row = dict(seat["model"])
    return {
        "score": seat["score"],
        "alias": seat["alias"],
        "seat_kind": seat["kind"],
        "decisions": seat["decisions"],
        "fallbacks": sum(seat["fallbacks"].values()),
        "model": usage["id"],
        **{column: usage[column] for column in ("requests", *USAGE_COLUMNS)},
        **_prefixed("stat", seat["stats"]),
    }


def _prefixed(prefix: str, figures: Mapping[str, Any]) -> Row:
    return {f"{prefix}_{name}": value for name, value in figures.items()}


def decisions(stored: Stored) -> Rows:
    """A row for each decision of each seat. Each field of the game's actions also has a column of its own."""
    columns = [*_SEAT_COLUMNS, *_DECISION_COLUMNS, *_action_columns(stored), *_term_columns(stored)]
    return Rows(columns, (row | match.terms for match in stored.matches() for row in _decision_rows(match)))


def _term_columns(stored: Stored) -> list[str]:
    """An older match lacks the newer settings."""
    return list(dict.fromkeys(column for match in stored.matches() for column in match.terms))


def _action_columns(stored: Stored) -> list[str]:
    kinds = find_game(stored.game).kinds if stored.game in game_names() else ()
    fields = (
        field.name
        for kind in kinds
        for field in kind.action.DESCRIPTOR.fields
        if field.name not in kind.private
    )
    return [f"action_{name}" for name in dict.fromkeys(fields)]


def _replay_of(match: StoredMatch) -> Replay:
    """A match that has a result must have all its turns."""
    if match.results is None:
        return read_replay(match.place)
    try:
        replay = read_replay(match.place)
        if len(replay.turns) < match.results["turns"]:
            raise Mistake(replay.describe_cut())
    except Mistake as damage:
        raise Mistake(
            f"{damage}. Run its league or comparison again, which plays such a match again"
        ) from None
    return replay


def _decision_rows(match: StoredMatch) -> Iterator[Row]:
    replay = _replay_of(match)
    finder = AttemptFinder(replay)
    for turn in replay.turns:
        for move, cause in moves_in(turn):
            slot, kind, action = move["slot"], move["kind"], move["action"]
            if not 0 <= slot < len(match.seats):
                raise Mistake(
                    f"the replay {replay.path} is corrupt: turn {turn['turn']} names no seat of the match"
                )
            yield {
                **match.seats[slot],
                **_former_player(replay, turn["turn"], slot),
                "turn": turn["turn"],
                "kind": kind,
                "action": action,
                "fallback": cause,
                **finder.cells(turn["turn"], move, cause),
                **_prefixed("action", action or {}),
            }


def _former_player(replay: Replay, turn: int, slot: int) -> Row:
    """In a fork, the turns that were kept are those of whoever had the seat before."""
    origin = replay.header.get("forked_from")
    if origin and turn < origin["turn"] and slot < len(origin["seats"]):
        return {"player": origin["seats"][slot]["name"]}
    return {}


def turns(stored: Stored) -> Rows:
    """A row for each seat and turn, with the game's true figures beside what the seat did. They come by simulation."""
    first = itertools.islice(stored.matches(), 1)
    figures = dict.fromkeys(
        name for match in first for row in true_figures(_replay_of(match)).values() for name in row
    )
    own = [
        *_SEAT_COLUMNS,
        "turn",
        *figures,
        *_action_columns(stored),
        "fallback",
        "score",
        *_term_columns(stored),
    ]
    return Rows(list(dict.fromkeys(own)), (row for match in stored.matches() for row in _turn_rows(match)))


def _turn_rows(match: StoredMatch) -> Iterator[Row]:
    replay = _replay_of(match)
    figures = true_figures(replay)
    for number, turn in enumerate(replay.turns):
        done: list[Row] = [{"fallback": None} for _ in match.seats]
        for move, cause in moves_in(turn):
            cells = done[move["slot"]]
            cells |= _prefixed("action", move["action"] or {}) | {"fallback": cells["fallback"] or cause}
        for slot, who in enumerate(match.seats):
            when = {**_former_player(replay, number, slot), "turn": number, "score": turn["scores"][slot]}
            yield figures[number, slot] | who | when | done[slot] | match.terms


def examples(stored: Stored) -> Rows:
    """A row of chat messages for each decision that has a prompt. Fallbacks are left out."""
    rows = (row for match in stored.matches() for row in _example_rows(match))
    first = next(rows, None)
    if first is None:
        raise Mistake(
            f"these matches of {stored.game} have no examples: each decision fell back, or was one that has no prompt, "
            "such as a program's move. Export the matches of a prompt seat"
        )
    columns = [*_SEAT_COLUMNS, "turn", "split", "score", "messages", *_term_columns(stored)]
    return Rows(columns, itertools.chain([first], rows))


def _example_rows(match: StoredMatch) -> Iterator[Row]:
    replay = _replay_of(match)
    split = split_of(replay.header["seed"])
    for slot, turn, messages in examples_in(replay):
        own = {"turn": turn, "split": split, "score": replay.scores[slot], "messages": messages}
        yield match.seats[slot] | _former_player(replay, turn, slot) | own | match.terms


TABLES = {"scores": scores, "decisions": decisions, "turns": turns, "examples": examples}
