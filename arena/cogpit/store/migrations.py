"""Upgrades a run's database from any earlier format. No module outside the migrations knows an earlier format."""

import contextlib
import itertools
import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cogpit.players.identity import Identity, PlayerRecord, player_id_of
from cogpit.store.database import Database
from cogpit.store.results import Damaged, efforts_in, match_folder, parse_results
from cogpit.store.schedule import BASELINE_SUFFIX, Schedule
from cogpit.store.state import (
    COPIED_WITH_TERMS,
    PLAYERS_FILE,
    PUBLISHED_FILE,
    ROUND_FILE,
    TERMS_FILE,
    Dropped,
    Round,
    SearchRecord,
    State,
    Terms,
    read_seed,
    write_state,
)
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import PROMPT_KIND, Occupant

FORMAT = 5

_TABLES = (
    "facts (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "results (match TEXT PRIMARY KEY, results TEXT NOT NULL)",
    "efforts (match TEXT PRIMARY KEY, efforts TEXT NOT NULL)",
    "answers (match TEXT, call TEXT, facts TEXT NOT NULL, body BLOB NOT NULL, cost REAL NOT NULL, "
    "PRIMARY KEY (match, call))",
    "sittings (match TEXT PRIMARY KEY, sitting INTEGER NOT NULL)",
    "measured (match TEXT, measure TEXT, value REAL, PRIMARY KEY (match, measure))",
    "purse AS SELECT 0.0 AS spent",
)
_RATED_AMONG_RIVALS = (
    "In this mixed league each entrant was scored only beside its rivals, so its ranks can be wrong, and can be "
    "gamed. Run its league file again: that plays the panel matches that it lacks, and ranks by those."
)
_NOT_READY = "was not ready to play"

# Release 0.1 did not record how its prompts were worded. This differs from the digest of any later wording.
_FIRST_WORDING = "0.1"


def upgrade(db: Database, folder: Path) -> None:
    """Upgrades the database to the current format, or sets up an empty one.

    It leaves the transaction open, so the upgrade is saved only if the caller goes on to commit a change.
    """
    db.run("BEGIN")
    for table in _TABLES:
        db.run(f"CREATE TABLE IF NOT EXISTS {table}")
    try:
        facts = {key: json.loads(value) for key, value in db.run("SELECT * FROM facts")}
        search = facts.pop("improvement", None)
        if db.format < 4:
            state = _state_before_format_4(facts, db, folder)
            _add_efforts(db, folder)
        else:
            facts["study"] = facts.get("study") and _study_since_format_2(facts["study"])
            state = State.model_validate(
                facts | {"known_players": list(map(_since_format_5, facts["marks"]))}
            )
        if search:
            _take_over_search(search, state, db)
        _add_what_format_5_has(state, folder)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise db.damaged("the conditions of its run cannot be read") from None
    for statement in ("DROP TABLE IF EXISTS players", "DROP TABLE IF EXISTS marks", "DELETE FROM facts"):
        db.run(statement)
    write_state(db, state)
    db.run(f"PRAGMA user_version = {FORMAT}")


def _state_before_format_4(facts: dict[str, Any], db: Database, folder: Path) -> State:
    """Builds the state from the old tables `facts`, `players` and `marks`, and the backup files beside them."""
    state = State(
        seed=facts.get("seed"),
        terms=_terms_of(facts) if "game" in facts else None,
        fresh=facts.get("fresh", False),
        schedule=_schedule_of(facts["schedule"], folder) if "schedule" in facts else None,
        ran_to_its_end=facts.get("unfinished") == "",
        date=facts.get("date", ""),
        dropped={key: _dropped_of(why) for key, why in facts.get("dropped", {}).items()},
        written_off=facts.get("written off", {}),
        players=dict(db.run("SELECT name, fingerprint FROM players")) if db.format else {},
    )
    if db.format > 1:
        rows = db.run("SELECT fingerprint, service, mark FROM marks ORDER BY rowid")
        state.known_players = _records_of(rows)
    elif schedule := state.schedule:
        # Format 1 did not record a player's model service, so the first service that is seen is accepted.
        ids = {*state.players.values(), *map(player_id_of, schedule.names)}
        state.known_players = _records_of([(player_id, None, player_id) for player_id in sorted(ids)])
        if not schedule.comparison and len(schedule.rows) == 2:
            state.kind = "league or comparison"
    _restore_from_copies(state, folder)
    for record in (state.schedule, state.round):
        if record:
            record.history = list(map(_among_entrants, record.history))
    return state


def _records_of(rows: list[Any]) -> list[PlayerRecord]:
    """Parses player records from those rows. One from release 0.1 gets "0.1" as its digest of the game's prompts."""
    records = TypeAdapter(list[PlayerRecord]).validate_python(list(map(_since_format_5, rows)))
    return [record if record.spec_digest else record._replace(wording=_FIRST_WORDING) for record in records]


def _since_format_5(record: list[Any]) -> list[Any]:
    """Returns a player's record without what only format 4 had.

    That was a flag after its files, a flag within them, and the size and time of a large file in place of its digest.
    """
    if len(record) < 9 or not isinstance(record[8], bool):
        return record
    files = record[7] and [
        {name: digest for name, digest in digests.items() if " " not in digest} for digests in record[7][:2]
    ]
    return [*record[:7], files, *record[9:]]


