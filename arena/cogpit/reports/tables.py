"""Builds the tables that can be exported from stored matches: scores, decisions, turns and training examples."""

import itertools
import json
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from cogpit.listener import Listener
from cogpit.match.catalogue import chat_of
from cogpit.match.simulate import play_fallbacks
from cogpit.players.journal import Attempt, stored_occupants
from cogpit.reports.lessons import lesson_columns, lesson_of, played
from cogpit.reports.stored import Stored, StoredMatch, for_each_match
from cogpit.reports.talk import Remarks, talk_columns
from cogpit.store import attempts_in, read_stored_replay
from cogpit_referee import draws
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal
from cogpit_referee.match.loop import start_message
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game, game_names
from cogpit_referee.replay import verifying
from cogpit_referee.replay.formats import ModelUsage, Move, SeatResult, no_usage
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.steps import Step, moves_in

USAGE_COLUMNS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd")
ATTEMPT_COLUMNS = ("attempts", "seconds", *USAGE_COLUMNS, "prompt", "reply")

Row = dict[str, Any]
T = TypeVar("T")

# Every table begins with these columns, which say whose row it is.
SEAT_KEY = ("match", "seed_index", "slot")
_SEAT_COLUMNS = (*SEAT_KEY, "player", "role", "partner", "rated")
_SCORE_COLUMNS = ("score", "alias", "seat_kind", "decisions", "fallbacks", "model", "requests")
_DECISION_COLUMNS = ("turn", "kind", "action", "fallback", *ATTEMPT_COLUMNS)

# One match in this many is kept for the test split of the examples.
TEST_EVERY = 5

readable_json = json.JSONEncoder(ensure_ascii=False).encode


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


class Columns(NamedTuple):
    """The names of a table's columns. A row may lack a column, which is then empty."""

    own: list[str]
    # The last columns, which are the same in all the rows of one match: its settings, and a study's levels.
    terms: list[str]

    @property
    def names(self) -> list[str]:
        return self.own + self.terms


class Table(NamedTuple):
    """A table of stored matches. Its rows are made match by match as it is read, so its size is not limited."""

    stored: Stored
    matches: int
    columns: Columns
    # Yields one match's rows, without its terms.
    rows_of: Callable[[StoredMatch], Iterator[Row]]

    async def read(
        self,
        convert: Callable[[Columns, Iterable[Row], Row], T],
        take: Callable[[T], object],
        listener: Listener,
    ) -> None:
        """Calls `take(convert(columns, rows, terms))` for each match in order. `convert` may run on a worker."""
        function = partial(_converted, convert, self.columns, self.rows_of)
        await for_each_match(self.stored, self.matches, function, take, listener)


def _converted(
    convert: Callable[[Columns, Iterable[Row], Row], T],
    columns: Columns,
    rows_of: Callable[[StoredMatch], Iterator[Row]],
    match: StoredMatch,
) -> T:
    return convert(columns, rows_of(match), match.terms)


def _table(stored: Stored, own: Iterable[str], rows_of: Callable[[StoredMatch], Iterator[Row]]) -> Table:
    """Returns the table with those columns, followed by one for each term that any of the matches has."""
    terms: dict[str, Any] = {}
    count = 0
    for match in stored.matches():
        terms |= match.terms
        count += 1
    return Table(
        stored, count, Columns([name for name in dict.fromkeys(own) if name not in terms], [*terms]), rows_of
    )


def scores(stored: Stored) -> Table:
    """Returns a table with a row for each seat of each match."""
    found = dict.fromkeys(
        column for match in stored.matches() for row in _score_rows(match) for column in row
    )
    figures = [column for prefix in ("stat_", "summary_") for column in found if column.startswith(prefix)]
    return _table(stored, [*_SEAT_COLUMNS, *_SCORE_COLUMNS, *USAGE_COLUMNS, *figures], _score_rows)


def _score_rows(match: StoredMatch) -> Iterator[Row]:
    if match.results is None:
        raise Mistake(f"{match.place} is cut off, so it has decisions but no scores")
    summary = _prefixed("summary", match.results["summary"])
    for who, seat in zip(match.seats, match.results["seats"], strict=False):
        yield who | _score_cells(seat) | summary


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


def decisions(stored: Stored) -> Table:
    """Returns a table with a row for each decision of each seat. Each field of an action also has its own column."""
    return _table(stored, [*_SEAT_COLUMNS, *_DECISION_COLUMNS, *_action_columns(stored)], _decision_rows)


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
                    f"the replay {replay.path} is corrupt: turn {turn['turn']} names a seat that is not in the match"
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


def turns(stored: Stored) -> Table:
    """Returns a table with a row for each seat and turn: its action, and the game's true state, found by simulation."""
    first = itertools.islice(stored.matches(), 1)
    figures = dict.fromkeys(
        name for match in first for row in lesson_columns(replay_of(match)).values() for name in row
    )
    talk = talk_columns(None, has_requests=_has_plans(stored.game))
    own = [*_SEAT_COLUMNS, "turn", *figures, *_action_columns(stored), "fallback", "score", *talk]
    return _table(stored, own, _turn_rows)


def _has_plans(game: str) -> bool:
    return any(kind.advisory for kind in find_game(game).kinds)


