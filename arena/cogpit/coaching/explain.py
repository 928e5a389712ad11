"""`explain`: why a player scored what it did, in one match, over a league, or in a cell of a study."""

import contextlib
import copy
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cogpit.coaching.analyst import Analyst, Findings, MatchId, SeatAnalysis, grouped
from cogpit.coaching.cases.saving import StudiedSeat, add_cases
from cogpit.coaching.losses import analyst_of
from cogpit.coaching.study_cells import seats_in
from cogpit.engine import parallel_map
from cogpit.formatting import Card, Grid, Heading, Report
from cogpit.listener import Listener
from cogpit.players.kinds import SCRIPTED
from cogpit.reports.league import on_rough_intervals, tie_note
from cogpit.reports.shown import Shown
from cogpit.reports.talk import Remark, Remarks, TalkCounts, remarks_in, talk_report
from cogpit.runs.folder import Kind, kind_in, open_match
from cogpit.stats.conduct import in_plain_words
from cogpit.stats.standings import RatedLeague, Score, Standing, first_to_explain, reopen
from cogpit.stats.study import reopen_study
from cogpit.store import Store, has_database, match_folder, read_stored_replay, seed_index_of
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay


class Explanation(Shown):
    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._findings.data)

    def _report(self) -> Report:
        return self._findings.report


async def explain(
    place: Path,
    listener: Listener,
    *,
    slot: int | None,
    player: str | None,
    against: str | None,
    cell: Mapping[str, object] | None = None,
    cases_file: Path | None = None,
) -> Explanation:
    if slot is not None and player is not None:
        raise Mistake("give --slot or --player, not both")
    is_a_study = kind_in(place) == Kind.STUDY
    if cell and not is_a_study:
        raise Mistake(f"--cell is for a study, and {place} is not a study")
    if not has_database(place):
        return _explain_match(place, listener, slot, player, against, cases_file)
    if slot is not None:
        raise Mistake(
            f"--slot is for a single match. Give --player, or explain one of the folders in {place / 'matches'}"
        )
    if is_a_study:
        study = reopen_study(place)
        chosen = seats_in(study, cell or {}, player, listener)
        analyst = analyst_of(study.record.game, chosen.cell.settings, against)
        analyses = await analyse_seats(analyst, place, chosen.seats, listener)
        if study.unit == "run":
            analyses = [analysis._replace(is_a_unit_by_itself=True) for analysis in analyses]
        data, report = _findings_on(analyst, place, chosen.name, analyses)
    else:
        league = reopen(place)
        standing = _standing_of(league, player, listener)
        analyst = analyst_of(league.schedule.game, league.table.settings, against, league.schedule.rank_by)
        analyses = await analyse_seats(analyst, place, _seats_of(standing), listener)
        data, report = findings_on_standing(analyst, place, standing, analyses)
    if cases_file:
        seats = [
            StudiedSeat(match_folder(place, one.seat.match), one.seat.slot, one.study) for one in analyses
        ]
        listener.note(add_cases(cases_file, analyst, seats))
    return Explanation(Findings(data, [_with_paths(part, place) for part in report]))


def _explain_match(
    place: Path,
    listener: Listener,
    slot: int | None,
    player: str | None,
    against: str | None,
    cases_file: Path | None,
) -> Explanation:
    replay = open_match(place)
    if replay.results is None and not replay.turns:
        raise Mistake(f"{replay.describe_cut()}, so there is nothing to explain")
    if replay.results is None:
        listener.warn(replay.describe_cut())
    rank_by, rated, settings = _league_context(replay.path.resolve().parent)
    if slot is None and player is None:
        cards = replay.header["seats"]
        unscripted = [card["slot"] for card in cards if card["kind"] != SCRIPTED.name]
        slot = (rated or unscripted or [0])[0]
        listener.note(f"explaining slot {slot}. To explain another seat, give --slot or --player")
    analyst = analyst_of(replay.header["game"], settings or replay.header["settings"], against, rank_by)
    study = _verified_study(analyst, replay, slot := _slot_of(replay, slot, player or ""))
    if cases_file:
        listener.note(add_cases(cases_file, analyst, [StudiedSeat(place, slot, study)]))
    return Explanation(_findings_on_seat(analyst, replay, slot, study))


def _with_paths(part: Grid | Heading | Card | str, league: Path) -> Grid | Heading | Card | str:
    """Returns the part of a report with each match's id replaced by the path of that match's folder."""
    if not isinstance(part, Grid):
        return part
    rows = [
        [match_folder(league, cell) if isinstance(cell, MatchId) else cell for cell in row]
        for row in part.rows
    ]
    return part._replace(rows=rows)


