"""Small files beside the database, with the parts of its state that could not be worked out again from the matches.

They are read only when there is no database of today's format, as after a damaged one has been moved away.
`.seed` is also read to find comparisons on the same seeds.
"""

import contextlib
import json
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cogpit.store.marks import Mark
from cogpit.store.state import Round, State
from cogpit_referee.draws import SEED_BITS
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import write_whole

COPIES = (".seed", ".marks", ".terms", ".round", ".published")
SEED_FILE, MARKS_FILE, TERMS_FILE, ROUND_FILE, PUBLISHED_FILE = COPIES


def write_copies(state: State, folder: Path) -> None:
    if state.seed is not None:
        write_whole(folder / SEED_FILE, [f"{state.seed}\n"], secret=True)
    if state.marks:
        write_whole(folder / MARKS_FILE, [json.dumps(state.marks)])
    if state.terms:
        write_whole(folder / TERMS_FILE, [state.model_dump_json(include={"terms", "file", "game_code"})])
    if state.round:
        write_whole(folder / ROUND_FILE, [state.round.model_dump_json(indent=1)], secret=True)
    if state.published is not None:
        write_whole(folder / PUBLISHED_FILE, (f"{key}\n" for key in state.published))


def restore_from_copies(state: State, folder: Path) -> None:
    """Fills in what the state lacks."""
    if state.seed is None:
        state.seed = read_seed(folder)
    with contextlib.suppress(OSError, ValidationError):  # without them, some matches are played again
        state.marks = state.marks or TypeAdapter(list[Mark]).validate_json((folder / MARKS_FILE).read_bytes())
    if state.terms is None:
        with contextlib.suppress(OSError, ValidationError):
            copy = State.model_validate_json((folder / TERMS_FILE).read_bytes())
            state.terms, state.file, state.game_code = copy.terms, copy.file, copy.game_code
    if (path := folder / ROUND_FILE).exists():
        try:
            state.round = Round.model_validate_json(path.read_bytes())
        except ValidationError:
            raise Mistake(
                f"{path} is damaged. Without it the round goes on, but its announced hash is lost"
            ) from None
    if (path := folder / PUBLISHED_FILE).exists():
        state.published = path.read_text(encoding="utf-8", errors="replace").split()


def read_seed(folder: Path) -> int | None:
    """None if the folder has no seed file, or a damaged one."""
    try:
        seed = int((folder / SEED_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    return seed if 0 <= seed < 2**SEED_BITS else None
