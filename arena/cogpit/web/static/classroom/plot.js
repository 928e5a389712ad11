// The debrief's charts. Each fills the room that its page gives it, and is drawn again when that changes.
import { axes, drawSeries, keyTo } from "cogpit/chart";
import { colourOfPlace, h, put, s } from "cogpit/dom";

// A single dashed line is what all the others should follow. Several go with the solid lines, in order.
function coloured(lines) {
  const [solid, dashed] = [false, true].map((kind) => lines.filter((line) => line.dashed === kind));
  const colourOf = (line) => {
    if (!line.dashed) return colourOfPlace(solid.indexOf(line));
    return dashed.length > 1 ? colourOfPlace(dashed.indexOf(line)) : "var(--text)";
  };
  return lines.map((line) => ({ ...line, colour: colourOf(line) }));
}

export const keyOf = (lines) => keyTo(coloured(lines));

// An element that calls `draw` with itself whenever it has a new size.
export function canvas(draw) {
  const holder = h("div", { class: "plot" });
  const watcher = new ResizeObserver(() => (holder.isConnected ? draw(holder) : watcher.disconnect()));
  watcher.observe(holder);
  return holder;
}

// What is higher than `top` runs off the chart. Each of `faint` is the values of a line that has no name.
export function plot({ lines, top, bottom = 0, faint = [] }) {
  const all = lines.flatMap(({ values }) => values);
  const length = Math.max(1, ...lines.map(({ values }) => values.length - 1));
  return canvas((holder) => {
    const frame = axes(holder, { length, least: Math.min(bottom, ...all), most: top ?? Math.max(1, ...all) });
    const pointsOf = (values) => values.map((value, index) => [frame.x(index), frame.y(value)]).join(" ");
    const background = faint.map((values) => s("polyline", { points: pointsOf(values), class: "faint" }));
    frame.element.append(s("g", {}, background, drawSeries(frame, coloured(lines))));
    const peak = Math.max(...all);
    put(holder, frame.element, peak > frame.high && h("b", { class: "peak" }, `↑ ${Math.round(peak)}`));
  });
}
