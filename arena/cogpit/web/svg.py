"""Charts as SVG files that stand alone: dark on white, with no style sheet, and with any text escaped."""

import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from cogpit.formatting import printable

INK, DIM, GRID = "#1a1a1a", "#595959", "#e3e3e3"
FONT_SIZE = 12
# About how wide a letter is, for laying text out.
LETTER = 6.6

Point = tuple[float, float]


def element(tag: str, content: str = "", **attributes: object) -> str:
    written = "".join(
        f' {name.replace("_", "-")}="{f"{value:.1f}" if isinstance(value, float) else value}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{written}>{content}</{tag}>"


def text(x: float, y: float, words: str, anchor: str = "start", fill: str = INK, **attributes: object) -> str:
    return element("text", escape(printable(words)), x=x, y=y, text_anchor=anchor, fill=fill, **attributes)


def line(points: Iterable[Point], colour: str, width: float = 1, dashes: str = "none") -> str:
    return element(
        "polyline",
        points=_written(points),
        fill="none",
        stroke=colour,
        stroke_width=width,
        stroke_dasharray=dashes,
    )


def area(points: Iterable[Point], colour: str) -> str:
    return element("polygon", points=_written(points), fill=colour)


def _written(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def document(title: str, width: int, height: int, parts: Iterable[str]) -> str:
    content = [
        element("title", escape(printable(title))),
        element("rect", width=width, height=height, fill="white"),
        *parts,
    ]
    font = {"font_family": "Helvetica, Arial, sans-serif", "font_size": FONT_SIZE}
    frame = {"viewBox": f"0 0 {width} {height}", "width": width, "height": height, "role": "img"}
    return element("svg", "\n".join(content), xmlns="http://www.w3.org/2000/svg", **frame, **font)


class Axis(NamedTuple):
    """It runs from the first tick to the last, and from one place in the picture to another."""

    ticks: Sequence[float]
    start: float
    end: float
    is_logarithmic: bool = False

    def place(self, value: float) -> float:
        """A value beyond either end is drawn at that end."""
        low, high = self.ticks[0], self.ticks[-1]
        value = min(high, max(low, value))
        if self.is_logarithmic:
            value, low, high = map(math.log, (value, low, high))
        return self.start + (self.end - self.start) * (value - low) / (high - low)


def round_ticks(values: Sequence[float], count: int) -> list[float]:
    """About so many steps, which cover the values."""
    low, high = min(values), max(values)
    rough = ((high - low) or abs(high) or 1) / count
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
    first = math.floor(low / step)
    return [round(step * number, 10) for number in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def powers_of_ten(values: Sequence[float]) -> list[float]:
    """Those that cover the values above zero."""
    positive = [value for value in values if value > 0] or [1]
    first = math.floor(math.log10(min(positive)))
    return [10.0**power for power in range(first, max(first + 1, math.ceil(math.log10(max(positive)))) + 1)]


def tick_label(value: float) -> str:
    return f"{value:,.10g}"
