"""Builds the tables that can be exported from stored matches: scores, decisions, turns and training examples."""

import itertools
import json
import zlib
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cogpit.match.catalogue import chat_of
from cogpit.match.simulate import play_fallbacks
from cogpit.players.journal import Attempt, stored_occupants
from cogpit.reports.lessons import lesson_columns, lesson_of, played
from cogpit.reports.stored import Stored, StoredMatch
from cogpit.reports.talk import remarks_in, talk_columns
from cogpit.store import attempts_in, read_stored_replay
from cogpit_referee import draws
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game, game_names
from cogpit_referee.replay import verifying
from cogpit_referee.replay.formats import ModelUsage, Move, SeatResult, no_usage
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.steps import moves_in, steps_in, walk

USAGE_COLUMNS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd")
ATTEMPT_COLUMNS = ("attempts", "seconds", *USAGE_COLUMNS, "prompt", "reply")

Row = dict[str, Any]

_SEAT_COLUMNS = ("match", "seed_index", "slot", "player", "role", "partner", "rated")
_SCORE_COLUMNS = ("score", "alias", "seat_kind", "decisions", "fallbacks", "model", "requests")
_DECISION_COLUMNS = ("turn", "kind", "action", "fallback", *ATTEMPT_COLUMNS)

# One match in this many is kept for the test split of the examples.
TEST_EVERY = 5


class AttemptFinder:
    """Finds the attempts that a seat made at each decision of a replay. Ask about each decision once, in order."""

    def __init__(self, replay: Replay) -> None:
        self._seats = replay.results["seats"] if replay.results else []
        # By slot and kind, the attempts at each decision.
        self._waiting: dict[tuple[int, str], deque[list[Attempt]]] = defaultdict(deque)
        for slot in range(len(replay.header["seats"])):
            for attempt in attempts_in(replay, slot):
                waiting = self._waiting[slot, attempt["kind"]]
                if waiting and "hint" in attempt:
                    waiting[-1].append(attempt)
                else:
                    waiting.append([attempt])

    def attempts(self, turn: int, move: Move, cause: str | None) -> list[tuple[Attempt, Any]]:
        """Removes and returns the attempts at this decision, each with its model usage, or None if that is unknown."""
        waiting = self._waiting[move["slot"], move["kind"]]
        # On a live clock, advice arrives some turns after it was asked for, and the seat is not asked meanwhile.
        sat_out = move["action"] is None and cause == Cause.TIMEOUT
        if sat_out or not waiting or waiting[0][0]["turn"] > turn:
            return []
        return [(attempt, self._usage(move["slot"], attempt)) for attempt in waiting.popleft()]

    def cells(self, turn: int, move: Move, cause: str | None) -> dict[str, Any]:
        """Returns the decision's columns on attempts, time, usage, prompt and reply, or {} if none was recorded."""
        if not (found := self.attempts(turn, move, cause)):
            return {}
        attempts, usages = zip(*found, strict=True)
        return {
            "attempts": len(attempts),
            "seconds": round(sum(attempt["seconds"] for attempt in attempts), 4),
            **{column: _total([usage and usage[column] for usage in usages]) for column in USAGE_COLUMNS},
            "prompt": attempts[0].get("prompt"),
            "reply": attempts[-1].get("reply"),
        }

    def _usage(self, slot: int, attempt: Attempt) -> ModelUsage | None:
        """Returns the attempt's model usage, or None if it was not recorded and the seat may have called a model."""
        if "usage" in attempt:
            return attempt["usage"]
        made_calls = slot < len(self._seats) and self._seats[slot]["model"]["requests"]
        return None if made_calls or "calls" in attempt else no_usage()


def _total(values: Sequence[Any]) -> Any:
    return None if None in values else round(sum(values), 10)


class Rows(NamedTuple):
    """A table to export. Its rows are made as they are read, so they can be read only once."""

    columns: list[str]
    # A row may lack a column, which is then empty.
    rows: Iterator[Row]


def scores(stored: Stored) -> Rows:
    """Returns a table with a row for each seat of each match. It reads the matches twice, first to find the columns."""
    found = dict.fromkeys(column for row in _score_rows(stored) for column in row)
    own = [column for prefix in ("stat_", "summary_") for column in found if column.startswith(prefix)]
    leading = [*_SEAT_COLUMNS, *_SCORE_COLUMNS, *USAGE_COLUMNS, *own]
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
    """Returns a table with a row for each decision of each seat. Each field of an action also has its own column."""
    columns = [*_SEAT_COLUMNS, *_DECISION_COLUMNS, *_action_columns(stored), *_term_columns(stored)]
    return Rows(columns, (row | match.terms for match in stored.matches() for row in _decision_rows(match)))


def _term_columns(stored: Stored) -> list[str]:
    """Returns the names of the columns for game settings and a study's factors, gathered from all the matches."""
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


def replay_of(match: StoredMatch) -> Replay:
    """Returns the match's replay. Raises a Mistake if it is damaged."""
    return read_stored_replay(match.place) if match.is_of_a_run else read_replay(match.place)


def _decision_rows(match: StoredMatch) -> Iterator[Row]:
    replay = replay_of(match)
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
    """Returns {"player": NAME} with the seat's original player if a fork copied this turn from its parent, or {}."""
    origin = replay.header.get("forked_from")
    if origin and turn < origin["turn"] and slot < len(origin["seats"]):
        return {"player": origin["seats"][slot]["name"]}
    return {}


