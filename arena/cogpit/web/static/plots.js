// The charts of estimates: differences with their intervals, and score against cost.
import { roundStep } from "cogpit/chart";
import { figure, h, label, put, range, s } from "cogpit/dom";

// Each bar has a name, a mean, a low and a high end, the sign of all that lies between, and its figures as text.
export function differenceBars(bars) {
  const ends = bars.flatMap(({ mean, low, high }) => [0, low ?? mean, high ?? mean]);
  // One player that is far behind must not squeeze all the others into a corner, so its bar runs off the edge.
  const reaches = bars
    .map(({ mean, low, high }) => Math.max(-(low ?? mean), high ?? mean))
    .sort((a, b) => a - b);
  const limit = 4 * reaches[Math.floor(reaches.length / 2)] || Infinity;
  const [least, most] = [Math.max(-limit, Math.min(...ends)), Math.min(limit, Math.max(...ends))];
  const part = (value) => (most > least ? 3 + (94 * (value - least)) / (most - least) : 50);
  const x = (value) => `${Math.max(0, Math.min(100, part(value)))}%`;
  const rows = bars.map(({ name, mean, low, high, sign, ...text }) => {
    const ink = ["var(--bad)", "var(--dim)", "var(--good)"][sign + 1];
    const span = { x1: x(low ?? mean), x2: x(high ?? mean), y1: 15, y2: 15, stroke: ink, class: "span" };
    return h(
      "div",
      { class: "bar" },
      h("span", {}, h("bdi", {}, name)),
      s(
        "svg",
        { height: 30, "aria-hidden": "true" },
        s("line", { x1: x(0), x2: x(0), y1: 0, y2: 30, class: "grid zero" }),
        s("line", span),
        s("circle", { cx: x(mean), cy: 15, r: 5, fill: ink }),
      ),
      h("span", { class: "figures", dir: "ltr" }, h("b", {}, text.figure), h("small", {}, text.interval)),
    );
  });
  return h("div", { class: "bars" }, rows);
}

// Round values that take in all of these, and where a value lies among them, from 0 to 1.
function axis(values, count) {
  const step = roundStep(Math.max(...values) - Math.min(...values), count);
  const low = Math.floor(Math.min(...values) / step) * step;
  const steps = Math.max(1, Math.ceil((Math.max(...values) - low) / step));
  const ticks = range(steps + 1).map((index) => Number((low + index * step).toPrecision(10)));
  return { ticks, part: (value) => (value - low) / (steps * step) };
}

// Each point is numbered, and named in the legend, since names that share a cost would cover each other.
export function scoreAgainstCost(holder, players) {
  const [width, height] = [holder.clientWidth, 240];
  const costs = axis([0, ...players.map(({ cost }) => cost)], width / 140);
  const means = axis(
    players.map(({ mean }) => mean),
    4,
  );
  const x = (cost) => 62 + costs.part(cost) * (width - 92);
  const y = (mean) => height - 34 - means.part(mean) * (height - 48);
  const grid = means.ticks.map((mean) => [
    s("line", { x1: x(0), x2: width - 30, y1: y(mean), y2: y(mean), class: "grid" }),
    label(48, y(mean) + 4, figure(mean), "tick end"),
  ]);
  const ticks = costs.ticks.map((cost) => label(x(cost), height - 5, `$${cost}`, "tick middle"));
  const points = players.map(({ cost, mean, reference }, place) => [
    s("circle", { cx: x(cost), cy: y(mean), r: 9, fill: reference ? "var(--dim)" : "var(--accent)" }),
    label(x(cost), y(mean) + 4, place + 1, "rank middle"),
  ]);
  const names = players.map(({ name, cost_text: cost }, place) =>
    h("span", {}, `${place + 1} `, h("bdi", {}, name), " ", h("bdi", {}, cost)),
  );
  put(
    holder,
    s(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Score against cost" },
      grid,
      ticks,
      points.reverse(),
    ),
    h("div", { class: "legend" }, names),
  );
}
