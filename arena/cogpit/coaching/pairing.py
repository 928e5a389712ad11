"""Two players in the same seat of the same game, decision by decision."""

from typing import Any

from cogpit.coaching.analyst import Analyst
from cogpit_referee.formats import Turn
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replays import Replay


def side_by_side(analyst: Analyst[Any], replays: tuple[Replay, Replay], slot: int) -> dict[str, Any]:
    """By turn, what each did, and the first turn in which they do different things. Talk does not count for that."""
    first, second = (replay.header for replay in replays)
    if (first["seed"], first["settings"]) != (second["seed"], second["settings"]):
        raise Mistake("those two matches were not played on the same seed")
    turns = list(zip(*(replay.turns for replay in replays), strict=False))
    deeds = [["; ".join(_deeds(analyst, turn, slot)) for turn in both] for both in turns]
    # A turn's last ask is the one that every kind of player answers.
    plays = ([_deeds(analyst, turn, slot)[-1:] for turn in both] for both in turns)
    parting = next((number for number, (one, other) in enumerate(plays) if one != other), None)
    return {"slot": slot, "deeds": deeds, "parting": parting, "byTeam": analyst.rank_by == "team"}


def _deeds(analyst: Analyst[Any], turn: Turn, slot: int) -> list[str]:
    return [
        analyst.deed(move["action"]) for move in turn["actions"] if move["slot"] == slot and move["action"]
    ]
