"""Reads a class's rounds from its folder, finishes its matches' files, and writes `debrief.csv`.

A team whose replay is damaged is left out, and no other team is affected.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from cogpit.classroom.outcome import StoredRound, StoredTeam
from cogpit.classroom.record import ClassRecord, Place, numbered_team, record_path, round_folder, team_folder
from cogpit.limits import MAX_CLASS_ROUNDS
from cogpit.listener import Listener
from cogpit.players.journal import attempts
from cogpit.reports.export import write_csv
from cogpit.reports.lessons import lesson_of, played, seats_in_order
from cogpit.web.pages import ReplayFile
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.formats import MatchFacts, ModelUsage, no_usage
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.records import REPLAY, write_replay, write_results
from cogpit_referee.replay.steps import steps_in
from cogpit_referee.replies import cut
from cogpit_referee.seats.seat import NAME_CAP

DEBRIEF_TABLE = "debrief.csv"
_PLAYED_BY = {"human": "student", "scripted": "baseline", "prompt": "prompt"}


def teams_in(folder: Path, round_index: int) -> list[int]:
    """Returns the indexes of the teams that have a replay in that round of the class's folder."""
    replays = round_folder(folder, round_index).glob(f"team-*/{REPLAY}")
    numbers = (path.parent.name.removeprefix("team-") for path in replays)
    return sorted(int(number) - 1 for number in numbers if number.isdecimal())


def rounds_to_view(folder: Path, listener: Listener) -> list[StoredRound]:
    """Reads all the rounds in a class's folder.

    If the class's record is missing or may not be read, as in a copy without `private/`, the teams get their
    default names.
    """
    with contextlib.suppress(PermissionError):
        if record_path(folder).exists():
            return stored_rounds(folder, ClassRecord.read(folder), listener)
    names = (
        {team: numbered_team(team) for team in teams_in(folder, index)} for index in range(MAX_CLASS_ROUNDS)
    )
    return [_read_round(folder, index, teams, listener) for index, teams in enumerate(names)]


def stored_rounds(folder: Path, record: ClassRecord, listener: Listener) -> list[StoredRound]:
    rounds = []
    for index, round_record in enumerate(record.rounds):
        names = {
            team: record.name_of(team) for team in teams_in(folder, index) if team in round_record.started
        }
        rounds.append(_read_round(folder, index, names, listener)._replace(record=round_record))
    return rounds


def _read_round(folder: Path, index: int, names: Mapping[int, str], listener: Listener) -> StoredRound:
    teams, damaged = [], []
    for number, name in names.items():
        match = team_folder(folder, index, number)
        try:
            replay = read_replay(match)
            teams.append(
                StoredTeam(number, name, replay, played(replay), match.relative_to(folder).as_posix())
            )
        except Mistake as mistake:
            listener.warn(f"{name} is left out of round {index + 1}: {mistake}")
            damaged.append(name)
    return StoredRound(index + 1, teams, damaged)


def close_matches(folder: Path, record: ClassRecord) -> None:
    """Writes the results and replay page of each readable match in the latest round, even one that was cut short."""
    for team in record.round.started:
        # A match that never began has nothing to close, and the debrief reports a damaged one.
        with contextlib.suppress(Mistake, verifying.Differs):
            _close_match(
                read_replay(team_folder(folder, len(record.rounds) - 1, team)), record.round.teams[team]
            )


def _close_match(replay: Replay, places: Sequence[Place]) -> None:
    """Adds results to a match's replay file, and writes its results file and page, naming all who held each seat."""
    folder, header = replay.path.parent, replay.header
    book = verifying.verify_turns(replay, len(replay.turns))
    game, seats = book.game, []
    for card, place in zip(header["seats"], places, strict=True):
        slot = card["slot"]
        holders = dict.fromkeys(
            name for turn, name in sorted(place.holders.items()) if turn < max(1, game.turn)
        )
        card["name"] = cut(" then ".join(holders), NAME_CAP) or card["name"]
        earlier = replay.results["seats"][slot] if replay.results else None
        usages = [earlier["model"] if earlier else no_usage(), _journalled_usage(folder, slot)]
        seats.append(book.result_of(card, max(usages, key=lambda usage: usage["requests"]), {}))
    facts = cast(
        "MatchFacts", {key: value for key, value in header.items() if key in MatchFacts.__annotations__}
    )
    results = book.results(facts, seats)
    write_replay(folder, [header, *replay.turns, {"results": results}])
    ReplayFile(folder).end(results)
    write_results(folder, results)


def _journalled_usage(folder: Path, slot: int) -> ModelUsage:
    """Returns a seat's total use of models, including calls from before a restart, added up from its journal file."""
    usages = [
        cast("dict[str, Any]", attempt["usage"]) for attempt in attempts(folder, slot) if "usage" in attempt
    ]
    if not usages:
        return no_usage()
    counts = {key: sum(usage[key] for usage in usages) for key in no_usage() if key not in ("id", "cost_usd")}
    costs = [usage["cost_usd"] for usage in usages]
    cost = None if None in costs else round(math.fsum(costs), 10)
    return cast("ModelUsage", {"id": usages[-1]["id"], **counts, "cost_usd": cost})


def save_table(folder: Path, record: ClassRecord, rounds: Sequence[StoredRound]) -> None:
    rows = [
        {"team": team.number + 1, **row, "round": stored.number, "team_name": team.name}
        for stored, round_record in zip(rounds, record.rounds, strict=True)
        for team in stored.teams
        for row in _rows_of(team, round_record.teams[team.number])
    ]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    write_csv(folder / DEBRIEF_TABLE, rows, columns=columns, bom=True)


def _rows_of(team: StoredTeam, places: Sequence[Place]) -> Iterator[dict[str, Any]]:
    """Yields a team's rows of `debrief.csv`: one for each decision, then any final figures of each seat."""
    replay, game = team.replay, team.run.game
    lesson, order, cards = lesson_of(game.name), seats_in_order(game), replay.header["seats"]

    turn_column = "turn" if game.turn_name == "round" else game.turn_name  # a class has rounds of its own

    def seat(slot: int, turn: int) -> dict[str, object]:
        holders = [name for since, name in sorted(places[slot].holders.items()) if since <= turn]
        player = cards[slot]["name"] if places[slot].has_program else "".join(holders[-1:])
        return {turn_column: turn + game.first_turn, "role": cards[slot]["role"], "player": player}

    for turn, _, decisions in steps_in(replay.turns, game.kinds):
        for slot, action, cause in sorted(decisions, key=lambda decision: order.index(decision.slot)):
            yield {
                **seat(slot, turn),
                "played_by": "stand-in" if cause else _PLAYED_BY[cards[slot]["kind"]],
                **lesson.columns(game, slot, turn),
                **{key: value for key, value in (action or {}).items() if key not in lesson.unlisted},
                "score": replay.turns[turn]["scores"][slot],
            }
    for slot in order:
        if closing := lesson.closing_columns(game, slot):
            yield {**seat(slot, game.turn), "played_by": "", **closing, "score": replay.scores[slot]}
