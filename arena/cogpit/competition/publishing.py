"""`cogpit publish`: writes a league's finished rounds as a site, and a private pack for each entrant."""

import itertools
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from google.protobuf.json_format import MessageToDict

from cogpit.coaching.explain import analyse_seats, findings_on_standing
from cogpit.coaching.losses import analyst_of
from cogpit.competition import rounds
from cogpit.competition.requirements import advice_on_missing_modules
from cogpit.competition.site import Final, PublishedRound, PublishedSite, own_figures
from cogpit.engine import parallel_map
from cogpit.formatting import Report, as_text, counted, headed
from cogpit.league.design import LEAGUES, stop_sharing_seed_of
from cogpit.league.run import is_finished
from cogpit.listener import NOBODY, Listener, Progress
from cogpit.players.journal import attempts, decisions_of, stored_occupants
from cogpit.reports.export import write_csv
from cogpit.reports.publishing import (
    FRONT,
    OutputFolder,
    require_separate_folders,
    short_hash,
    showcase,
    without_faults,
)
from cogpit.runs.folder import Kind, folder_for
from cogpit.stats.conduct import in_plain_words
from cogpit.stats.standings import RatedLeague, Score, Standing, reopen
from cogpit.store import MATCHES, Store, has_database, match_folder, read_stored_replay
from cogpit.web.pages import lines_of
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.records import (
    PRIVATE,
    REPLAY,
    encode,
    journal_path,
    log_path,
    occupants_path,
    write_whole,
)
from cogpit_referee.seats.seat import Occupant

README = "README.txt"
# The most matches in a pack, without --all-replays. At most half are chosen because something went wrong in them.
MOST_MATCHES = 24
# Explaining a match takes as long as playing it, so a pack explains no more than these.
MOST_EXPLAINED = 40

_GUIDE = """\
scores.csv lists your score in every match.
explain.txt says where you did worse than a baseline, which is a built-in program.
matches/ has some of your matches, mainly those with low scores or with fallbacks. A fallback is a decision that a
baseline made because your player gave no usable answer. The folder of each match has these files:
  seatN.views.jsonl    what you saw and did in each turn
  private/seatN.log    what your program printed
  private/seatN.jsonl  each attempt at a decision, with any text that a model was sent and its reply
Run the commands below in the folder of your bot.py. Replace PACK with the path of this pack.
To watch a match, with what your player was sent and what it answered:
  cogpit view PACK/matches/{match}
To show your bot again what it saw in that match, and compare its answers:
  cogpit check "exec:python bot.py" --from PACK/matches/{match}/seat{slot}.views.jsonl
For a bot.js, replace "exec:python bot.py" with "lines:node bot.js"."""

PACKS_AT_A_TIME = 16


def folder_name(name: str) -> str:
    """Returns the name of an entrant's folder: the entrant's own name, or a hash of it if that name is unsafe."""
    is_safe = (
        name != ""
        and name.isprintable()
        and not name.startswith(".")
        and not {"/", "\\"} & set(name)
        and len(name.encode()) < 250
    )
    return name if is_safe else f"entrant-{short_hash(name)}"


async def write_packs(edition: PublishedRound, packs: Mapping[Path, Standing], *, all_replays: bool) -> None:
    """Writes each entrant's private feedback (scores, an explanation and some matches) in its folder in `packs`."""
    held = edition.held
    await _write_explanations(held, packs)
    copies = []
    for pack, standing in packs.items():
        _write_results(edition, standing, pack)
        seats = standing.all_scores if all_replays else _seats_for_pack(held.folder, standing)
        for match in {seat.match for seat in seats}:
            lineup = held.schedule.lineup_of(match) or ()
            own = [slot for slot, key in enumerate(lineup) if key == standing.row.key]
            copies.append((match_folder(held.folder, match).resolve(), own, pack.resolve() / MATCHES / match))
    await parallel_map(_copy_for_entrant, copies, NOBODY)


def _write_results(edition: PublishedRound, standing: Standing, pack: Path) -> None:
    seats, names = standing.all_scores, standing.row.others
    pack.mkdir(exist_ok=True)
    to_look_at = {"match": standing.health.match_to_look_at, "slot": standing.health.slot_to_look_at}
    guide = f"\n{_GUIDE.format(**to_look_at)}\n" if seats else ""
    write_whole(pack / README, [as_text(_summary(edition, standing)), "\n", guide])
    if seats:
        write_csv(pack / "scores.csv", [_score_record(seat, names[seat.partner]) for seat in seats])


