"""Reports and replays as HTML for a notebook's cell."""

from collections.abc import Sequence
from html import escape

from cogpit.formatting import Grid, Report, printable, spelled_out

REPLAY_HEIGHT = 760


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
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:{side}">{_text(cell)}</{tag}>' for side, cell in pairs)
            + "</tr>"
        )

    body = "".join(line("td", row) for row in grid.rows)
    return f"<table><thead>{line('th', grid.headings)}</thead><tbody>{body}</tbody></table>"


def framed(page: str) -> str:
    """The page in a sandbox, from which its scripts cannot reach the notebook."""
    style = f"width:100%; height:{REPLAY_HEIGHT}px; border:0"
    return f'<iframe title="Replay" sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'