def _league_context(match: Path) -> tuple[str | None, list[int], dict[str, Any]]:
    """Returns its league's ranking basis ("own" or "team" score), the match's rated slots, and the game settings.

    For a match that is in no league, it returns (None, [], {}).
    """
    if seed_index_of(match.name) is not None:
        with contextlib.suppress(Mistake), Store.read(match.parent.parent) as store:
            schedule = store.schedule
            cells, terms = schedule.rated_seats_of_match(match.name), store.state.terms
            return schedule.rank_by, [cell.slot for cell in cells], terms.settings if terms else {}
    return None, [], {}


def explain_seat(analyst: Analyst[Any], replay: Replay, slot: int) -> Findings:
    return _findings_on_seat(analyst, replay, slot, _verified_study(analyst, replay, slot))


def _verified_study(analyst: Analyst[Any], replay: Replay, slot: int) -> Any:
    with _refusing_unverified(replay.path):
        verifying.verify_turns(replay, len(replay.turns))
        return analyst.study(replay, slot)


def _findings_on_seat(analyst: Analyst[Any], replay: Replay, slot: int, study: Any) -> Findings:
    cards = replay.header["seats"]
    card = cards[slot]
    data, report = analyst.of_match(study, f"{card['name']} ({card['role']}, slot {slot})")
    seat = {"slot": slot, "player": card["name"], "role": card["role"]}
    remarks = remarks_in(replay)
    by_slot = [TalkCounts.of(said for said in remarks if said.slot == other) for other in range(len(cards))]
    talk = talk_report(
        {f"{card['alias']} ({card['name']}, slot {card['slot']})": by_slot[card["slot"]] for card in cards}
    )
    return Findings(
        seat | data | {"talk": by_slot[slot]._asdict()}, [*_fork_note(analyst, replay, slot), *report, *talk]
    )


def _fork_note(analyst: Analyst[Any], replay: Replay, slot: int) -> list[str]:
    origin = replay.header.get("forked_from")
    if not (origin and origin["turn"] and slot < len(origin["seats"])):
        return []
    return [
        f"This match is a fork of another. Before {analyst.when(origin['turn'])}, "
        f"{origin['seats'][slot]['name']} had the seat."
    ]


async def explain_player(
    analyst: Analyst[Any], league: Path, standing: Standing, listener: Listener
) -> Findings:
    """Returns an explanation of a player's mean score in a league. Raises a Mistake if no match can be analysed."""
    return findings_on_standing(
        analyst, league, standing, await analyse_seats(analyst, league, _seats_of(standing), listener)
    )


def _seats_of(standing: Standing) -> list[tuple[Score, str]]:
    return [(seat, standing.row.partners[seat.partner]) for seat in standing.scores]


def findings_on_standing(
    analyst: Analyst[Any], league: Path, standing: Standing, analyses: Sequence[SeatAnalysis[Any]]
) -> Findings:
    data, report = _findings_on(analyst, league, standing.row.name, analyses)
    unranked = (
        [f"{standing.row.name} is unranked: it {in_plain_words(standing.why_unranked())}."]
        if standing.unranked
        else []
    )
    return Findings(data, [*unranked, *report])


def _findings_on(
    analyst: Analyst[Any], run: Path, name: str, analyses: Sequence[SeatAnalysis[Any]]
) -> Findings:
    """Returns the findings on the named player's seats in a league or a study, with notes on their intervals."""
    if not analyses:
        raise Mistake(f"{name} has no finished match in {run} that can be explained")
    data, report = findings_of_many(analyst, analyses, name)
    units, noun = (
        {analysis.unit for analysis in analyses},
        "run" if analyses[0].is_a_unit_by_itself else "seed",
    )
    data = {"player": name, "matches": len({analysis.seat.match for analysis in analyses}), **data}
    ties = [tie_note(noun)] if len(units) > 1 and any(map(_lacks_an_interval, report)) else []
    return Findings(data, [*report, *ties, *on_rough_intervals(len(units), noun)])


def findings_of_many(analyst: Analyst[Any], analyses: Sequence[SeatAnalysis[Any]], name: str) -> Findings:
    """Returns the analyst's findings on those seats, followed by the counts of the player's talk and its partners'."""
    data, report = analyst.of_many(analyses, name)
    own = TalkCounts.of(
        said for analysis in analyses for said in analysis.remarks if said.slot == analysis.seat.slot
    )
    # The player may have several seats in one match, whose other seats must then be counted once.
    own_seats = {(analysis.seat.match, analysis.seat.slot) for analysis in analyses}
    matches = list({analysis.seat.match: analysis for analysis in analyses}.values())
    partners = {
        f"its partner {partner}": TalkCounts.of(
            said for one in some for said in one.remarks if (one.seat.match, said.slot) not in own_seats
        )
        for partner, some in grouped(matches, lambda analysis: analysis.partner).items()
    }
    return Findings(data | {"talk": own._asdict()}, [*report, *talk_report({name: own} | partners)])