async def _write_explanations(held: RatedLeague, packs: Mapping[Path, Standing]) -> None:
    analyst = analyst_of(held.schedule.game, held.table.settings, rank_by=held.schedule.rank_by)
    samples = {pack: _sample(standing.scores) for pack, standing in packs.items() if standing.scores}
    seats = [(seat, packs[pack].row.partners[seat.partner]) for pack in samples for seat in samples[pack]]
    cases = {case.seat: case for case in await analyse_seats(analyst, held.folder, seats, NOBODY)}
    for pack, sample in samples.items():
        standing = packs[pack]
        explained = [cases[seat] for seat in sample if seat in cases]
        report = findings_on_standing(analyst, held.folder, standing, explained).report
        if len(sample) < len(standing.scores):
            report = [
                f"This report covers a sample of your {standing.matches} matches, "
                "spread evenly over the seeds, roles and partners.",
                *report,
            ]
        pack.mkdir(exist_ok=True)
        write_whole(pack / "explain.txt", [as_text(report), "\n"])


def _sample(scores: Sequence[Score]) -> Sequence[Score]:
    """Returns at most MOST_EXPLAINED of the scores, spread evenly over seeds, roles and partners, good or bad."""
    if len(scores) <= MOST_EXPLAINED:
        return scores
    seeds = [
        sorted(on_a_seed, key=lambda seat: (seat.partner, seat.role))
        for _, on_a_seed in itertools.groupby(scores, lambda seat: seat.seed_index)
    ]
    chosen = (seeds[count * len(seeds) // MOST_EXPLAINED] for count in range(MOST_EXPLAINED))
    return list(dict.fromkeys(seats[count % len(seats)] for count, seats in enumerate(chosen)))


def _summary(edition: PublishedRound, standing: Standing) -> Report:
    table, name = edition.held.table, standing.row.name
    refusal = edition.record and edition.record.refused.get(name)
    unranked = (
        [f"Your entry is unranked: it {in_plain_words(standing.why_unranked())}."]
        if standing.unranked
        else []
    )
    was_entered = bool(standing.row.partners)
    return [
        f"{name}, in round {edition.number} of {table.title}",
        *unranked,
        *(refusal.details if refusal else []),
        *(["", *own_figures(table, standing)] if was_entered else []),
        *failures_of(edition.held, standing),
    ]


def failures_of(held: RatedLeague, standing: Standing) -> Report:
    """Returns a private report of a player's ten commonest faults, and its first failed attempt in one sample match."""
    faults = standing.health.faults.most_common(10)
    return [
        *headed("Faults", [f"in {counted(count, 'match', 'matches')}: {fault}" for fault, count in faults]),
        *headed(
            f"The first failed attempt in match {standing.health.match_to_look_at}",
            _first_failure(held, standing),
        ),
    ]


def _first_failure(held: RatedLeague, standing: Standing) -> Report:
    game, health = find_game(held.schedule.game), standing.health
    if not health.match_to_look_at:
        return []
    for attempt in attempts(match_folder(held.folder, health.match_to_look_at), health.slot_to_look_at):
        if "cause" in attempt:
            when = game.named_turn(attempt["turn"])
            return [
                f"{when}: {attempt['cause']}: {attempt.get('detail', '')}",
                *advice_on_missing_modules([attempt.get("detail", "")]),
            ]
    return []


def _score_record(seat: Score, partner: str) -> dict[str, object]:
    where = {"match": seat.match, "seed_index": seat.seed_index, "slot": seat.slot}
    return {**where, "role": seat.role, "partner": partner, "score": seat.score}


def _seats_for_pack(league: Path, standing: Standing) -> list[Score]:
    """Returns the entrant's seats in the matches to copy into its feedback, at most MOST_MATCHES of them.

    The match that its report points to comes first, then some with failures, those on the site, and its lowest scores.
    """
    seats = standing.all_scores
    with Store.read(league) as store:
        troubled = [seat for seat in seats if _had_trouble(store, seat)]
    ordered = [
        *(seat for seat in seats if seat.match == standing.health.match_to_look_at),
        *troubled[: MOST_MATCHES // 2],
        *showcase(standing).values(),
        *sorted(seats, key=lambda seat: seat.score),
    ]
    return list(dict.fromkeys(ordered))[:MOST_MATCHES]


def _had_trouble(store: Store, seat: Score) -> bool:
    results = store.results(seat.match)
    return results is not None and any(results["seats"][seat.slot][key] for key in ("fallbacks", "faults"))


def _copy_for_entrant(match: Path, slots: Sequence[int], copy: Path) -> None:
    """Copies a match with only those slots' private files. `view`, `explain` and `verify` can open the copy."""
    replay = read_stored_replay(match)
    (copy / PRIVATE).mkdir(parents=True)
    write_whole(copy / REPLAY, _as_lines(lines_of(without_faults(replay, except_slots=slots))))
    for slot in slots:
        write_whole(views_path(copy, slot), _as_lines(view_lines(replay, slot)))
        for path_of in (log_path, journal_path):
            if path_of(match, slot).exists():
                shutil.copyfile(path_of(match, slot), path_of(copy, slot))
    occupants = [
        occupant if slot in slots else Occupant(occupant.kind)
        for slot, occupant in stored_occupants(match).items()
    ]
    write_whole(occupants_path(copy), [json.dumps([occupant.as_json() for occupant in occupants])])


def _as_lines(values: Iterable[object]) -> Iterator[str]:
    return (f"{encode(value)}\n" for value in values)


def views_path(match: Path, slot: int) -> Path:
    return match / f"seat{slot}.views.jsonl"


def view_lines(replay: Replay, slot: int) -> Iterator[dict[str, object]]:
    game = verifying.new_game(replay, replay.header["settings"])
    for kind, (_, action, cause) in decisions_of(replay, game, slot):
        view = MessageToDict(
            game.view(slot), always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        yield {"turn": game.turn, "kind": kind.name, "action": action, "fallback": cause, "view": view}


async def publish(
    league: Path,
    out: Path,
    packs: Path | None,
    listener: Listener,
    *,
    all_replays: bool,
    final: Final | None = None,
) -> None:
    """Writes a league or a comparison as a static site in `out`, and each entrant's private feedback in `packs`.

    `league` is a folder or a league file. Only finished rounds are written, and their seeds are recorded as revealed.
    """
    if league.suffix.lower() == ".toml" and league.is_file():
        league = folder_for(league, Kind.LEAGUE, None, LEAGUES / league.stem)
    require_separate_folders(out, league, packs)
    rounds.finish_moving(league)
    if not (rounds.earlier_rounds(league) or has_database(league)):
        raise Mistake(f"there is no league in {league}")
    # A round that began meanwhile would reuse the same match folders, and its seeds must stay secret.
    with rounds.lock_rounds(league):
        await _write(league, out, packs, listener, final, all_replays=all_replays)


async def _write(
    league: Path, out: Path, packs: Path | None, listener: Listener, final: Final | None, *, all_replays: bool
) -> None:
    editions = _finished_rounds(league, listener)
    latest = editions[-1]
    pack_names = {folder_name(standing.row.name): standing for standing in latest.entrants}
    site, pack_folder = OutputFolder(out, [FRONT]), packs and OutputFolder(packs, pack_names)
    for edition in editions:  # before any seed is revealed
        _record_as_published(edition, listener)
    for path, text in PublishedSite(editions, final, all_replays=all_replays).files():
        write_whole(site.path_for(path), [text])
    site.remove_stale_files()
    if pack_folder:
        names = list(pack_names)
        for start in range(0, len(names), PACKS_AT_A_TIME):
            some = names[start : start + PACKS_AT_A_TIME]
            with tempfile.TemporaryDirectory() as draft:
                drafts = {Path(draft, name): pack_names[name] for name in some}
                await write_packs(latest, drafts, all_replays=all_replays)
                pack_folder.take_files_of(Path(draft))
            listener.progress(Progress(start + len(some), len(names), "packs"))
        pack_folder.remove_stale_files()


def _record_as_published(edition: PublishedRound, listener: Listener) -> None:
    if edition.held.schedule.comparison:
        if stop_sharing_seed_of(edition.held.folder):
            listener.note("this comparison's seeds are now public, so later comparisons will use new seeds")
        return
    with Store.claim(edition.held.folder) as store:
        store.state.published = [row.key for row in edition.held.schedule.rows]
        store.save()


def _finished_rounds(league: Path, listener: Listener) -> list[PublishedRound]:
    """Returns the league's finished rounds, and warns of an unfinished one. Raises a Mistake if none is finished."""
    finished = rounds.earlier_rounds(league)
    if is_finished(league):
        finished.append(league)
    elif finished:
        listener.warn(f"round {len(finished) + 1} is unfinished, so it is left out")
    else:
        raise Mistake(
            f"the league in {league} is unfinished, and publishing it would reveal its seeds. Finish the league first"
        )
    return [
        PublishedRound(number, reopen(folder), rounds.round_in(folder))
        for number, folder in enumerate(finished, 1)
    ]
