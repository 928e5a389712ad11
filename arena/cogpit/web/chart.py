"""Draws line charts, interval charts and interaction plots as stand-alone SVG files, with all text escaped.

Only charts that must be written to a file are drawn here, because no browser is at hand then. Every chart that a
page lays out is drawn by `static/chart.js`, which chooses its ticks by the same rule.
"""

import math
import textwrap
from collections.abc import Iterable, Sequence
from html import escape
from statistics import median_low
from typing import NamedTuple

from rich.cells import cell_len

from cogpit.formatting import Precision, printable
from cogpit.stats.intervals import Estimate

INK, BLUE = "#1a1a1a", "#0b5394"
_DIM, _GRID, _BANDS = "#595959", "#e3e3e3", ("#d6e4f3", "#a3c2e4")
# These are in pixels. _LINE is the height of a line of text.
_WIDTH, _LINE, _PLOT_HEIGHT, _WIDEST_LABEL = 960, 15, 144, 400
# An interval that is this many times as wide as the middle one may run off its chart, which it would otherwise flatten.
ERRATIC = 5


class Pen(NamedTuple):
    """The style in which a line is drawn. `dashes` is an SVG dash pattern."""

    colour: str
    width: float = 1
    dashes: str = "none"


# Lines that must be told apart, in print and without colour vision too.
PENS = (
    *(Pen(BLUE, 2.2), Pen("#007a5a", 1.6, "7 3"), Pen("#c4500a", 1.6, "8 3 2 3"), Pen("#8a3f9e", 2, "2 3")),
    *(
        Pen(INK, 1.2),
        Pen("#a37400", 2.2, "12 4"),
        Pen("#2a8fc7", 1.6, "4 2"),
        Pen("#b0245c", 1.6, "8 2 2 2 2 2"),
    ),
)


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
    # If it is given, it is marked with an upright stroke.
    median: float | None = None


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
    size = max(abs(low), abs(high))
    rough = max(1e-300, (high - low if high - low > 1e-9 * size else size or 1) / count)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
    first = math.floor(low / step)
    return [
        float(f"{step * number:.13g}") for number in range(first, max(first + 1, math.ceil(high / step)) + 1)
    ]


def powers_of_ten(values: Sequence[float]) -> list[float]:
    """Returns ticks for a logarithmic axis: powers of ten that cover all the positive values."""
    positive = [value for value in values if value > 0] or [1]
    first = math.floor(math.log10(min(positive)))
    last = max(first + 1, math.ceil(math.log10(max(positive))))
    step = math.ceil((last - first) / 7)
    return [10.0**power for power in range(first, last + step, step)]


def interval_chart(title: str, bars: Sequence[Bar], precision: Precision, *, marks_zero: bool = False) -> str:
    """Returns an SVG chart with a row for each bar's mean and interval. `marks_zero` adds a dark line at zero.

    A bar that runs off the axis ends in an arrow, and its label gives its mean and interval.
    """
    ticks = round_ticks(_ends_to_show(bars) + [0] * marks_zero, 6)
    labels = []
    for label, (mean, low, high), *_ in bars:
        is_cut = any(not ticks[0] <= end <= ticks[-1] for end in (mean, low, high) if end is not None)
        numbers = ", interval ".join(filter(None, [precision.mean(mean), precision.interval(low, high)]))
        labels.append(_wrapped(f"{label}: {numbers}" if is_cut else label, _WIDEST_LABEL))
    left, overhang = 8 + max(_width_of(line) for lines in labels for line in lines), _widest_tick(ticks) / 2
    bottom = sum(_LINE * len(lines) + 8 for lines in labels) + 4
    x, y, parts = _Scale(ticks[0], ticks[-1], left + 16 + overhang / 2, _WIDTH - 12 - overhang), 4.0, []
    for place, tick in enumerate(ticks):
        parts.append(_line([(x(tick), 0), (x(tick), bottom)], Pen(INK if marks_zero and not tick else _GRID)))
        if place % math.ceil((2 * overhang + 6) * (len(ticks) - 1) / (x.end - x.start)) == 0:
            parts.append(_tick(x(tick), bottom + 16, tick))
    for lines, bar in zip(labels, bars, strict=True):
        height = _LINE * len(lines) + 8
        parts += [*_lines_of_text(left, y + _LINE, lines, "end"), *_bar(bar, x, y + height / 2)]
        y += height
    return _document(title, bottom + 26, parts)


def _ends_to_show(bars: Sequence[Bar]) -> list[float]:
    """Returns the values that an interval chart's axis must cover: all, unless a few bars would flatten the rest."""
    ends = [[end for end in (*bar.estimate, bar.median) if end is not None] for bar in bars]
    widths = [max(own) - min(own) for own in ends]
    widest = ERRATIC * median_low([width for width in widths if width] or [0])
    calm = [end for own, width in zip(ends, widths, strict=True) if width <= widest for end in own]
    calm += [bar.median for bar in bars if bar.median is not None]
    every = [end for own in ends for end in own]
    return calm if max(every) - min(every) > 3 * (max(calm) - min(calm)) else every


