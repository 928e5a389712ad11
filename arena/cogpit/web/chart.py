"""Draws line charts and interval charts as stand-alone SVG files: dark on white, with all text escaped.

Only charts that must be written to a file are drawn here, because no browser is at hand then. Every chart that a
page lays out is drawn by `static/chart.js`, which chooses its ticks by the same rule.
"""

import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from cogpit.formatting import printable
from cogpit.stats.intervals import Estimate

INK, BLUE = "#1a1a1a", "#0b5394"
_DIM, _GRID, _BANDS = "#595959", "#e3e3e3", ("#d6e4f3", "#a3c2e4")
# These are in pixels. _LETTER is about how wide a letter is, and _MARGIN is the room for a y axis's labels.
_WIDTH, _LETTER, _MARGIN, _ROW = 960, 6.6, 42, 22
_TOP, _BOTTOM, _HEIGHT = 52, 196, 262
_LONGEST_LABEL = 70


class Pen(NamedTuple):
    """The style in which a line is drawn. `dashes` is an SVG dash pattern."""

    colour: str
    width: float = 1
    dashes: str = "none"


class Panel(NamedTuple):
    """One of the plots that stand side by side in a line chart. Its x axis runs from 0 to `last_x`."""

    title: str
    last_x: int
    y_ticks: Sequence[float]
    # Each line has a value for each x. A later line is drawn over an earlier one.
    lines: Sequence[tuple[Sequence[float], Pen]]
    # The lower and upper edges of up to two shaded bands, the wider first.
    bands: Sequence[tuple[Sequence[float], Sequence[float]]] = ()
    x_title: str = ""
    # A name for each x, to show in place of numbers.
    x_names: Sequence[str] = ()
    is_logarithmic: bool = False


class Bar(NamedTuple):
    """One row of an interval chart. Its mean is a filled blue point if `is_filled`, or else a hollow grey one."""

    label: str
    estimate: Estimate
    is_filled: bool


class _Scale(NamedTuple):
    """A mapping from the values between `low` and `high` to the pixels between `start` and `end`."""

    low: float
    high: float
    start: float
    end: float
    is_logarithmic: bool = False

    def __call__(self, value: float) -> float:
        """Returns the value's position in pixels. A value beyond either end is placed at that end."""
        points = self.low, min(self.high, max(self.low, value)), self.high
        low, value, high = map(math.log, points) if self.is_logarithmic else points
        return self.start + (self.end - self.start) * (value - low) / (high - low)


