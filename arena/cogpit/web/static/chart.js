// Draws every chart that a browser lays out: lines, points and interval bars, on one kind of scale and axes.
// A chart is drawn at the width at which it is shown, so that its text stays legible.
// web/chart.py draws the charts that must be written to files, and chooses its ticks by the same rule.
import { colourOfPlace, figure, h, label, put, range, s } from "cogpit/dom";

// The text size for which a chart is laid out. In larger or smaller text, all of it is scaled.
const USUAL_TEXT = 15;
const [LEFT, RIGHT, ABOVE, BELOW] = [36, 12, 10, 22];

// Each line has a mark of its own, so that lines can be told apart without their colours.
const MARKS = [
  "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  "M-3.5-3.5h7v7h-7z",
  "M0-5l5 8.5h-10z",
  "M0-5.5l4 5.5-4 5.5-4-5.5z",
  "M0 5l5-8.5h-10z",
  "M-1.5-5h3v3.5H5v3H1.5V5h-3V1.5H-5v-3h3.5z",
];
const MARKS_ON_A_LINE = 6;

// Returns round numbers that cover the values in about `count` equal steps.
export function roundTicks(values, count) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const rough = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(low / step);
  const steps = Math.max(1, Math.ceil(high / step) - first);
  return range(steps + 1).map((index) => Number(((first + index) * step).toFixed(10)));
}

// Returns the linear function that takes `low` to `start` and `high` to `end`.
const scale = (low, high, start, end) => (value) =>
  high === low ? (start + end) / 2 : start + ((end - start) * (value - low)) / (high - low);

const wholeNumber = (tick) => Number.isInteger(tick) && String(tick);

// Returns an empty chart that fits the holder: its `element`, and the scales `x` and `y`.
// The x axis runs from `first` to `last`, and the y axis covers `values`. With no height, it takes the holder's.
// `xText` gives a tick's label, or nothing. `inset` is extra room around the plot, for large marks.
// `name` is what a screen reader says.
export function axes(holder, { name, first = 0, last, values, height, xText = wholeNumber, inset = 0 }) {
  const zoom = Number.parseFloat(getComputedStyle(holder).fontSize) / USUAL_TEXT || 1;
  const width = holder.clientWidth / zoom || 600;
  const tall = height ?? (holder.clientHeight / zoom || 200);
  const yTicks = roundTicks(values, tall < 130 ? 2 : 4);
  const [low, high] = [yTicks[0], yTicks.at(-1)];
  const margin = Math.max(LEFT, 10 + 8 * Math.max(...yTicks.map((tick) => String(tick).length)));
  const [left, right, bottom] = [margin + inset, width - RIGHT - inset, tall - BELOW - inset];
  const [x, y] = [scale(first, last, left, right), scale(low, high, bottom, ABOVE)];

  const grid = yTicks.map((tick) => [
    s("line", { x1: left, x2: right, y1: y(tick), y2: y(tick), class: tick ? "grid" : "grid zero" }),
    label(margin - 6, y(tick) + 4, tick, "tick end"),
  ]);
  const xLabels = roundTicks([first, last], width / 70)
    .filter((tick) => first <= tick && tick <= last && xText(tick))
    .map((tick) => label(x(tick), tall - 5, xText(tick), "tick middle"));
  const element = s(
    "svg",
    { viewBox: `0 0 ${width} ${tall}`, role: "img", "aria-label": name },
    grid,
    xLabels,
  );
  // Returns the x and y values at which a pointer is.
  const under = ({ clientX, clientY }) => {
    const point = new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM().inverse());
    return [scale(left, right, first, last)(point.x), scale(bottom, ABOVE, low, high)(point.y)];
  };
  return { element, x, y, under, high, last };
}

const mark = (place, [x, y], fill) =>
  s("path", { d: MARKS[place % MARKS.length], fill, transform: `translate(${x} ${y})` });
const pointsOf = ({ x, y }, values) => values.map((value, index) => [x(index), y(value)]);
const polyline = (points, kind, stroke) => s("polyline", { points: points.join(" "), stroke, class: kind });
const kindOf = ({ dashed }) => (dashed ? "series dashed" : "series");