def _turn_rows(match: StoredMatch) -> Iterator[Row]:
    replay = replay_of(match)
    is_a_fork = "forked_from" in replay.header
    for row in turn_rows(replay):
        row |= match.seats[row["slot"]]
        if is_a_fork:
            row |= _former_player(replay, row["turn"], row["slot"])
        yield row


def turn_rows(replay: Replay) -> Iterator[Row]:
    """Yields a match's rows of the table `turns`, without the columns that say which match and which player it is."""
    talk, has_plans = Remarks(replay.header["game"]), _has_plans(replay.header["game"])
    figures = lesson_columns(replay, talk.watch)
    remarks = {(remark.turn, remark.slot): remark for remark in talk.made}
    seats = [{"slot": card["slot"], "role": card["role"]} for card in replay.header["seats"]]
    silence = talk_columns(None, has_requests=has_plans)
    for number, turn in enumerate(replay.turns):
        rows = [
            {**figures[number, slot], **who, "turn": number, "score": score, "fallback": None, **silence}
            for slot, (who, score) in enumerate(zip(seats, turn["scores"], strict=True))
        ]
        for move, cause in moves_in(turn):
            row = rows[move["slot"]]
            for name, value in (move["action"] or {}).items():
                row[f"action_{name}"] = value
            row["fallback"] = row["fallback"] or cause
            if remark := remarks.get((number, move["slot"])):
                row |= talk_columns(remark, has_requests=has_plans)
        yield from rows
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


def examples(stored: Stored) -> Table:
    """Returns a table of training chats, one per prompted decision that did not fall back. Raises Mistake if none."""
    if not any(_has_examples(replay_of(match)) for match in stored.matches()):
        raise Mistake(
            f"these matches of {stored.game} have no examples, because each decision was a fallback or had no "
            "turn text. A move on a fast clock has none, for example. Export matches that a prompt played"
        )
    return _table(stored, [*_SEAT_COLUMNS, "turn", "split", "score", "messages"], _example_rows)


def _has_examples(replay: Replay) -> bool:
    prompted = {kind.name for kind in find_game(replay.header["game"]).kinds if kind.prompted}
    moves = (move_and_cause for turn in replay.turns for move_and_cause in moves_in(turn))
    return any(move["kind"] in prompted and move["action"] and not cause for move, cause in moves)


def _example_rows(match: StoredMatch) -> Iterator[Row]:
    replay = replay_of(match)
    chats = _Chats(replay)
    game = played(replay, watchers=[chats.watch]).game
    split = split_of(lesson_of(game.name).luck_of(game))
    for slot, turn, messages in chats.examples:
        own = {"turn": turn, "split": split, "score": replay.scores[slot], "messages": messages}
        yield match.seats[slot] | _former_player(replay, turn, slot) | own


TABLES = {"scores": scores, "decisions": decisions, "turns": turns, "examples": examples}


class Example(NamedTuple):
    slot: int
    turn: int
    messages: list[dict[str, str]]


def split_of(luck: object) -> str:
    """Returns "test" for about one in five of a game's paths of demand or other luck, and "train" for the rest."""
    seed = luck if isinstance(luck, int) else zlib.crc32(json.dumps(luck).encode())
    return "train" if draws.integer(seed, "split", 1, TEST_EVERY) > 1 else "test"


class _Chats:
    """Gathers the chat of each decision that has a prompt and did not fall back, as it watches a simulation."""

    def __init__(self, replay: Replay) -> None:
        self.examples: list[Example] = []
        game = verifying.new_game(replay, replay.header["settings"])
        own_rules = {slot: player.rules for slot, player in stored_occupants(replay.path.parent).items()}
        self._starts = [start_message(game, slot, own_rules.get(slot, "")) for slot in game.slots]
        # By kind and slot, the prompt that is yet to be answered. On a live clock, the answer comes some turns later.
        self._open_prompts: dict[tuple[str, int], str] = {}

    def watch(self, game: Game[Any], step: Step) -> None:
        if not step.kind.prompted:
            return
        asked = {slot: game.prompt_text(game.view(slot)) for slot in game.due(step.kind)}
        for slot, action, cause in step.decisions:
            # Such a seat was not asked, since its last ask is still open.
            if action is None and cause is Cause.TIMEOUT:
                continue
            prompt = self._open_prompts.pop((step.kind.name, slot), "") or asked.pop(slot, "")
            if action and not cause:
                system, user = chat_of(self._starts[slot], prompt)
                texts = {
                    "system": system,
                    "user": user,
                    "assistant": _reply_for(game, step.kind, slot, action),
                }
                messages = [{"role": role, "content": text} for role, text in texts.items()]
                self.examples.append(Example(slot, step.turn, messages))
        for slot, prompt in asked.items():
            self._open_prompts.setdefault((step.kind.name, slot), prompt)


def _reply_for(game: Game[Any], kind: AskKind, slot: int, action: Action) -> str:
    """Returns the action as a reply in JSON. Empty fields are left out if the game reads it the same without them."""
    short = {key: value for key, value in action.items() if value not in ("", None)}
    try:
        accepted = game.accept(kind, slot, short)
        is_the_same = accepted == action or accepted == game.accept(kind, slot, action)
    except Illegal:
        is_the_same = False
    return readable_json(short if is_the_same else action)
