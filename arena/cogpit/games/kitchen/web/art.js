// The kitchen's things, each drawn around the origin of a tile.
import { box, gear, label, s } from "cogpit/dom";

export const TILE = 48;

const dot = (cx, cy, r, fill, more) => s("circle", { cx, cy, r, fill, ...more });
const path = (d, fill, more) => s("path", { d, fill, ...more });
const stroke = (d, colour, width) =>
  path(d, "none", { stroke: colour, "stroke-width": width, "stroke-linecap": "round" });
const plate = (fill = "#f4f1ea") => [
  dot(0, 0, 12, fill, { stroke: "#0004" }),
  dot(0, 0, 8, "none", { stroke: "#0002" }),
];
const dice = (fill) =>
  [
    [-8, -7],
    [1, -8],
    [-4, 1],
    [4, 0],
  ].map(([x, y]) => box(x, y, 7, 7, fill, { stroke: "#0005" }));

const ITEMS = {
  veg: () => [
    dot(0, 0, 10, "#4fae4a", { stroke: "#0005" }),
    dot(0, 0, 6, "#8fdc74"),
    stroke("M0 7V-4M0 2l-4-4M0 2l4-4", "#3b8a39", 1.3),
  ],
  meat: () => [
    path("M-11 0q0-9 12-9t10 8q-1 10-10 10T-11 0z", "#d9534f", { stroke: "#f7d9d0", "stroke-width": 2 }),
    dot(3, -1, 2.6, "#f7d9d0"),
  ],
  chopped_veg: () => dice("#7fd469"),
  chopped_meat: () => dice("#e4706a"),
  clean_plate: plate,
  dirty_plate: () => [
    plate("#b9b09f"),
    dot(-3, -2, 3.2, "#7a5b35"),
    dot(4, 3, 2.2, "#7a5b35"),
    dot(3, -5, 1.4, "#7a5b35"),
  ],
  salad: () => [
    plate(),
    dot(-3, -2, 5, "#4fae4a"),
    dot(3, -1, 5, "#7fd469"),
    dot(0, 4, 4.5, "#62c257"),
    dot(1, 0, 2, "#e5483f"),
  ],
  soup: () => [
    plate(),
    dot(0, 0, 8.5, "#e8862e"),
    dot(-3, -2, 1.6, "#62c257"),
    dot(3, 2, 1.8, "#a8402f"),
    dot(2, -4, 1.2, "#62c257"),
  ],
  fries: () => [
    plate(),
    stroke("M-5 4l-1-11M-1.5 4V-9M2 4l.500-12M5 4l1.500-10", "#f2bd2c", 2.6),
    path("M-7 0h14l-2 9h-10z", "#d9433b"),
  ],
};

export const item = (name, x = 0, y = 0, scale = 1) =>
  Object.hasOwn(ITEMS, name) && s("g", { transform: `translate(${x} ${y}) scale(${scale})` }, ITEMS[name]());

const STATIONS = {
  veg: () => [box(-19, -19, 38, 28, "#6b4a2b", { rx: 4 }), item("veg", -7, -5, 0.9), item("veg", 7, -5, 0.9)],
  meat: () => [
    box(-19, -19, 38, 28, "#a9c6d6", { rx: 4 }),
    item("meat", -5, -8, 0.8),
    item("meat", 5, -2, 0.8),
  ],
  plate: () => [0, -4, -8].map((y) => item("clean_plate", 0, y - 1)),
  chop: () => [
    box(-19, -19, 38, 28, "#d9b27c", { rx: 5 }),
    path("M11-16h4v14q-4-1-4-6z", "#eef2f5"),
    box(12, -2, 3, 9, "#3b2a1a"),
  ],
  pot: () => [
    stroke("M-20-5h40", "#20242c", 5),
    dot(0, -5, 15, "#39414f", { stroke: "#151820", "stroke-width": 2.5 }),
  ],
  fryer: () => [
    box(-16, -19, 32, 28, "#20242c", { rx: 4 }),
    box(-13, -16, 26, 22, "#9b7420"),
    stroke("M-6-16V6M0-16V6M6-16V6M-13-9h26M-13-2h26", "#0004", 1),
  ],
  pass: () => [
    box(-21, -20, 42, 29, "#f2b544", { rx: 4 }),
    path("M-11 2a11 11 0 0 1 22 0z", "#fff8e6"),
    dot(0, -11, 2.2, "#fff8e6"),
    box(-14, 2, 28, 3, "#7a5612"),
  ],
  sink: () => [
    box(-18, -19, 36, 28, "#c7d0da", { rx: 7 }),
    box(-14, -15, 28, 20, "#4fa3dc", { rx: 5 }),
    stroke("M0-20v8", "#f4f1ea", 3.5),
  ],
  board: () => [
    box(-19, -19, 38, 28, "#1d3b2f", { rx: 3, stroke: "#8a6a3f", "stroke-width": 2 }),
    stroke("M-12-11h24M-12-5h18M-12 1h21", "#e8f0e6", 1.6),
  ],
};

export const station = (name) => [STATIONS[name]?.(), label(0, 20, name, "station middle")];

export const cog = (fill) => [
  s("ellipse", { cy: 15, rx: 15, ry: 5, fill: "#0005" }),
  gear(18, fill),
  [-5, 5].map((x) => [dot(x, -3, 4, "#fff"), dot(x, -2.3, 1.9, "#151820")]),
  stroke("M-4 6q4 3.500 8 0", "#151820", 1.5),
];

// What is in or on a station, and how far along it is. `times` is when a cooker is ready, and its last tick.
export function work([items, uses, phase, timer], times) {
  const colour = { cooking: "var(--accent)", ready: "var(--good)", burned: "var(--bad)" }[phase];
  let done = 1;
  if (times && phase === "cooking") done = timer / times[0];
  if (times && phase === "ready") done = 1 - (timer - times[0]) / (times[1] + 1 - times[0]);
  return [
    phase === "burned"
      ? [
          dot(0, -5, 11, "#0c0c0c"),
          path("M0-17q9 9 6 15a6.500 6.500 0 0 1-12 0q-2-5 2-9 1 4 3 3 2-3 1-9z", "#ff6a3d"),
        ]
      : items.map((name, place) =>
          item(name, (place - (items.length - 1) / 2) * 11, -5, items.length > 1 ? 0.7 : 0.85),
        ),
    colour &&
      dot(0, 0, 18, "none", {
        stroke: colour,
        "stroke-width": 3.5,
        pathLength: 1,
        "stroke-dasharray": `${done} 1`,
        transform: "translate(0 -5) rotate(-90)",
      }),
    uses > 0 &&
      [0, 1, 2].map((place) =>
        dot(-8 + 8 * place, -20, 3, place < uses ? "var(--good)" : "#151820", { stroke: "#fff8" }),
      ),
  ];
}
