"""Makes each page one file, which works offline and can load nothing."""

import base64
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from cogpit_referee.formats import Results
from cogpit_referee.match import Spectator
from cogpit_referee.records import REPLAY, write_whole

_WEB = Path(__file__).with_name("web")


@cache
def _head(entry: str) -> str:
    """The modules go in as they are. An import map gives each its name, `cogpit/NAME`."""
    urls = {
        f"cogpit/{module.stem}": f"data:text/javascript;base64,{base64.b64encode(module.read_bytes()).decode()}"
        for module in sorted(_WEB.glob("*.js"))
    }
    imports, start = json.dumps({"imports": urls}), f'import "cogpit/{entry}";'
    hashes = " ".join(
        f"'sha256-{base64.b64encode(hashlib.sha256(s.encode()).digest()).decode()}'" for s in (imports, start)
    )
    policy = f"default-src 'none'; script-src data: {hashes}; style-src 'unsafe-inline'; img-src data:"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="{policy}; connect-src 'self'">
<link rel="icon" href="data:,">
<title>Cogpit</title>
<style>{(_WEB / "style.css").read_text(encoding="utf-8")}</style>
<script type="importmap">{imports}</script>
<script type="module">{start}</script>
<body><noscript>This page needs JavaScript.</noscript>
"""


def _pieces(entry: str, data: Iterable[str]) -> Iterator[str]:
    yield f'{_head(entry)}<script type="application/json" id="data">'
    # With no "<" left, no player's text can end the script element.
    yield from (piece.replace("<", "\\u003c") for piece in data)
    yield "</script></body></html>\n"


def page(entry: str, data: object = None) -> str:
    """The page that runs the module `entry` on the data."""
    return "".join(_pieces(entry, [json.dumps(data)]))


class ReplayFile(Spectator):
    """Writes `replay.html`, a line at a time, so that a long match takes no more memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def end(self, results: Results) -> None:
        with (self._folder / REPLAY).open(encoding="utf-8") as replay:
            lines = (("," if number else "[") + line for number, line in enumerate(replay))
            write_whole(self._folder / "replay.html", _pieces("viewer", itertools.chain(lines, "]")))
