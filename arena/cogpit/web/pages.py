"""Builds each page as one HTML file that holds its scripts, styles and data, and loads nothing from elsewhere."""

import base64
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cogpit.formatting import Card, Grid, Heading, Link, Precision
from cogpit.reports.talk import false_claims_in
from cogpit_referee.match.loop import Spectator
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import Results, Turn
from cogpit_referee.replay.reading import Replay, read_replay
from cogpit_referee.replay.records import REPLAY, write_whole

_WEB = Path(__file__).with_name("static")


def game_folder(game: str) -> Path | None:
    """Returns the folder that holds a game's picture.js, form.js and style.css, or None if the game has none.

    The game names that folder in the entry point group `cogpit.pages`.
    """
    for entry in entry_points(group="cogpit.pages", name=game):
        found = find_spec(entry.module)
        if not (found and found.submodule_search_locations):
            raise Mistake(f"the entry point cogpit.pages of {game} must name a folder, not {entry.value}")
        return Path(next(iter(found.submodule_search_locations)))
    return None


def _modules(prefix: str, folder: Path) -> dict[str, str]:
    """Returns a `data:` URL for each JavaScript file in the folder, keyed by its import name `PREFIX/STEM`."""
    return {
        f"{prefix}/{module.stem}": f"data:text/javascript;base64,{base64.b64encode(module.read_bytes()).decode()}"
        for module in sorted(folder.glob("*.js"))
    }


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


@cache
def _head(entry: str, game: str) -> str:
    """Returns the start of the HTML page that runs the JavaScript module `entry`, with all scripts and styles inlined.

    Its import map names Cogpit's modules `cogpit/NAME`, and the game's own modules `cogpit/game/NAME`.
    The element `precision` tells dom.js how the game's scores are written.
    """
    modules = _modules("cogpit", _WEB) | _modules("cogpit/game", _WEB / "plain")
    sheets = [_WEB / "style.css", _WEB / "reports.css"]
    if folder := entry.rpartition("/")[0]:  # a subfolder's files go only into the pages that start there
        modules |= _modules(f"cogpit/{folder}", _WEB / folder)
        sheets += sorted((_WEB / folder).glob("*.css"))
    if own := game_folder(game):
        modules |= _modules("cogpit/game", own)
        sheets += sorted(own.glob("*.css"))
    imports, start = json.dumps({"imports": modules}), f'import "cogpit/{entry}";'
    scripts = f"script-src data: {_hash(imports)} {_hash(start)}"
    policy = f"default-src 'none'; {scripts}; style-src 'unsafe-inline'; img-src data:; connect-src 'self'"
    style = "".join(sheet.read_text(encoding="utf-8-sig") for sheet in sheets)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
<title>Cogpit</title>
<style>{style}</style>
<script type="application/json" id="precision">{json.dumps(Precision.of_scores(game)._asdict())}</script>
<script type="importmap">{imports}</script>
<script type="module">{start}</script>
<body><noscript>This page needs JavaScript.</noscript>
"""


def _pieces(entry: str, game: str, data: Iterable[str]) -> Iterator[str]:
    yield f'{_head(entry, game)}<script type="application/json" id="data">'
    # With no "<" left, no player's text can end the script element.
    yield from (piece.replace("<", "\\u003c") for piece in data)
    yield "</script></body></html>\n"


def page(entry: str, game: str, data: object = None) -> str:
    """Returns a whole HTML page that runs the JavaScript module `entry`, with `data` embedded as JSON."""
    return "".join(_pieces(entry, game, [json.dumps(data)]))


def lines_of(replay: Replay) -> list[object]:
    """Returns a replay's header, turns and any results as one list, which is the form that match.js reads."""
    ending = [{"results": replay.results}] if replay.results else []
    return [replay.header, *replay.turns, *ending]


def marks_of(replay: Replay) -> list[object]:
    """Returns the line that tells a viewer which claims were false, or no line if none was."""
    claims = false_claims_in(replay)
    return [{"false_claims": claims}] if claims else []


def replay_page(replay: Replay) -> str:
    return page("viewer", replay.header["game"], [*lines_of(replay), *marks_of(replay)])


def report_data(part: object) -> Any:
    """Converts a report, or a part of one, to the JSON data that report.js draws.

    Each table, heading, card and link becomes an object whose `type` is its class's name.
    """
    if isinstance(part, Grid | Heading | Card | Link):
        fields = {key: report_data(value) for key, value in part._asdict().items()}
        return {"type": type(part).__name__, **fields}
    return list(map(report_data, part)) if isinstance(part, list | tuple) else part


class ReplayFile(Spectator):
    """A spectator that writes `replay.html` in a match's folder when the match ends.

    It copies the replay a line at a time, so that a long match with no talk to check needs little memory.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._has_speech = False

    def turn(self, turn: Turn) -> None:
        self._has_speech |= any(event["type"] == "say" for event in turn["events"])

    def _marks(self) -> list[object]:
        return marks_of(read_replay(self._folder)) if self._has_speech else []

    def end(self, results: Results) -> None:
        with (self._folder / REPLAY).open(encoding="utf-8") as replay:
            lines = (("," if number else "[") + line for number, line in enumerate(replay))
            marks = (f",{json.dumps(line)}" for line in self._marks())
            pieces = _pieces("viewer", results["game"], itertools.chain(lines, marks, "]"))
            write_whole(self._folder / "replay.html", pieces)
