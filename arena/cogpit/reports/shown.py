"""The base class of the results that the library returns and the command line prints, and their HTML for notebooks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape
from typing import Any

from cogpit.formatting import Grid, Report, as_text, printable, spelled_out

REPLAY_HEIGHT = 760
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$@]|:(?=\S)|(?<=www)\.|^[-+](?= )")


class Shown(ABC):
    """A result that the library returns. It prints as the command's output does, and shows as HTML in a notebook."""

    # Why it is not complete, or "".
    unfinished = ""
    # Why it should fail a build, or "": a comparison that fails its gate, or cases that fail.
    failure = ""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Returns the data that the command prints with `--json`."""

    @abstractmethod
    def _report(self) -> Report: ...

    def _stderr_lines(self, *, as_json: bool) -> list[str]:
        """Returns the lines that the command prints on standard error.

        JSON output has no caveats, so with `as_json` they are among these lines.
        """
        return []

    def to_markdown(self) -> str:
        """Returns what the command prints with `--markdown`."""
        parts = (
            _markdown_table(part) if isinstance(part, Grid) else _markdown_text(part)
            for part in spelled_out(self._report())
            if part
        )
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return as_text(self._report())

    def _repr_html_(self) -> str:
        return report_html(self._report())


def output_of(shown: Shown, *, as_json: bool) -> tuple[Report, list[str]]:
    """Returns what the command line prints of a result: its report, and the lines for standard error."""
    return shown._report(), shown._stderr_lines(as_json=as_json)


class DryRun(Shown):
    """A forecast of how many matches a command would play, and their cost, which is None if a model has no price."""

    def __init__(self, matches: int, cost_usd: float | None, report: Report) -> None:
        self._figures = {"matches": matches, "cost_usd": cost_usd}
        self._lines = report

    def to_dict(self) -> dict[str, Any]:
        return dict(self._figures)

    def _report(self) -> Report:
        return self._lines


def report_html(report: Report) -> str:
    parts = (
        _table(part) if isinstance(part, Grid) else f"<p>{_text(part)}</p>"
        for part in spelled_out(report)
        if part
    )
    # The classes keep a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _text(value: object) -> str:
    return escape(printable(value))


def _table(grid: Grid) -> str:
    sides = ["right" if heading in grid.right else "left" for heading in grid.headings]

    def line(tag: str, cells: Sequence[object]) -> str:
        pairs = zip(sides, cells, strict=True)
        inner = "".join(f'<{tag} style="text-align:{side}">{_text(cell)}</{tag}>' for side, cell in pairs)
        return f"<tr>{inner}</tr>"

    body = "".join(line("td", row) for row in grid.rows)
    return f"<table><thead>{line('th', grid.headings)}</thead><tbody>{body}</tbody></table>"


def _markdown_text(value: object) -> str:
    """Returns the text with a backslash before each mark that could begin markup, a link or a formula."""
    return _MARKUP.sub(r"\\\g<0>", printable(value).strip())


def _markdown_table(grid: Grid) -> str:
    rule = ["--:" if heading in grid.right else "---" for heading in grid.headings]
    headings, *rows = (map(_markdown_text, cells) for cells in (grid.headings, *grid.rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, rule, *rows))


def framed(page: str) -> str:
    """Returns HTML that shows the page in a sandboxed iframe, from which its scripts cannot reach the notebook."""
    style = f"width:100%; height:{REPLAY_HEIGHT}px; border:0"
    return f'<iframe title="Replay" sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'
