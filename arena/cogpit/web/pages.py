"""Makes each page one file, which works offline and can load nothing."""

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

from cogpit.formatting import Card, Grid, Heading, Link, rounded_alike
from cogpit_referee.match.loop import Spectator
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import Results
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.records import REPLAY, write_whole

_WEB = Path(__file__).with_name("static")


def game_folder(game: str) -> Path | None:
    """The folder with the game's picture.js, form.js and style.css, which `cogpit.pages` names as a package."""
    for entry in entry_points(group="cogpit.pages", name=game):
        found = find_spec(entry.module)
        if not (found and found.submodule_search_locations):
            raise Mistake(f"the entry point cogpit.pages of {game} must name a folder, not {entry.value}")
        return Path(next(iter(found.submodule_search_locations)))
    return None


def _modules(prefix: str, folder: Path) -> dict[str, str]:
    """By name, a URL that holds each module as it is."""
    return {
        f"{prefix}/{module.stem}": f"data:text/javascript;base64,{base64.b64encode(module.read_bytes()).decode()}"
        for module in sorted(folder.glob("*.js"))
    }


def _hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


@cache
def _head(entry: str, game: str) -> str:
    """An import map names the viewer's modules `cogpit/NAME`, and the game's own `cogpit/game/NAME`."""
    modules = _modules("cogpit", _WEB) | _modules("cogpit/game", _WEB / "plain")
    sheets = [_WEB / "style.css", _WEB / "reports.css"]
    if folder := entry.rpartition("/")[0]:  # what is in a folder goes only into that folder's pages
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
    """The page that runs the module `entry` on the data."""
    return "".join(_pieces(entry, game, [json.dumps(data)]))


def lines_of(replay: Replay) -> list[object]:
    """The replay's lines, as match.js takes them."""
    ending = [{"results": replay.results}] if replay.results else []
    return [replay.header, *replay.turns, *ending]


def replay_page(replay: Replay) -> str:
    return page("viewer", replay.header["game"], lines_of(replay))


def report_data(part: object) -> Any:
    """A report, or a part of one, as JSON for report.js. Each named tuple becomes an object with its `type`."""
    if isinstance(part, Grid):
        part = rounded_alike(part)
    if isinstance(part, Grid | Heading | Card | Link):
        fields = {key: report_data(value) for key, value in part._asdict().items()}
        return {"type": type(part).__name__, **fields}
    return list(map(report_data, part)) if isinstance(part, list | tuple) else part


class ReplayFile(Spectator):
    """Writes `replay.html`, a line at a time, so that a long match takes no more memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def end(self, results: Results) -> None:
        with (self._folder / REPLAY).open(encoding="utf-8") as replay:
            lines = (("," if number else "[") + line for number, line in enumerate(replay))
            pieces = _pieces("viewer", results["game"], itertools.chain(lines, "]"))
            write_whole(self._folder / "replay.html", pieces)