def round_ticks(values: Sequence[float], count: int) -> list[float]:
    """Returns round numbers that cover the values in about `count` equal steps."""
    low, high = min(values), max(values)
    rough = ((high - low) or abs(high) or 1) / count
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
    first = math.floor(low / step)
    return [round(step * number, 10) for number in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def powers_of_ten(values: Sequence[float]) -> list[float]:
    """Returns ticks for a logarithmic axis: the powers of ten that cover all the positive values."""
    positive = [value for value in values if value > 0] or [1]
    first = math.floor(math.log10(min(positive)))
    return [10.0**power for power in range(first, max(first + 1, math.ceil(math.log10(max(positive)))) + 1)]


def interval_chart(title: str, bars: Sequence[Bar], *, marks_zero: bool = False) -> str:
    """Returns an SVG chart with a row for each bar's mean and interval. `marks_zero` adds a dark line at zero."""
    labels = [
        bar.label if len(bar.label) <= _LONGEST_LABEL else f"{bar.label[: _LONGEST_LABEL - 1]}…"
        for bar in bars
    ]
    left, bottom = 20 + _LETTER * max(map(len, labels)), 36 + _ROW * len(bars)
    ends = [end for bar in bars for end in bar.estimate if end is not None]
    ticks = round_ticks([*ends, 0] if marks_zero else ends, 6)
    x, parts = _Scale(ticks[0], ticks[-1], left + 14, _WIDTH - 36), []
    for tick in ticks:
        pen = Pen(INK if marks_zero and not tick else _GRID)
        parts += [_line([(x(tick), 32), (x(tick), bottom)], pen), _tick(x(tick), bottom + 16, tick)]
    for row, (label, (_, (mean, low, high), is_filled)) in enumerate(zip(labels, bars, strict=True)):
        y, colour = 36 + _ROW * (row + 0.5), BLUE if is_filled else _DIM
        parts.append(_text(left, y + 4, label, "end"))
        if low is not None and high is not None:
            parts.append(_line([(x(low), y), (x(high), y)], Pen(colour, 2)))
        fill = colour if is_filled else "white"
        parts.append(_element("circle", cx=x(mean), cy=y, r=4, fill=fill, stroke=colour, stroke_width=1.5))
    return _document(title, bottom + 26, parts)


def line_chart(title: str, panels: Sequence[Panel], legend: Sequence[tuple[str, Pen]]) -> str:
    """Returns an SVG chart with the panels side by side, and the legend below them.

    A panel with the same y ticks as the one on its left shares that panel's labels.
    """
    labelled = [not place or panel.y_ticks != panels[place - 1].y_ticks for place, panel in enumerate(panels)]
    width = (_WIDTH - 10 - _MARGIN * sum(labelled)) / len(panels)
    parts = []
    for place, panel in enumerate(panels):
        left = 4 + _MARGIN * sum(labelled[: place + 1]) + width * place
        parts += _panel(panel, left, left + width - 16, has_y_labels=labelled[place])
    x, y = 4.0 + _MARGIN, _HEIGHT - 12
    for words, pen in legend:
        parts += [_line([(x, y - 4), (x + 28, y - 4)], pen), _text(x + 34, y, words)]
        x += 44 + 0.9 * _LETTER * len(words)
    return _document(title, _HEIGHT, parts)


def _panel(panel: Panel, left: float, right: float, *, has_y_labels: bool) -> list[str]:
    x, middle = _Scale(0, panel.last_x, left, right), (left + right) / 2
    y = _Scale(panel.y_ticks[0], panel.y_ticks[-1], _BOTTOM, _TOP, panel.is_logarithmic)

    def points(values: Sequence[float]) -> list[tuple[float, float]]:
        return [(x(place), y(value)) for place, value in enumerate(values)]

    parts = [_text(middle, _TOP - 9, panel.title, "middle")]
    parts += [_line([(left, y(tick)), (right, y(tick))], Pen(_GRID)) for tick in panel.y_ticks]
    if has_y_labels:
        parts += [_tick(left - 6, y(tick) + 4, tick, "end") for tick in panel.y_ticks]
    for place, name in enumerate(panel.x_names):  # on two rows, so that neighbours do not overlap
        parts.append(_text(x(place), _BOTTOM + 15 + 15 * (place % 2), name, "middle", _DIM, font_size=10.5))
    if not panel.x_names:
        ticks = [tick for tick in round_ticks([0, panel.last_x], 4) if tick in range(panel.last_x + 1)]
        parts += [_tick(x(tick), _BOTTOM + 15, tick) for tick in ticks]
        parts.append(_text(middle, _BOTTOM + 30, panel.x_title, "middle", _DIM))
    for (lower, upper), colour in zip(panel.bands, _BANDS, strict=False):
        parts.append(_element("polygon", points=_joined(points(lower) + points(upper)[::-1]), fill=colour))
    return parts + [_line(points(values), pen) for values, pen in panel.lines]


def _document(title: str, height: int, parts: Iterable[str]) -> str:
    content = [
        _element("title", escape(printable(title))),
        _element("rect", width=_WIDTH, height=height, fill="white"),
        _text(8, 20, title, font_weight="bold"),
        *parts,
    ]
    font = {"font_family": "Helvetica, Arial, sans-serif", "font_size": 12}
    frame = {"viewBox": f"0 0 {_WIDTH} {height}", "width": _WIDTH, "height": height, "role": "img"}
    return _element("svg", "\n".join(content), xmlns="http://www.w3.org/2000/svg", **frame, **font)


def _tick(x: float, y: float, value: float, anchor: str = "middle") -> str:
    return _text(x, y, f"{value:,.10g}", anchor, _DIM)


def _text(
    x: float, y: float, words: str, anchor: str = "start", fill: str = INK, **attributes: object
) -> str:
    return _element("text", escape(printable(words)), x=x, y=y, text_anchor=anchor, fill=fill, **attributes)


def _line(points: Iterable[tuple[float, float]], pen: Pen) -> str:
    stroke = {"stroke": pen.colour, "stroke_width": pen.width, "stroke_dasharray": pen.dashes}
    return _element("polyline", "", points=_joined(points), fill="none", **stroke)


def _joined(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _element(tag: str, content: str = "", **attributes: object) -> str:
    written = "".join(
        f' {name.replace("_", "-")}="{f"{value:.1f}" if isinstance(value, float) else value}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{written}>{content}</{tag}>"
