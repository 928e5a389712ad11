"""Brings a league's database from any earlier format to today's. No other module knows an earlier one."""

import contextlib
import json
from pathlib import Path
from typing import Any

from cogpit.players.identity import Mark
from cogpit.store.database import Database
from cogpit.store.results import Damaged, efforts_in, match_folder, parse_results
from cogpit.store.schedule import BASELINE_MARK, Schedule, mark_of
from cogpit.store.state import Dropped, State, Terms, restore_from_copies, write_state

FORMAT = 4

_TABLES = (
    "facts (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "results (match TEXT PRIMARY KEY, results TEXT NOT NULL)",
    "efforts (match TEXT PRIMARY KEY, efforts TEXT NOT NULL)",
    "answers (match TEXT, call TEXT, facts TEXT NOT NULL, body BLOB NOT NULL, cost REAL NOT NULL, "
    "PRIMARY KEY (match, call))",
    "purse AS SELECT 0.0 AS spent",
)
_RATED_AMONG_RIVALS = (
    "In this mixed league each entrant was scored only beside its rivals, so its ranks can be wrong, and can be "
    "gamed. Run its league file again: that plays the panel matches that it lacks, and ranks by those."
)
_NOT_READY = "was not ready to play"


def upgrade(db: Database, folder: Path) -> None:
    """It is committed with the first change, so a run that is refused leaves the database as it was.

    An empty database has format 0.
    """
    db.run("BEGIN")
    for table in _TABLES:
        db.run(f"CREATE TABLE IF NOT EXISTS {table}")
    try:
        state = _earlier_state(db, folder) if db.format else State()
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise db.damaged("its terms cannot be read") from None
    restore_from_copies(state, folder)
    for record in (state.schedule, state.round):
        if record:
            record.history = list(map(_among_entrants, record.history))
    for statement in ("DROP TABLE IF EXISTS players", "DROP TABLE IF EXISTS marks", "DELETE FROM facts"):
        db.run(statement)
    write_state(db, state)
    _add_efforts(db, folder)
    db.run(f"PRAGMA user_version = {FORMAT}")


def _earlier_state(db: Database, folder: Path) -> State:
    """Before format 4, it was in loose facts and in the tables `players` and `marks`."""
    facts = {key: json.loads(value) for key, value in db.run("SELECT * FROM facts")}
    state = State(
        seed=facts.get("seed"),
        terms=_terms_of(facts) if "game" in facts else None,
        fresh=facts.get("fresh", False),
        schedule=_schedule_of(facts["schedule"], folder) if "schedule" in facts else None,
        ran_to_its_end=facts.get("unfinished") == "",
        date=facts.get("date", ""),
        dropped={key: _dropped_of(why) for key, why in facts.get("dropped", {}).items()},
        written_off=facts.get("written off", {}),
        improvement=facts.get("improvement"),
        players=dict(db.run("SELECT name, fingerprint FROM players")),
    )
    if db.format > 1:
        state.marks = [
            Mark(*row) for row in db.run("SELECT fingerprint, service, mark FROM marks ORDER BY rowid")
        ]
    else:  # it did not record a player's model service, so the first that is seen is taken for it
        partners = (
            mark_of(key) for row in facts.get("schedule", {}).get("rows", ()) for key in row["partners"]
        )
        state.marks = [Mark(mark, None, mark) for mark in sorted({*state.players.values(), *partners})]
    return state


def _among_entrants(ranks: dict[str, int]) -> dict[str, int]:
    """Before format 4, baselines had ranks too."""
    entrants = {name: rank for name, rank in ranks.items() if not name.endswith(BASELINE_MARK)}
    return {name: 1 + sum(other < rank for other in entrants.values()) for name, rank in entrants.items()}


def _terms_of(facts: dict[str, Any]) -> Terms:
    return Terms(
        game=facts["game"],
        rules_version=facts["rules version"],
        mixed=facts["format"] == "mixed",
        settings={key.removeprefix("setting "): facts[key] for key in facts if key.startswith("setting ")},
        seconds_per_match=facts.get("seconds_per_match"),
        dollars_per_match=facts.get("dollars_per_match"),
    )


def _schedule_of(stored: dict[str, Any], folder: Path) -> Schedule:
    schedule = Schedule.model_validate(stored)
    schedule.title = schedule.title or folder.resolve().name
    if "comparison" not in stored:  # format 1 says so only by the name of its folder
        schedule.comparison = folder.resolve().name.startswith("compare-") and len(schedule.rows) == 2
    # A mixed league of format 1 has no panel: its entrants are each other's partners.
    keys = {row.key for row in schedule.rows}
    if any(key in keys and key != row.key for row in schedule.rows for key in row.partners):
        schedule.caveats = [_RATED_AMONG_RIVALS]
    return schedule


def _dropped_of(why: str) -> Dropped:
    reason, _, detail = why.partition(": ")
    return Dropped(reason=reason, detail=detail) if reason == _NOT_READY else Dropped(reason=why)


def _add_efforts(db: Database, folder: Path) -> None:
    """For the matches that were recorded before format 3, from their journals."""
    lacking = (
        "SELECT match, CAST(results AS BLOB) FROM results WHERE match NOT IN (SELECT match FROM efforts)"
    )
    for match, text in db.run(lacking):
        with contextlib.suppress(Damaged):  # a run plays that match again
            if efforts := efforts_in(match_folder(folder, match), parse_results(text, match)):
                db.run("INSERT INTO efforts VALUES (?, ?)", match, json.dumps(efforts))