def turns(stored: Stored) -> Rows:
    """Returns a table with a row for each seat and turn: its action, and the game's true state, found by simulation."""
    first = itertools.islice(stored.matches(), 1)
    figures = dict.fromkeys(
        name for match in first for row in lesson_columns(replay_of(match)).values() for name in row
    )
    talk = talk_columns(None, has_requests=_has_plans(stored.game))
    actions, terms = _action_columns(stored), _term_columns(stored)
    own = [*_SEAT_COLUMNS, "turn", *figures, *actions, "fallback", "score", *talk, *terms]
    return Rows(list(dict.fromkeys(own)), (row for match in stored.matches() for row in _turn_rows(match)))


def _has_plans(game: str) -> bool:
    return any(kind.advisory for kind in find_game(game).kinds)


def _turn_rows(match: StoredMatch) -> Iterator[Row]:
    replay = replay_of(match)
    for row in turn_rows(replay):
        yield row | match.seats[row["slot"]] | _former_player(replay, row["turn"], row["slot"]) | match.terms


def turn_rows(replay: Replay) -> Iterator[Row]:
    """Yields a match's rows of the table `turns`, without the columns that say which match and which player it is."""
    figures, has_plans = lesson_columns(replay), _has_plans(replay.header["game"])
    remarks = {(remark.turn, remark.slot): remark for remark in remarks_in(replay)}
    seats = [{"slot": card["slot"], "role": card["role"]} for card in replay.header["seats"]]
    for number, turn in enumerate(replay.turns):
        done: list[Row] = [{"fallback": None} for _ in seats]
        for move, cause in moves_in(turn):
            cells = done[move["slot"]]
            cells |= _prefixed("action", move["action"] or {}) | {"fallback": cells["fallback"] or cause}
        for slot, who in enumerate(seats):
            talk = talk_columns(remarks.get((number, slot)), has_requests=has_plans)
            yield (
                figures[number, slot]
                | who
                | {"turn": number, "score": turn["scores"][slot]}
                | done[slot]
                | talk
            )
    for slot, who in enumerate(seats):
        if closing := figures.get((len(replay.turns), slot)):
            yield closing | who | {"turn": len(replay.turns), "score": replay.scores[slot]}


def sample_turn_rows(game_type: type[Game[Any]]) -> list[Row]:
    """Returns a row for each seat of a short match, with an example of each figure that the table `turns` can have."""
    game, lesson = (
        game_type(0, game_type.settings_type.parse(game_type.trial_settings)),
        lesson_of(game_type.name),
    )
    rows = [lesson.columns_before(game, slot) for slot in game.slots]
    for kind in play_fallbacks(game):
        for slot in game.due(kind):
            rows[slot] |= _prefixed("action", game.fallback(kind, slot, Cause.AWAY) or {})
    talk = {"spoke": False, "false_claim": False} | dict.fromkeys(
        ["requests", "requests_heeded"] * _has_plans(game.name), 0
    )
    return [
        lesson.columns(game, slot, 0) | rows[slot] | talk | {"role": game.roles[slot]} for slot in game.slots
    ]


def examples(stored: Stored) -> Rows:
    """Returns a table of training chats, one per prompted decision that did not fall back. Raises Mistake if none."""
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
    replay = replay_of(match)
    split = split_of(
        lesson_of(replay.header["game"]).luck_of(played(replay).game)
    )  # which verifies the replay
    for slot, turn, messages in examples_in(replay):
        own = {"turn": turn, "split": split, "score": replay.scores[slot], "messages": messages}
        yield match.seats[slot] | _former_player(replay, turn, slot) | own | match.terms


TABLES = {"scores": scores, "decisions": decisions, "turns": turns, "examples": examples}


class Example(NamedTuple):
    slot: int
    turn: int
    messages: list[dict[str, str]]


def split_of(luck: object) -> str:
    """Returns "test" for about one in five of a game's paths of demand or other luck, and "train" for the rest."""
    seed = luck if isinstance(luck, int) else zlib.crc32(json.dumps(luck).encode())
    return "train" if draws.integer(seed, "split", 1, TEST_EVERY) > 1 else "test"


def examples_in(replay: Replay) -> Iterator[Example]:
    """Yields the chat messages of each decision that has a prompt and did not fall back, in a replay that verifies."""
    own_rules = {slot: player.rules for slot, player in stored_occupants(replay.path.parent).items()}
    game = verifying.new_game(replay, replay.header["settings"])
    # By kind and slot, the prompt that is yet to be answered. On a live clock, the answer comes some turns later.
    open_prompts: dict[tuple[str, int], str] = {}
    for step in walk(game, steps_in(replay.turns, game.kinds)):
        if not step.kind.prompted:
            continue
        asked = {slot: game.prompt_text(game.view(slot)) for slot in game.due(step.kind)}
        for slot, action, cause in step.decisions:
            if (
                action is None and cause is Cause.TIMEOUT
            ):  # it was not asked, since its last ask is still open
                continue
            prompt = open_prompts.pop((step.kind.name, slot), "") or asked.pop(slot, "")
            if action and not cause:
                texts = (
                    *chat_of(game, slot, prompt, own_rules=own_rules.get(slot, "")),
                    _reply_for(game, step.kind, slot, action),
                )
                roles = ("system", "user", "assistant")
                messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
                yield Example(slot, step.turn, messages)
        for slot, prompt in asked.items():
            open_prompts.setdefault((step.kind.name, slot), prompt)


def _reply_for(game: Game[Any], kind: AskKind, slot: int, action: Action) -> str:
    """Returns the action as a reply in JSON. Empty fields are left out if the game reads it the same without them."""
    short = {key: value for key, value in action.items() if value not in ("", None)}
    try:
        is_the_same = game.accept(kind, slot, short) == game.accept(kind, slot, action)
    except Illegal:
        is_the_same = False
    return json.dumps(short if is_the_same else action, ensure_ascii=False)