def _bar(bar: Bar, x: _Scale, y: float) -> list[str]:
    (mean, low, high), colour, parts = bar.estimate, BLUE if bar.is_filled else _DIM, []
    if low is not None and high is not None:
        parts.append(_line([(x(low), y), (x(high), y)], Pen(colour, 2)))
        for end, way in ((low, -1), (high, 1)):
            if not x.low <= end <= x.high:
                tip = x(end)
                parts.append(
                    _line([(tip - 6 * way, y - 4), (tip, y), (tip - 6 * way, y + 4)], Pen(colour, 2))
                )
    if bar.median is not None:
        parts.append(_line([(x(bar.median), y - 8), (x(bar.median), y + 8)], Pen(INK, 1.5)))
    if x.low <= mean <= x.high:
        fill = colour if bar.is_filled else "white"
        parts.append(_element("circle", cx=x(mean), cy=y, r=4, fill=fill, stroke=colour, stroke_width=1.5))
    return parts


def line_chart(title: str, panels: Sequence[Panel], legend: Sequence[tuple[str, Pen]]) -> str:
    """Returns an SVG chart with the panels side by side, and the legend below them.

    A panel with the same y ticks as the one on its left shares that panel's labels.
    """
    margins = [
        _widest_tick(panel.y_ticks) + 10 if not place or panel.y_ticks != panels[place - 1].y_ticks else 0
        for place, panel in enumerate(panels)
    ]
    width = (_WIDTH - 24 - sum(margins)) / len(panels)
    titles = [_wrapped(panel.title, width - 8) for panel in panels]
    top, parts = _LINE * max(map(len, titles)) + 10, []
    for place, (panel, lines) in enumerate(zip(panels, titles, strict=True)):
        left = 4 + sum(margins[: place + 1]) + width * place
        x = _Scale(0, panel.last_x, left, left + width - 16)
        y = _Scale(panel.y_ticks[0], panel.y_ticks[-1], top + _PLOT_HEIGHT, top, panel.is_logarithmic)
        parts += _lines_of_text((x.start + x.end) / 2, top - 9 - _LINE * (len(lines) - 1), lines, "middle")
        parts += [*_y_axis(panel.y_ticks, x, y, has_labels=bool(margins[place])), *_plot(panel, x, y)]
    return _with_legend(title, parts, top + _PLOT_HEIGHT + 54, legend)


def _plot(panel: Panel, x: _Scale, y: _Scale) -> list[str]:
    def points(values: Sequence[float]) -> list[tuple[float, float]]:
        return [(x(place), y(value)) for place, value in enumerate(values)]

    parts = []
    for place, name in enumerate(panel.x_names):  # on two rows, so that neighbours do not overlap
        parts.append(_text(x(place), y.start + 15 + 15 * (place % 2), name, "middle", _DIM, font_size=10.5))
    if not panel.x_names:
        ticks = [tick for tick in round_ticks([0, panel.last_x], 4) if tick in range(panel.last_x + 1)]
        parts += [_tick(x(tick), y.start + 15, tick) for tick in ticks]
        parts.append(_text((x.start + x.end) / 2, y.start + 30, panel.x_title, "middle", _DIM))
    for (lower, upper), colour in zip(panel.bands, _BANDS, strict=False):
        parts.append(_element("polygon", points=_joined(points(lower) + points(upper)[::-1]), fill=colour))
    return parts + [_line(points(values), pen) for values, pen in panel.lines]