// Each series has a name, a colour, and values by x from 0. The values past `upTo` show only faintly.
export function drawSeries(frame, series, upTo = frame.last) {
  const apart = Math.ceil(frame.last / MARKS_ON_A_LINE);
  return series.map((line, place) => {
    const whole = pointsOf(frame, line.values);
    const points = whole.slice(0, upTo + 1);
    const marked = points.filter(
      (_, index) => index % apart === place % apart || index === points.length - 1,
    );
    return [
      polyline(whole, "ahead", line.colour),
      polyline(points, kindOf(line), line.colour),
      marked.map((point) => mark(place, point, line.colour)),
    ];
  });
}

// Returns a legend. `sample` draws what stands before an entry's name, which by default is a patch of its colour.
export const legend = (entries, sample = ({ colour }) => h("i", { style: `background:${colour}` })) =>
  h(
    "div",
    { class: "legend" },
    entries.map((entry, place) => h("span", {}, sample(entry, place), entry.name)),
  );

function lineSample(line, place) {
  const stroke = s("path", { d: "M0 6H30", stroke: line.colour, class: kindOf(line) });
  return s("svg", { viewBox: "0 0 30 12", "aria-hidden": "true" }, stroke, mark(place, [15, 6], line.colour));
}

// Says what a chart of lines shows, for a screen reader.
function describeLines(title, lines) {
  const ranges = lines
    .filter(({ values }) => values.length)
    .map(
      ({ name, values }) =>
        `${name} between ${figure(Math.min(...values))} and ${figure(Math.max(...values))}`,
    );
  return `${title || "A chart of lines"}: ${ranges.join(", ") || "nothing yet"}`;
}

// Draws the series and their legend in the holder. The y axis reaches `top`, and covers the series of `beside` too.
export function lineChart(
  holder,
  series,
  { title, length, upTo = length, height = 190, top = 1, beside = [] },
) {
  const values = [0, top, ...[...series, ...beside].flatMap((line) => line.values)];
  const frame = axes(holder, {
    name: describeLines(title, series),
    last: Math.max(1, length),
    values,
    height,
  });
  frame.element.append(s("g", {}, drawSeries(frame, series, upTo)));
  put(holder, frame.element, legend(series, lineSample));
}

// Returns an element that calls `draw` with itself whenever it has a new size.
export function canvas(draw) {
  const holder = h("div", { class: "plot" });
  const watcher = new ResizeObserver(() => (holder.isConnected ? draw(holder) : watcher.disconnect()));
  watcher.observe(holder);
  return holder;
}

// A single dashed line is what all the others should follow. Several are paired with the solid lines, in order.
function coloured(lines) {
  const [solid, dashed] = [false, true].map((kind) => lines.filter((line) => line.dashed === kind));
  const colourOf = (line) => {
    if (!line.dashed) return colourOfPlace(solid.indexOf(line));
    return dashed.length > 1 ? colourOfPlace(dashed.indexOf(line)) : "var(--text)";
  };
  return lines.map((line) => ({ ...line, colour: colourOf(line) }));
}

// Returns a chart of a lesson's lines, which fills the room that its page gives it.
// What is higher than `top` runs off the chart. Each of `faint` is the values of a line that has no name.
export function lessonChart({ name, lines, top, bottom = 0, faint = [] }) {
  const all = lines.flatMap(({ values }) => values);
  const last = Math.max(1, ...lines.map(({ values }) => values.length - 1));
  const peak = Math.max(...all);
  return canvas((holder) => {
    const frame = axes(holder, {
      name: describeLines(name, lines),
      last,
      values: [Math.min(bottom, ...all), top ?? Math.max(1, peak)],
    });
    const background = faint.map((values) => polyline(pointsOf(frame, values), "faint"));
    frame.element.append(s("g", {}, background, drawSeries(frame, coloured(lines))));
    put(holder, frame.element, peak > frame.high && h("b", { class: "peak" }, `↑ ${Math.round(peak)}`));
  });
}

export const lessonLegend = (lines) => legend(coloured(lines), lineSample);

