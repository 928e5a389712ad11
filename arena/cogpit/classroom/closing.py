"""What a class leaves when it ends: each team's match in full, the debrief's page, and a CSV."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from cogpit.classroom.debrief import DEBRIEF_PAGE, Debrief
from cogpit.classroom.record import ClassRecord, Place, team_folder, team_name, teams_in
from cogpit.classroom.replayed import seats_in_order
from cogpit.matches.journal import attempts
from cogpit.reports.export import csv_lines
from cogpit.reports.lessons import lesson_of
from cogpit.reports.runs import played
from cogpit.reports.tables import Rows
from cogpit.viewer.pages import ReplayFile
from cogpit_referee import verifying
from cogpit_referee.formats import MatchFacts, ModelUsage, no_usage
from cogpit_referee.records import write_replay, write_results, write_whole
from cogpit_referee.replays import Replay, read_replay
from cogpit_referee.replies import cut
from cogpit_referee.seats.seat import NAME_CAP
from cogpit_referee.steps import steps_in

DEBRIEF_TABLE = "debrief.csv"


def replays_in(folder: Path) -> dict[str, Replay]:
    """By the team's name."""
    return {team_name(team): read_replay(team_folder(folder, team)) for team in teams_in(folder)}


def replay_pages(folder: Path) -> dict[str, str]:
    """By the team's name, the address of its replay's page, from the debrief's."""
    return {team_name(team): f"{team_folder(folder, team).name}/replay.html" for team in teams_in(folder)}


def close_matches(folder: Path, record: ClassRecord) -> None:
    """Gives each started match its results and page, even if it was cut short."""
    for team in record.started:
        if team in teams_in(folder):
            _close_match(read_replay(team_folder(folder, team)), record.teams[team])


def _close_match(replay: Replay, places: Sequence[Place]) -> None:
    """Gives it results for the turns that it has, and the names of all who played them."""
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
        seats.append(book.result_of(card, max(usages, key=lambda each: each["requests"]), {}))
    facts = cast(
        "MatchFacts", {key: value for key, value in header.items() if key in MatchFacts.__annotations__}
    )
    results = book.results(facts, seats)
    write_replay(folder, [header, *replay.turns, {"results": results}])
    ReplayFile(folder).end(results)
    write_results(folder, results)


def _journalled_usage(folder: Path, slot: int) -> ModelUsage:
    """Unlike the gateway's count, this has the calls from before a restart."""
    usages = [cast("dict[str, Any]", each["usage"]) for each in attempts(folder, slot) if "usage" in each]
    if not usages:
        return no_usage()
    counts = {key: sum(usage[key] for usage in usages) for key in no_usage() if key not in ("id", "cost_usd")}
    costs = [usage["cost_usd"] for usage in usages]
    cost = None if None in costs else round(math.fsum(costs), 10)
    return cast("ModelUsage", {"id": usages[-1]["id"], **counts, "cost_usd": cost})


def save_debrief(folder: Path, record: ClassRecord, debrief: Debrief, replays: Mapping[str, Replay]) -> None:
    rows = [
        row
        for team in record.started
        if (replay := replays.get(team_name(team)))
        for row in _decisions(team + 1, replay, record.teams[team])
    ]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    # The mark tells a spreadsheet that the names are UTF-8.
    write_whole(folder / DEBRIEF_TABLE, ["\ufeff", *csv_lines(Rows(columns, iter(rows)))])
    write_whole(folder / DEBRIEF_PAGE, [debrief.page(replay_pages(folder))])


def _decisions(team: int, replay: Replay, places: Sequence[Place]) -> Iterator[dict[str, Any]]:
    game = played(replay).game
    lesson, order = lesson_of(game.name), seats_in_order(game)
    for number, _, decisions in steps_in(replay.turns, game.kinds):
        for slot, action, cause in sorted(decisions, key=lambda decision: order.index(decision.slot)):
            card, place = replay.header["seats"][slot], places[slot]
            holders = [name for since, name in sorted(place.holders.items()) if since <= number]
            yield {
                "team": team,
                game.turn_name: number + game.first_turn,
                "role": card["role"],
                "player": card["name"] if place.has_program else "".join(holders[-1:]),
                "played_by": "stand-in" if cause else _PLAYED_BY[card["kind"]],
                **lesson.columns(game, slot, number),
                **{key: value for key, value in (action or {}).items() if key not in lesson.unlisted},
                "score": replay.turns[number]["scores"][slot],
            }


_PLAYED_BY = {"human": "student", "scripted": "baseline", "prompt": "prompt"}
