"""`explain --save-cases`: adds a player's costliest decisions to a file of cases."""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.coaching.analyst import LISTED, Analyst, Blunder
from cogpit.coaching.cases.file import WHAT, asked_kind, case_of
from cogpit.formatting import counted
from cogpit.players.journal import steps_made
from cogpit.players.kinds import SCRIPTED
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.scorebook import state_hash
from cogpit_referee.replay.verifying import new_game
from cogpit_referee.toml_files import read_toml

# This many of the costliest decisions are tried, since not every situation can be written as a case.
MOST_TRIED = 20
_OPENING = """\
# To check a player against these cases, run: cogpit cases FILE SPEC
# Each expectation is only a suggestion. Edit it, or delete the case.
# A deleted case comes back if you save cases from the same run again.
"""


class StudiedSeat(NamedTuple):
    """The folder and slot of one seat in a stored match, with an analyst's study of that seat."""

    match: Path
    slot: int
    study: Any


def add_cases(path: Path, analyst: Analyst[Any], seats: Sequence[StudiedSeat]) -> str:
    """Adds the costliest decisions at the end of the file, and changes nothing in it. Returns a sentence on that."""
    import tomlkit

    game, has_text = analyst.game, path.is_file() and path.stat().st_size > 0
    existing = read_toml(path, WHAT) if has_text else {"game": game.name}
    if find_game(str(existing.get("game", ""))) is not game:
        raise Mistake(f"{path} has cases of another game; give another file")
    known = [_situation(table) for table in existing.get("case", []) if isinstance(table, dict)]
    names = [table.get("name") for table in existing.get("case", []) if isinstance(table, dict)]
    blunders = [(seat, blunder) for seat in seats for blunder in analyst.blunders(seat.study)]
    blunders.sort(key=lambda found: -found[1].cost)
    # The costliest of each turn, since the same turn of another match is often the same situation.
    by_turn = {blunder.turn: (seat, blunder) for seat, blunder in reversed(blunders)}
    varied = sorted(by_turn.values(), key=lambda found: -found[1].cost)
    found = (_table_for(seat, blunder, game) for seat, blunder in varied[:MOST_TRIED])
    tables = list(itertools.islice(filter(None, found), LISTED))
    if not tables:
        return (
            "no case was saved. A case needs a costly decision that was not a fallback, "
            "from a match in which the same baseline played all the other seats"
        )
    texts = []
    for table in tables:
        if _situation(table) not in known:
            while table["name"] in names:
                table["name"] += ", again"
            known.append(_situation(table))
            names.append(table["name"])
            texts.append(
                "\n[[case]]\n" + tomlkit.dumps({key: _inline(value) for key, value in table.items()})
            )
    with path.open("a", encoding="utf-8") as file:
        file.write("".join(texts if has_text else [_OPENING, tomlkit.dumps(existing), *texts]))
    return f"saved {counted(len(texts), 'new case')} in {path}"


def _situation(table: dict[str, Any]) -> list[object]:
    """Returns what makes a case the same one, whatever the user has since called it or expects of it."""
    return [table.get(key) for key in ("seed", "role", "slot", "partners", "before")]


def _inline(value: Any) -> Any:
    """Returns the value for tomlkit to write on one line, or for a list with a line for each item."""
    import tomlkit

    if isinstance(value, dict):
        (table := tomlkit.inline_table()).update(value)
        return table
    if isinstance(value, list):
        (array := tomlkit.array()).extend(value)
        return array.multiline(bool(value))
    return value


def _table_for(seat: StudiedSeat, blunder: Blunder, game_type: type[Game[Any]]) -> dict[str, Any] | None:
    """Returns the case of that decision, or None if no case could lead to the same situation."""
    replay, slot, kind = read_replay(seat.match), seat.slot, asked_kind(game_type)
    game = new_game(replay, replay.header["settings"])
    others = {(card["kind"], card["policy"]) for card in replay.header["seats"] if card["slot"] != slot}
    (partners_kind, partners), *more = others
    if more or partners_kind != SCRIPTED.name:
        return None
    role = game.roles[slot]
    made = (step.decision_of(slot) for step in steps_made(replay, game, blunder.turn) if step.kind is kind)
    table = {
        "name": f"{role} in {game_type.named_turn(blunder.turn)}: {blunder.what}",
        "seed": game.seed,
        **({"role": role} if game.roles.count(role) == 1 else {"slot": slot}),
        "partners": partners,
        "settings": _fewest_settings(game),
        "before": [
            {key: value for key, value in (each.action or {}).items() if value != ""} for each in made if each
        ],
        "expect": blunder.expect,
    }
    return table if _leads_to(table, replay, game_type, blunder.turn) else None


def _fewest_settings(game: Game[Any]) -> dict[str, Any]:
    """Returns the settings without those that a new game on the same seed would have anyway."""
    whole = game.settings.model_dump(mode="json", exclude={"episode_timeout"})
    needed = dict(whole)
    for key in reversed(whole):
        fewer = {other: value for other, value in needed.items() if other != key}
        with contextlib.suppress(Mistake):
            settings = type(game)(game.seed, game.settings_type.parse(fewer)).settings
            if settings.model_dump(mode="json", exclude={"episode_timeout"}) == whole:
                needed = fewer
    return {key: value for key, value in needed.items() if value is not None}


def _leads_to(table: dict[str, Any], replay: Replay, game_type: type[Game[Any]], turn: int) -> bool:
    """Returns whether the case's match is the stored one up to that turn. One on a live clock, say, is not."""
    try:
        case = case_of(game_type, table, Path())
    except Mistake:
        return False
    game = game_type(case.seed, case.settings)
    for step in case.steps:
        game.step(step.kind, step.actions)
    return state_hash(game) == (replay.turns[turn - 1]["hash"] if turn else replay.header["hash"])