def _lacks_an_interval(part: object) -> bool:
    """Returns whether that part of a report is a table with an empty cell in its column of intervals."""
    if not (isinstance(part, Grid) and "95% interval" in part.headings):
        return False
    return not all(row[part.headings.index("95% interval")] for row in part.rows)


async def analyse_seats(
    analyst: Analyst[Any], league: Path, seats: Sequence[tuple[Score, str]], listener: Listener
) -> list[SeatAnalysis[Any]]:
    """Analyses each seat, given with its partner's name. Skips unreadable or unverifiable matches, with a warning."""
    tasks = [(analyst, match_folder(league, seat.match).resolve(), seat.slot) for seat, _ in seats]
    studies = await parallel_map(_study_seat, tasks, listener)
    if damaged := {
        seat.match: why for (seat, _), why in zip(seats, studies, strict=True) if isinstance(why, Mistake)
    }:
        matches = {seat.match for seat, _ in seats}
        listener.warn(
            f"{len(damaged)} of {len(matches)} matches are left out. The first problem: {next(iter(damaged.values()))}"
        )
    return [
        SeatAnalysis(*seat, *found)
        for seat, found in zip(seats, studies, strict=True)
        if not isinstance(found, Mistake)
    ]


def _study_seat(analyst: Analyst[Any], folder: Path, slot: int) -> tuple[object, list[Remark]] | Mistake:
    """Returns the analysis of that slot in the stored match, and what was said there. A Mistake is returned too."""
    try:
        replay = read_stored_replay(folder)
        with _refusing_unverified(replay.path):
            if not analyst.reference:
                return analyst.study(replay, slot), remarks_in(replay)
            # A loss is only as sound as the simulation.
            remarks = Remarks(analyst.game.name)
            verifying.verify_turns(replay, len(replay.turns), [remarks.watch])
            return analyst.study(replay, slot), remarks.made
    except Mistake as mistake:
        return mistake


@contextlib.contextmanager
def _refusing_unverified(path: Path) -> Iterator[None]:
    try:
        yield
    except verifying.Differs as difference:
        raise Mistake(f"cannot explain {path}, which does not verify: {difference}") from None


def _slot_of(replay: Replay, slot: int | None, player: str) -> int:
    cards = replay.header["seats"]
    if slot is not None:
        if not (isinstance(slot, int) and 0 <= slot < len(cards)):
            raise Mistake(f"--slot must be from 0 to {len(cards) - 1}")
        return slot
    slots = _indexes_of(player, [card["name"] for card in cards])
    if len(slots) > 1:
        raise Mistake(f"{player!r} has slots {', '.join(map(str, slots))}; choose one with --slot")
    return slots[0]


def _standing_of(league: RatedLeague, player: str | None, listener: Listener) -> Standing:
    """Returns the named player's standing, or else the lowest scored one, preferring a player that is no baseline.

    It raises a Mistake for an unknown name, or if it would default to a baseline while a player has yet to play.
    """
    standings = league.table.standings
    if player is not None:
        return standings[_indexes_of(player, [standing.row.name for standing in standings])[0]]
    chosen = first_to_explain(standings)
    unplayed = [standing for standing in standings if standing.row.partners and not standing.scores]
    if chosen.health.scripted and league.unfinished and unplayed:
        raise Mistake(f"{unplayed[0].row.name} has no finished match in {league.folder}; resume it first")
    if others := [
        standing.row.name for standing in standings if standing is not chosen and not standing.row.reference
    ]:
        listener.note(
            f"explaining the player {chosen.row.name}. --player can choose one of the others: {', '.join(others)}"
        )
    return chosen


def _indexes_of(wanted: str, names: Sequence[str]) -> list[int]:
    """Returns the indexes of the names equal to `wanted`, trying exact case and then any. Raises Mistake if none is."""
    exact = [index for index, name in enumerate(names) if name == wanted]
    alike = [index for index, name in enumerate(names) if name.casefold() == wanted.strip().casefold()]
    if not (exact or alike):
        raise Mistake(f"no player is named {wanted!r}; choose from {', '.join(dict.fromkeys(names))}")
    return exact or alike