def _study_since_format_2(study: dict[str, Any]) -> dict[str, Any]:
    """Returns a study's record of format 1 in format 2, which has a list of measures and numbers for the prompts.

    Format 1 did not record which prompts had the same text, so each gets a number of its own.
    """
    name, numbers = study.pop("measure"), itertools.count(1)
    measure = {"source": "summary", "figure": name}
    if name == "team" or name in study["roles"][0]:
        measure = {"source": "score", "role": "" if name == "team" else name}
    for player in study["players"].values():
        player["orders_number"] = next(numbers) if player["kind"] == PROMPT_KIND else 0
    return study | {"format": 2, "measures": [{"name": name, **measure}]}


def _restore_from_copies(state: State, folder: Path) -> None:
    """Fills in the state from the backup files in the folder, which outlive a database that was damaged or lost."""
    if state.seed is None:
        state.seed = read_seed(folder)
    with contextlib.suppress(OSError, ValueError):  # without them, some matches are played again
        if not state.known_players:
            state.known_players = _records_of(json.loads((folder / PLAYERS_FILE).read_bytes()))
    if state.terms is None:
        with contextlib.suppress(OSError, ValidationError):
            copy = State.model_validate_json((folder / TERMS_FILE).read_bytes())
            for name in COPIED_WITH_TERMS:
                setattr(state, name, getattr(copy, name))
    if (path := folder / ROUND_FILE).exists():
        try:
            state.round = Round.model_validate_json(path.read_bytes())
        except ValidationError:
            raise Mistake(
                f"{path} is damaged. If you delete it, the round can continue, but the hash that was announced "
                "for its seed can no longer be checked"
            ) from None
    if (path := folder / PUBLISHED_FILE).exists():
        state.published = path.read_text(encoding="utf-8", errors="replace").split()


def _take_over_search(search: dict[str, Any], state: State, db: Database) -> None:
    """Copies the seed, conditions and player of a prompt-improvement search from its old record into `state`."""
    terms = search["terms"]
    game, rules_version = terms["game"]
    settings = json.loads(terms["choice of settings"].removesuffix(" with its goal given"))
    original = Occupant(PROMPT_KIND, standing_orders=terms["text of the orders"], model=terms["model"])
    player_id = Identity.of(original, "").code_digest
    for (served,) in db.run(
        "SELECT value FROM results, json_tree(results) WHERE json_valid(results) AND key = 'served' LIMIT 1"
    ):
        search["served"] = search.get("served") or served
    state.kind, state.seed, state.players = "improvement", search["seed"], {"the original": player_id}
    record = PlayerRecord(player_id, terms["model service"], id=player_id, spec_digest=player_id)
    wording = search.get("wording", _FIRST_WORDING)
    state.known_players = [record._replace(wording=wording, served=search.get("served", ""))]
    state.terms = Terms(
        game=game,
        rules_version=rules_version,
        settings={"goal": search.get("goal", "own")} | settings,
        dealt=search.get("dealt", False),
        own={
            "orders": original.standing_orders,
            "model": original.model,
            "panel": terms["panel"],
            "rank_by": terms["ranking"],
            "roles": terms.get("choice of roles", []),
            "partners": [],
        },
    )
    state.improvement = SearchRecord.model_validate({key: search[key] for key in search if key != "format"})


def _add_what_format_5_has(state: State, folder: Path) -> None:
    """Fills in what format 5 added: what the folder holds, the players' names, and who each has played with."""
    if study := state.study:
        state.kind, state.terms = "study", Terms(game=study.game, rules_version=None)
        state.keys = {key: player.name for key, player in study.players.items()}
    elif schedule := state.schedule:
        state.kind = state.kind or ("comparison" if schedule.comparison else "league")
        state.keys = {row.key: row.name for row in schedule.rows if not row.reference}
        state.known_players = [known.with_lineups(schedule.lineups) for known in state.known_players]
    elif state.round or state.terms:
        state.kind = state.kind or ("league" if state.round or state.file else "comparison")
    elif (method := folder / "method" / "method.json").exists():  # a study whose database has been lost
        state.kind = state.kind or "study"
        players = json.loads(method.read_bytes())["players"]
        state.keys = {key: player["name"] for key, player in players.items()}


def _among_entrants(ranks: dict[str, int]) -> dict[str, int]:
    """Returns the ranks renumbered without the baselines, which had ranks too before format 4."""
    entrants = {name: rank for name, rank in ranks.items() if not name.endswith(BASELINE_SUFFIX)}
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
    """Stores each seat's time and retries for the matches recorded before format 3, read from their journals."""
    query = "SELECT match, CAST(results AS BLOB) FROM results WHERE match NOT IN (SELECT match FROM efforts)"
    for match, text in db.run(query):
        with contextlib.suppress(Damaged):  # a run plays that match again
            if efforts := efforts_in(match_folder(folder, match), parse_results(text, match)):
                db.run("INSERT INTO efforts VALUES (?, ?)", match, json.dumps(efforts))
