"""Reads the seats' journals and players from a match's `private/` folder, which may be missing, cut off or hostile."""

import contextlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NotRequired

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from cogpit_referee.game import AskKind, Game
from cogpit_referee.gateway.gateway import JOURNAL_BODY_BYTES
from cogpit_referee.models import CallKeys, Delivery, Outcome, tokens_in
from cogpit_referee.replay.formats import ModelUsage
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.records import journal_path, occupants_path
from cogpit_referee.replay.scorebook import Decision
from cogpit_referee.replay.steps import Step, steps_in, walk
from cogpit_referee.seats.seat import Occupant


class Attempt(TypedDict):
    """One try of one seat at one decision."""

    # The turn in which the seat was asked.
    turn: int
    kind: str
    seconds: float
    # Only a retry has one.
    hint: NotRequired[str]
    prompt: NotRequired[str]
    calls: NotRequired[list[dict[str, Any]]]
    usage: NotRequired[ModelUsage]
    reply: NotRequired[str]
    thought: NotRequired[str]
    cause: NotRequired[str]
    detail: NotRequired[str]


def journal_entries(folder: Path, slot: int) -> Iterator[dict[str, Any]]:
    """Yields the entries of a seat's private log of attempts, in order. Bad lines and a missing file are ignored."""
    with contextlib.suppress(OSError), journal_path(folder, slot).open("rb") as lines:
        for line in lines:
            try:
                entry = json.loads(line)
            except (ValueError, RecursionError):
                continue
            match entry:
                case {"turn": int(), "kind": str()}:
                    yield entry


def attempts(folder: Path, slot: int) -> Iterator[Attempt]:
    for entry in journal_entries(folder, slot):
        with contextlib.suppress(ValueError):
            yield _attempt_type().validate_python(entry)


@cache
def _attempt_type() -> TypeAdapter[Attempt]:
    return TypeAdapter(Attempt)


@cache
def _occupants_type() -> TypeAdapter[list[Occupant]]:
    return TypeAdapter(list[Occupant])


def stored_occupants(folder: Path) -> dict[int, Occupant]:
    """Returns the players of the match in that folder, by slot, or {} if their file is missing or damaged."""
    try:
        return dict(enumerate(_occupants_type().validate_json(occupants_path(folder).read_bytes())))
    except (OSError, ValueError):
        return {}


def stored_answers(folder: Path, slot: int) -> Iterator[tuple[str, Delivery | None]]:
    """Yields the cache key and answer of each model call in a seat's journal. A failed or cut answer is None."""
    keys = CallKeys()
    for attempt in attempts(folder, slot):
        if "usage" in attempt and "calls" not in attempt:  # the journal was full
            yield "", None
        for call in attempt.get("calls", ()):
            if isinstance(request := call.get("request"), dict):
                yield keys.next_for(slot, request), _delivery_of(call)


def _delivery_of(call: dict[str, Any]) -> Delivery | None:
    body = str(call.get("response")).encode(errors="replace")
    tokens = tokens_in(body, stream=bool(call["request"].get("stream")))
    if call.get("status") != 200 or tokens is None or len(body) >= JOURNAL_BODY_BYTES:
        return None
    outcome = Outcome(200, body, tokens, served=str(call.get("served", "")))
    return Delivery(outcome, call.get("seconds", 0), from_cache=True)


def steps_made(replay: Replay, game: Game[Any], at: int) -> list[Step]:
    """Returns the steps of the replay's first `at` turns, with actions' private fields restored from the journals."""
    private = {
        (entry["turn"], entry["kind"], slot): entry["private"]
        for slot in game.slots
        for entry in journal_entries(replay.path.parent, slot)
        if isinstance(entry.get("private"), dict)
    }

    def made_whole(turn: int, kind: AskKind, decision: Decision) -> Decision:
        slot, action, cause = decision
        if cause or not action or not kind.private:
            return decision
        accepted = game.accept(kind, slot, {**private.get((turn, kind.name, slot), {}), **action})
        return Decision(slot, action | {key: accepted[key] for key in kind.private})

    return [
        step._replace(decisions=[made_whole(step.turn, step.kind, made) for made in step.decisions])
        for step in steps_in(replay.turns[:at], game.kinds)
    ]


def decisions_of(replay: Replay, game: Game[Any], slot: int) -> Iterator[tuple[AskKind, Decision]]:
    """Steps a new game through the replay, and yields each recorded decision of that seat before playing it."""
    for step in walk(game, steps_made(replay, game, len(replay.turns))):
        if decision := step.decision_of(slot):
            yield step.kind, decision