def interaction_chart(
    title: str, x_title: str, x_names: Sequence[str], lines: Sequence[tuple[str, Sequence[Estimate | None]]]
) -> str:
    """Returns an SVG chart with a named line for each series, through its mean and interval at each of `x_names`."""
    known = [estimate for _, estimates in lines for estimate in estimates if estimate]
    means = [estimate.mean for estimate in known]
    ticks = round_ticks([*_ends_to_show([Bar("", estimate, True) for estimate in known]), *means], 5)
    x = _Scale(-0.5, len(x_names) - 0.5, _widest_tick(ticks) + 14, _WIDTH - 12)
    y, room = _Scale(ticks[0], ticks[-1], 12 + 1.6 * _PLOT_HEIGHT, 12), (x.end - x.start) / len(x_names)
    labels, parts = [_wrapped(name, room - 8) for name in x_names], _y_axis(ticks, x, y, has_labels=True)
    for place, label in enumerate(labels):
        parts += _lines_of_text(x(place), y.start + 18, label, "middle")
    for number, ((_, estimates), pen) in enumerate(zip(lines, PENS, strict=False)):
        shift = (number - (len(lines) - 1) / 2) * min(
            8, room / 2 / len(lines)
        )  # so that no interval hides another
        points = [(x(place) + shift, estimate) for place, estimate in enumerate(estimates) if estimate]
        parts.append(_line([(across, y(estimate.mean)) for across, estimate in points], pen))
        for across, (mean, low, high) in points:
            if low is not None and high is not None:
                parts.append(_line([(across, y(low)), (across, y(high))], Pen(pen.colour, 1.2)))
                for end, way in ((low, 1), (high, -1)):
                    if not y.low <= end <= y.high:
                        arrow = [
                            (across - 4, y(end) - 6 * way),
                            (across, y(end)),
                            (across + 4, y(end) - 6 * way),
                        ]
                        parts.append(_line(arrow, Pen(pen.colour, 1.2)))
            parts.append(_element("circle", cx=across, cy=y(mean), r=3.5, fill=pen.colour))
    below = y.start + 22 + _LINE * max(map(len, labels))
    parts.append(_text((x.start + x.end) / 2, below, x_title, "middle", _DIM))
    return _with_legend(
        title, parts, below + 24, [(name, pen) for (name, _), pen in zip(lines, PENS, strict=False)]
    )


def _y_axis(ticks: Sequence[float], x: _Scale, y: _Scale, *, has_labels: bool) -> list[str]:
    grid = [_line([(x.start, y(tick)), (x.end, y(tick))], Pen(_GRID)) for tick in ticks]
    return grid + [_tick(x.start - 6, y(tick) + 4, tick, "end") for tick in ticks if has_labels]


def _with_legend(title: str, parts: list[str], y: float, legend: Sequence[tuple[str, Pen]]) -> str:
    """Returns the whole chart, with the legend in as many rows as it needs, the first of them at `y`."""
    x, bottom = 8.0, y
    for words, pen in legend:
        lines = _wrapped(words, _WIDTH - 60)
        width = 48 + max(map(_width_of, lines))
        if x > 8 and x + width > _WIDTH:
            x, y = 8, bottom + _LINE + 3
        parts += [_line([(x, y - 4), (x + 28, y - 4)], pen), *_lines_of_text(x + 34, y, lines)]
        x, bottom = x + width, max(bottom, y + _LINE * (len(lines) - 1))
    return _document(title, bottom + 12, parts)


def _document(title: str, body_height: float, parts: Iterable[str]) -> str:
    """Returns the SVG text of a chart with that title above its parts, whose coordinates begin below the title."""
    lines = _wrapped(title, (_WIDTH - 16) / 1.15)  # bold letters are wider
    top = 16 + _LINE * len(lines)
    height = math.ceil(top + body_height)
    content = [
        _element("title", escape(printable(title))),
        _element("rect", width=_WIDTH, height=height, fill="white"),
        _element("g", "\n".join(_lines_of_text(8, 20, lines)), font_weight="bold"),
        _element("g", "\n".join(parts), transform=f"translate(0 {top})"),
    ]
    font = {"font_family": "Helvetica, Arial, sans-serif", "font_size": 12}
    frame = {"viewBox": f"0 0 {_WIDTH} {height}", "width": _WIDTH, "height": height, "role": "img"}
    return _element("svg", "\n".join(content), xmlns="http://www.w3.org/2000/svg", **frame, **font)


def _width_of(text: str) -> float:
    """Returns about how many pixels wide the text is in DejaVu Sans, the widest font that is likely to stand in."""

    def of_letter(letter: str) -> float:
        if letter in "ijlftr .,:;'|!()-":
            return 4.9
        return (
            12.5
            if letter in "MWmw@%#+<=>^~" or cell_len(letter) > 1
            else 7.7
            if letter.isascii() and not letter.isupper()
            else 9.6
        )

    return sum(map(of_letter, text))


def _wrapped(text: str, room: float) -> list[str]:
    """Returns the text as lines that each fit in `room` pixels."""
    text = printable(text)
    lines, letters = [text], len(text)
    while (widest := max(map(_width_of, lines))) > room and letters > 1:
        letters = max(1, min(letters - 1, int(letters * room / widest)))
        lines = textwrap.wrap(text, letters) or [""]
    return lines


def _tick_label(value: float) -> str:
    return f"{value:,.13g}"


def _widest_tick(ticks: Iterable[float]) -> float:
    return max(_width_of(_tick_label(tick)) for tick in ticks)


def _tick(x: float, y: float, value: float, anchor: str = "middle") -> str:
    return _text(x, y, _tick_label(value), anchor, _DIM)


def _lines_of_text(x: float, y: float, lines: Sequence[str], anchor: str = "start") -> list[str]:
    return [_text(x, y + _LINE * number, line, anchor) for number, line in enumerate(lines)]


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