// Returns a chart with a dot for each pair of figures in `points`, and a ring for the benchmark's pair.
export function dotChart({ axes: [across, up], points, benchmark: [benchmark, ring] }) {
  const all = [...points, ring];
  const last = roundTicks([0, 1, ...all.map(([x]) => x)], 5).at(-1);
  const name = `${up} against ${across}: ${points.map(([x, y]) => `${figure(y)} at ${figure(x)}`).join(", ")}`;
  const chart = canvas((holder) => {
    const { element, x, y } = axes(holder, { name, last, values: [0, ...all.map(([, y]) => y)], inset: 10 });
    const dots = [...new Set(points.map(String))].map((place) => {
      const [[dx, dy], ...more] = points.filter((point) => String(point) === place);
      return [
        s("circle", { cx: x(dx), cy: y(dy), r: more.length ? 9 : 6, fill: "var(--accent)", opacity: 0.85 }),
        more.length > 0 && label(x(dx), y(dy) + 4, more.length + 1, "rank middle"),
      ];
    });
    const [cx, cy] = [x(ring[0]), y(ring[1])];
    const circle = s("circle", { cx, cy, r: 10, fill: "none", stroke: "var(--text)", "stroke-width": 2 });
    element.append(s("g", {}, dots, circle));
    put(holder, element);
  });
  const key = legend([{ name: "a student" }, { name: benchmark }], (_, place) =>
    place ? "○ " : h("span", { style: "color:var(--accent)" }, "● "),
  );
  return [
    h("figure", {}, h("figcaption", {}, up), chart),
    h("div", { class: "key" }, key, h("small", {}, `by ${across}`)),
  ];
}

// Each point is numbered, and named in the legend, since names that share a cost would cover each other.
export function scoreAgainstCost(players) {
  const last = roundTicks([0, ...players.map(({ cost }) => cost)], 4).at(-1);
  const values = players.map(({ mean }) => mean);
  const chart = canvas((holder) => {
    const { element, x, y } = axes(holder, {
      name: "Score against cost",
      last,
      values,
      xText: (cost) => `$${cost}`,
      inset: 12,
    });
    const points = players.map(({ cost, mean, reference }, place) => [
      s("circle", { cx: x(cost), cy: y(mean), r: 9, fill: reference ? "var(--dim)" : "var(--accent)" }),
      label(x(cost), y(mean) + 4, place + 1, "rank middle"),
    ]);
    element.append(s("g", {}, points.reverse()));
    put(holder, element);
  });
  const names = players.map(({ name, cost_text }) => ({
    name: [h("bdi", {}, name), " ", h("bdi", {}, cost_text)],
  }));
  return [chart, legend(names, (_, place) => `${place + 1} `)];
}

// Each bar has a name, a mean, a low and a high end, the sign of all that lies between, and its figures as text.
export function differenceBars(bars) {
  const ends = bars.map(({ mean, low, high }) => [low ?? mean, high ?? mean]);
  // One player that is far behind must not squeeze all the others into a corner, so its bar runs off the edge.
  const reaches = ends.map(([low, high]) => Math.max(-low, high)).sort((a, b) => a - b);
  const limit = 4 * reaches[Math.floor(reaches.length / 2)] || Infinity;
  const [least, most] = [Math.min(0, ...ends.flat()), Math.max(0, ...ends.flat())];
  const percent = scale(Math.max(-limit, least), Math.min(limit, most), 3, 97);
  const x = (value) => `${Math.max(0, Math.min(100, percent(value)))}%`;
  const rows = bars.map(({ name, mean, sign, figure, interval }, place) => {
    const ink = ["var(--bad)", "var(--dim)", "var(--good)"][sign + 1];
    const [x1, x2] = ends[place].map(x);
    const drawing = s(
      "svg",
      { height: 30, "aria-hidden": "true" },
      s("line", { x1: x(0), x2: x(0), y1: 0, y2: 30, class: "grid zero" }),
      s("line", { x1, x2, y1: 15, y2: 15, stroke: ink, class: "span" }),
      s("circle", { cx: x(mean), cy: 15, r: 5, fill: ink }),
    );
    const figures = h("span", { class: "figures", dir: "ltr" }, h("b", {}, figure), h("small", {}, interval));
    return h("div", { class: "bar" }, h("span", {}, h("bdi", {}, name)), drawing, figures);
  });
  return h("div", { class: "bars" }, rows);
}
