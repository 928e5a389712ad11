"""Formats numbers, tables and reports for people to read, and escapes any text that came from a player."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rich.console import Console

# These characters are invisible, but emoji and some scripts are spelled with them.
_JOINERS = "\u200c\u200d"
# A number that is smaller than this is shown as zero.
ROUNDING_ERROR = 1e-10
# The default of 28 digits is too few for a huge number in a report that also has tiny ones.
_ROUNDING = Context(prec=60, rounding=ROUND_HALF_UP)
# Where there is no terminal, a table is wrapped only past this width.
PAGE_WIDTH = 240
# Where the language's list separator is a semicolon, a spreadsheet begins a cell after each, and after a line break.
FORMULA_START = re.compile(r'(?:\A|(?<=[;\n]))(?=[\s"]{0,200}[=+@-])')


class Grid(NamedTuple):
    """A table in a report, with its headings and rows."""

    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    # The headings of the columns that are aligned to the right.
    right: Sequence[str] = ()


class Heading(NamedTuple):
    """The title of what follows it in a report."""

    text: str


class Link(NamedTuple):
    """Text in a report that a page shows as a link to a match or a turn. If `match` is None, it is the page's own."""

    text: str
    match: str | None = None
    slot: int | None = None
    turn: int | None = None

    def __str__(self) -> str:
        return self.text

    def prefixed(self, words: str) -> "Link":
        return self._replace(text=f"{words} of {self.text}")


class Card(NamedTuple):
    """One decision in a report: a link to it, its outcome, and some lines of detail with captions."""

    link: Link
    outcome: str
    lines: Sequence[tuple[str, str]]
    costly: bool


# A report is a list of parts, and a str is a line of text. A terminal, a notebook and a page show the same report.
Report = Sequence[Grid | Heading | Card | str]


def headed(title: str, parts: Report) -> Report:
    """Returns a heading followed by the parts, without any empty tables. Returns [] if no part is left."""
    shown = [part for part in parts if not isinstance(part, Grid) or part.rows]
    return [Heading(title), *shown] if shown else []


def spelled_out(report: Report) -> Iterator[Grid | str]:
    """Yields the report as only tables and lines of text, by turning its headings and cards into lines."""
    for part in report:
        if isinstance(part, Heading):
            yield from ("", f"{part.text}:")
        elif isinstance(part, Card):
            yield f"{part.link}: {part.outcome}"
            yield from (f"  {caption}: {text}" for caption, text in part.lines)
        else:
            yield part


def printable(text: object, keep: str = "") -> str:
    """Returns the text with its control characters escaped, except those in `keep`."""
    text, kept = str(text), _JOINERS + keep
    if text.replace(keep, "").isprintable():
        return text
    return "".join(char if char.isprintable() or char in kept else ascii(char)[1:-1] for char in text)


def spreadsheet_cell(cell: object, keep: str = "") -> object:
    """Returns the cell made safe for a spreadsheet: text that would run as a formula gets an apostrophe first."""
    return FORMULA_START.sub("'", printable(cell, keep)) if isinstance(cell, str) else cell


def as_text(report: Report) -> str:
    from rich.console import Console

    text = io.StringIO()
    write_report(report, Console(file=text, width=PAGE_WIDTH, color_system=None, force_jupyter=False))
    return text.getvalue().rstrip()


def write_report(report: Report, console: "Console") -> None:
    from rich.table import Column, Table
    from rich.text import Text

    def plain(cell: object) -> Text:
        return Text(printable(cell))

    for part in spelled_out(report):
        if isinstance(part, str):
            console.print(plain(part), soft_wrap=True)
            continue
        columns = [
            Column(plain(heading), justify="right" if heading in part.right else "left", overflow="fold")
            for heading in part.headings
        ]
        table = Table(*columns, box=None, pad_edge=False)
        for row in part.rows:
            table.add_row(*map(plain, row))
        console.print(table)


