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

// The text size for which a chart is laid out. In larger or smaller text, all of it is scaled.
const USUAL_TEXT = 15;
const [LEFT, RIGHT, ABOVE, BELOW] = [36, 12, 10, 22];

// The axes of a chart for that holder, from `least` to `most` or a little beyond. With no height, it takes the holder's.
export function axes(holder, { length, least = 0, most, height }) {
  const zoom = Number.parseFloat(getComputedStyle(holder).fontSize) / USUAL_TEXT || 1;
  const width = holder.clientWidth / zoom || 600;
  const tall = height ?? (holder.clientHeight / zoom || 200);
  const step = roundStep(most - least, tall < 130 ? 2 : 4);
  const [low, high] = [Math.floor(least / step) * step, Math.ceil(most / step) * step];
  const left = Math.max(LEFT, 10 + 8 * Math.max(...[low, high].map((end) => String(Math.round(end)).length)));
  const [across, up] = [(width - left - RIGHT) / Math.max(1, length), (tall - ABOVE - BELOW) / (high - low)];
  const x = (index) => left + index * across;
  const y = (value) => tall - BELOW - (value - low) * up;

  const grid = range(Math.round((high - low) / step) + 1).map((index) => {
    const value = Number((low + index * step).toFixed(6));
    const kind = value ? "grid" : "grid zero";
    const line = s("line", { x1: x(0), x2: x(length), y1: y(value), y2: y(value), class: kind });
    return [line, label(left - 6, y(value) + 4, value, "tick end")];
  });
  const every = Math.ceil(roundStep(length, width / 70));
  const ticks = range(Math.floor(length / every) + 1).map((index) =>
    label(x(index * every), tall - 5, index * every, "tick middle"),
  );
  const element = s("svg", { viewBox: `0 0 ${width} ${tall}`, role: "img" }, grid, ticks);
  // The index and the value that a pointer is at.
  const under = ({ clientX, clientY }) => {
    const point = new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM().inverse());
    return [(point.x - left) / across, low + (tall - BELOW - point.y) / up];
  };
  return { element, x, y, under, high, length };
}

// Each series has a name, a colour, and values by x from 0. Those past `upTo` show only faintly.
export function drawSeries({ x, y, length }, series, upTo = length) {
  return series.map(({ values, colour, dashed }, place) => {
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
}

export const keyTo = (series) => h("div", { class: "legend" }, series.map(sample));

// With its key. The scale reaches `top`, and holds the series of `beside` too.
export function lineChart(holder, series, { length, upTo = length, height = 190, top = 1, beside = [] }) {
  const all = [...series, ...beside].flatMap((line) => line.values);
  const frame = axes(holder, { length, least: Math.min(0, ...all), most: Math.max(top, ...all), height });
  frame.element.append(s("g", {}, drawSeries(frame, series, upTo)));
  put(holder, frame.element, keyTo(series));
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
