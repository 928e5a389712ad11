"""The commands that work on stored results: `cogpit export`, `cogpit publish` and `cogpit verify`."""

import contextlib
import io
import sys
from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import listening, tell
from cogpit.formatting import counted, printable
from cogpit.listener import NOBODY
from cogpit.reports.export import WRITERS, exported_file, format_for
from cogpit.reports.publishing import FRONT
from cogpit.reports.tables import TABLES
from cogpit.reports.transcripts import write_transcripts
from cogpit.results import open_stored
from cogpit.runs.folder import Kind, kind_in, open_match
from cogpit.runs.verifying import audit
from cogpit.store import has_database
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import read_replay

MOST_TOLD = 10


def export(folder: Path, table: str, form: str | None, out: Path | None) -> None:
    if table not in TABLES:
        if form or not out:
            raise Mistake(
                "transcripts are written as one JSON file for each seat; give --out FOLDER, and leave out --format"
            )
        with listening() as terminal:
            count = run_blocking(write_transcripts(open_stored(folder), out, terminal))
        tell(f"{counted(count, 'transcript')} in {out}")
        return
    write, stored = WRITERS[form or format_for(out)], open_stored(folder)
    if isinstance(sys.stdout, io.TextIOWrapper) and not out:
        sys.stdout.reconfigure(encoding="utf-8")
    with contextlib.ExitStack() as stack:
        stdout = sys.stdout
        # A progress bar would be mixed up with rows that reach the same terminal, as those in a pipe may.
        goes_to_a_file = out or (stdout.seekable() and not stdout.isatty())
        listener = stack.enter_context(listening()) if goes_to_a_file else NOBODY
        rows = TABLES[table](stored)
        file = stack.enter_context(exported_file(out)) if out else stdout
        run_blocking(write(rows, file, listener))
        file.flush()


def publish(place: Path, out: Path, packs: Path | None, *, all_replays: bool) -> None:
    # `export` and `verify` would start a third later if these were imported for them too.
    from cogpit.competition import publishing
    from cogpit.study.page import publish_study

    if kind_in(place) == Kind.STUDY and packs:
        raise Mistake("a study has no entrants, so leave out --packs")
    with listening() as terminal:
        if kind_in(place) == Kind.STUDY:
            run_blocking(publish_study(place, out, terminal))
        else:
            run_blocking(publishing.publish(place, out, packs, terminal, all_replays=all_replays))
    tell(f"The site is in {out}. Open {out / FRONT}, or put the folder on any web host.")
    if packs:
        tell(f"The folders in {packs} are private. Give each entrant only their own.")
    if kind_in(place) not in (Kind.STUDY, Kind.COMPARISON):
        tell("The site reveals the seeds. To add or change an entrant, run the league with --new-round.")


def verify(folder: Path) -> bool:
    return _verify_all(folder) if has_database(folder) else _verify_match(folder)


def _verify_all(folder: Path) -> bool:
    with listening() as terminal:
        matches, failures, how_to_fix = run_blocking(audit(folder, terminal))
    for match, why in list(failures.items())[:MOST_TOLD]:
        print(printable(f"{match}: {why}"))
    outcome = f"not verified: {len(failures)} of" if failures else "verified: all"
    print(f"{outcome} {matches} matches")
    if failures:
        tell(how_to_fix)
    return not failures


def _verify_match(folder: Path) -> bool:
    replay = open_match(folder) if folder.is_dir() and kind_in(folder) else read_replay(folder)
    try:
        verifying.verify(replay)
    except verifying.Differs as difference:
        print(printable(f"not verified: {difference}"))
        return False
    if replay.results:
        print(f"verified: all {len(replay.turns)} turns, the scores and the summary")
    else:
        print(printable(f"verified as far as it goes; {replay.describe_cut()}, and the match has no result"))
    return True
