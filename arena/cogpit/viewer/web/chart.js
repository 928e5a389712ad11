// A line chart, drawn at the width that it is shown at so that its text stays legible.
import { h, label, put, range, s } from "cogpit/dom";

export function roundStep(span, count) {
  const rough = (span || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
}

// So that lines can be told apart without their colours.
const MARKS = [
  "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  "M-3.5-3.5h7v7h-7z",
  "M0-5l5 8.5h-10z",
  "M0-5.5l4 5.5-4 5.5-4-5.5z",
  "M0 5l5-8.5h-10z",
  "M-1.5-5h3v3.5H5v3H1.5V5h-3V1.5H-5v-3h3.5z",
];
const MARKS_ON_A_LINE = 6;

const mark = (place, [x, y], fill) =>
  s("path", { d: MARKS[place % MARKS.length], fill, transform: `translate(${x} ${y})` });

// Each series has a name, a colour, and values by x from 0. Those past `upTo` show only faintly, in a match that is being studied.
// The scale reaches `top`, and holds the series of `beside` too.
export function lineChart(holder, series, { length, upTo = length, height = 190, top = 1, beside = [] }) {
  const width = holder.clientWidth || 600;
  const all = [...series, ...beside].flatMap((line) => line.values);
  const [least, most] = [Math.min(0, ...all), Math.max(top, ...all)];
  const step = roundStep(most - least, 4);
  const [low, high] = [Math.floor(least / step) * step, Math.ceil(most / step) * step];
  const x = (index) => 36 + (index / Math.max(1, length)) * (width - 48);
  const y = (value) => height - 22 - ((value - low) / (high - low)) * (height - 32);

  const grid = range(Math.round((high - low) / step) + 1).map((index) => {
    const value = Number((low + index * step).toFixed(6));
    const line = s("line", {
      x1: x(0),
      x2: x(length),
      y1: y(value),
      y2: y(value),
      class: value ? "grid" : "grid zero",
    });
    return [line, label(30, y(value) + 4, value, "tick end")];
  });
  const every = Math.ceil(roundStep(length, width / 70));
  const ticks = range(Math.floor(length / every) + 1).map((i) =>
    label(x(i * every), height - 5, i * every, "tick middle"),
  );
  const lines = series.map(({ values, colour, dashed }, place) => {
    const whole = values.map((value, index) => [x(index), y(value)]);
    const points = whole.slice(0, upTo + 1);
    const apart = Math.ceil(Math.max(1, length) / MARKS_ON_A_LINE);
    const marked = points.filter(
      (_, index) => index % apart === place % apart || index === points.length - 1,
    );
    return [
      s("polyline", { points: whole.join(" "), stroke: colour, class: "ahead" }),
      s("polyline", { points: points.join(" "), stroke: colour, class: dashed ? "series dashed" : "series" }),
      marked.map((point) => mark(place, point, colour)),
    ];
  });
  put(
    holder,
    s("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, grid, ticks, lines),
    h("div", { class: "legend" }, series.map(sample)),
  );
}

function sample({ name, colour, dashed }, place) {
  const line = s("path", { d: "M0 6H30", stroke: colour, class: dashed ? "series dashed" : "series" });
  return h("span", {}, s("svg", { viewBox: "0 0 30 12" }, line, mark(place, [15, 6], colour)), name);
}

export const legend = (entries) =>
  h(
    "div",
    { class: "legend" },
    entries.map(({ name, colour }) => h("span", {}, h("i", { style: `background:${colour}` }), name)),
  );