class Precision(NamedTuple):
    """How one quantity, such as a game's score, is written wherever it appears."""

    decimals: int
    # Whether its value in one match is a whole count. A mean of counts still has decimals.
    is_a_count: bool = False

    @classmethod
    def of_scores(cls, game: str) -> "Precision":
        """Returns the precision of that game's scores. A stored match may be of a game that is not installed."""
        from cogpit_referee.registry import find_game, game_names

        if game not in game_names():
            return cls(2)
        return cls(find_game(game).score_decimals, find_game(game).scores_are_counts)

    @classmethod
    def fitting(cls, values: Iterable[float], *, is_a_count: bool = False) -> "Precision":
        """Returns a precision for a quantity that is not a score, with which none of these values shows as zero."""
        sizes = [abs(value) for value in values if ROUNDING_ERROR < abs(value) < math.inf] or [0]
        usual = 1 if max(sizes) >= 10 or (is_a_count and max(sizes) > 1) else 3
        if not 0 < min(sizes) < 10**-usual:
            return cls(usual, is_a_count)
        return cls(1 - math.floor(math.log10(min(sizes))), is_a_count)

    def mean(self, value: float | None) -> str:
        """Formats a mean, or a difference of means. None becomes ""."""
        return "" if value is None else _rounded(value, self.decimals)

    def single(self, value: float | None) -> str:
        """Formats the value in one match. None becomes ""."""
        is_whole = value is not None and self.is_a_count and float(value).is_integer()
        return self._replace(decimals=0).mean(value) if is_whole else self.mean(value)

    def size(self, value: float) -> str:
        """Formats the size of a gain or a loss for a sentence. A tiny one becomes, say, "less than 0.1"."""
        is_hidden = value and self._shows_as_zero(value)
        return f"less than {self.mean(10**-self.decimals)}" if is_hidden else self.mean(abs(value))

    def interval(self, low: float | None, high: float | None) -> str:
        """Formats an interval. If rounding hides that the interval excludes zero, the text says so."""
        if low is None or high is None:
            return ""
        text = f"{self.mean(low)} to {self.mean(high)}"
        if low > 0 and self._shows_as_zero(low):
            return f"{text} (above 0)"
        return f"{text} (below 0)" if high < 0 and self._shows_as_zero(high) else text

    def _shows_as_zero(self, value: float) -> bool:
        return not float(self.mean(value))


def setting_as_text(value: object) -> str:
    """Returns a setting's value as `--set` takes it, such as "true" or "2,1.5,1,0.25"."""
    if isinstance(value, list | tuple):
        return ",".join(map(setting_as_text, value))
    return str(value).lower() if isinstance(value, bool) or value is None else str(value)


def setting_in_short(value: object) -> str:
    """Returns the same text as `setting_as_text`, but with no ".0" after a whole number."""
    return re.sub(r"\.0(?=,|$)", "", setting_as_text(value))


def listed(words: Sequence[str]) -> str:
    """Joins one word or more as a sentence would, as in "a, b and c"."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else words[0]


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if count == 1 else f"{count} {plural or noun + 's'}"


def dollars(amount: float | None, places: int = 4) -> str:
    return "unknown" if amount is None else f"${amount:.{places}f}"


def coarse_figures(values: Sequence[float | None]) -> list[str]:
    """Formats a column of numbers with the same 0 to 2 decimals, fewer for larger numbers. None becomes ""."""
    known = [value for value in values if value is not None]
    middle = median(map(abs, known)) if known else 0
    if middle >= 10 or all(float(value).is_integer() for value in known):
        places = 0
    else:
        places = 1 if max(map(abs, known)) >= 1 else 2
    return ["" if value is None else _rounded(value, places) for value in values]


def plain_figure(value: float) -> str:
    """Formats a number to two decimals with no trailing zeros, for arithmetic that a reader may check."""
    return _rounded(value, 2).rstrip("0").removesuffix(".")


def _rounded(value: float, places: int) -> str:
    """Formats a number, rounding half away from zero as the web pages do. Python's formats round half to even."""
    if not abs(value) < 1e20:
        return str(value)
    # Adding zero turns -0.0 into 0.0.
    return f"{_ROUNDING.add(_ROUNDING.quantize(Decimal(value), Decimal(10) ** -places), 0):f}"


def share(part: float) -> str:
    """Formats a fraction as a whole percentage. Only 0 is shown as "0%", and only 1 as "100%"."""
    if 0.995 <= part < 1:
        return ">99%"
    return "<1%" if 0 < part < 0.01 else f"{_rounded(100 * part, 0)}%"


def on_matches_left_out(count: int, what_was_cut: str) -> str:
    return (
        f"These results leave out {counted(count, 'finished match', 'finished matches')}, because the number of "
        f"{what_was_cut} was reduced. If you chose that number after seeing the results, they may be luck."
    )
