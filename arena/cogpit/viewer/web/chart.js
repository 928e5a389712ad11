// A line chart, drawn at the width that it is shown at so that its text stays legible.
import { h, label, put, range, s } from "cogpit/dom";

export function roundStep(span, count) {
  const rough = (span || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
}

// Each series has a name, a colour, and values by x from 0. Those past `upTo` show only faintly, in a match that is being studied.
export function lineChart(holder, series, { length, upTo = length, height = 190 }) {
  const width = holder.clientWidth || 600;
  const all = series.flatMap((line) => line.values);
  const [least, most] = [Math.min(0, ...all), Math.max(1, ...all)];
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
  const lines = series.map(({ values, colour, dashed }) => {
    const whole = values.map((value, index) => [x(index), y(value)]);
    const points = whole.slice(0, upTo + 1);
    const last = points.at(-1);
    return [
      s("polyline", { points: whole.join(" "), stroke: colour, class: "ahead" }),
      s("polyline", { points: points.join(" "), stroke: colour, class: dashed ? "series dashed" : "series" }),
      last && s("circle", { cx: last[0], cy: last[1], r: 3.5, fill: colour }),
    ];
  });
  put(
    holder,
    s("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, grid, ticks, lines),
    legend(series),
  );
}

export const legend = (entries) =>
  h(
    "div",
    { class: "legend" },
    entries.map(({ name, colour }) => h("span", {}, h("i", { style: `background:${colour}` }), name)),
  );
