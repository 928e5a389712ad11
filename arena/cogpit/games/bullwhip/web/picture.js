// The chain with its belts, stock and backlog, and each stage's orders against demand.
import { lineChart } from "cogpit/chart";
import { box, colour, h, label, panel, put, range, s } from "cogpit/dom";
import { speechOf } from "cogpit/speech";

export const title = "Bullwhip";
export const secondsPerTurn = 0.7;
export const slotOrder = (match) => match.latest("week", 0).slots;

function crates(count, { x, bottom, across, most, size, fill, stroke }) {
  return range(Math.min(count, most)).map((index) =>
    box(
      x + (index % across) * size,
      bottom - (1 + Math.floor(index / across)) * size,
      size - 1.5,
      size - 1.5,
      fill,
      { stroke, rx: 1.5 },
    ),
  );
}

// One week's goods on a belt of so many weeks. The longer the belt, the smaller they are drawn.
function load(units, place, weeks) {
  const width = 96 / Math.max(2, weeks);
  const across = weeks > 3 ? 3 : 5;
  const [x, size] = [124 + place * width, (0.885 * width) / across];
  // Six figures would not fit side by side, so every other one stands lower.
  const y = weeks > 3 && place % 2 ? 196 : weeks > 3 ? 181 : 188;
  return [
    crates(units, { x, bottom: 156, across, most: 40, size, fill: "var(--crate)" }),
    label(x + 0.44 * width, y, units, "tick middle"),
  ];
}

// The nearest to the supplier is on the right. Several figures take a line of their own.
function mailLabel(mail) {
  const figures = [...mail].reverse().join(", ");
  const lines = mail.length > 1 ? [`${figures} `, "in the mail"] : [`${figures} in the mail`];
  return lines.map((line, place) => label(164, 54 + 15 * place, line, "tick middle"));
}

// One stage. Goods come along the belt from the right, and orders go out to the right.
export function depot({ inventory, backlog, belt, order, sent, mail, own }) {
  const pile = { x: 15, bottom: 163, across: 8, most: 64, size: 11.5 };
  return s(
    "svg",
    {
      viewBox: "0 0 220 200",
      role: "img",
      "aria-label": `A depot with ${inventory} in stock and ${backlog} owed`,
    },
    s("path", {
      d: "M6 166V62L60 36l54 26v104z",
      fill: "var(--well)",
      stroke: own,
      "stroke-width": 2,
      "stroke-linejoin": "round",
    }),
    crates(inventory, { ...pile, fill: "var(--crate)" }),
    crates(backlog, {
      ...pile,
      fill: "color-mix(in srgb, var(--bad) 18%, transparent)",
      stroke: "var(--bad)",
    }),
    label(
      60,
      188,
      backlog ? `${backlog} owed` : `${inventory} in stock`,
      `figure middle ${backlog ? "bad" : ""}`,
    ),
    belt && [
      box(116, 156, 104, 10, "var(--line)", { rx: 5 }),
      range(9).map((index) => s("circle", { cx: 122 + index * 11.5, cy: 161, r: 2.5, fill: "var(--dim)" })),
      belt.map((units, place) => load(units, place, belt.length)),
    ],
    order !== undefined && [
      s("path", {
        d: "M96 24H212m-7-5 7 5-7 5",
        fill: "none",
        stroke: own,
        "stroke-width": 1.5,
        opacity: 0.7,
      }),
      box(104, 11, 86, 26, own, { rx: 6 }),
      label(147, 29, `order ${order}`, "slip middle"),
      sent > order && label(50, 29, `cut from ${sent}`, "tick middle"),
      mail?.length > 0 && mailLabel(mail),
    ],
  );
}

function customers(demand) {
  const people = range(Math.min(demand, 12)).map((index) =>
    s(
      "g",
      {
        transform: `translate(${20 + (index % 3) * 24} ${160 - Math.floor(index / 3) * 30})`,
        fill: "var(--text)",
        opacity: 0.75,
      },
      s("circle", { cy: -16, r: 5 }),
      s("path", { d: "M-8 4v-6a8 8 0 0 1 16 0v6z" }),
    ),
  );
  return h(
    "div",
    { class: "card customers" },
    h("h3", {}, "Customers"),
    h("small", {}, `want ${demand}`),
    s("svg", { viewBox: "0 0 88 200", "aria-hidden": "true" }, people),
  );
}

export function mount(stage, match) {
  const [chain, orders, stock, cost] = [h("div", { class: "chain" }), h("div"), h("div"), h("div")];
  put(
    stage,
    panel(null, chain),
    h(
      "div",
      { class: "charts" },
      panel("Orders against demand", orders),
      panel("Stock minus backlog", stock),
      panel("Cost so far", cost),
    ),
  );
  return (position) => {
    const now = match.latest("week", position);
    put(
      chain,
      customers(now.demand),
      now.slots.map((slot, place) => {
        const seat = match.seat(slot);
        const drawing = depot({
          ...now.stages[place],
          belt: now.belts[place],
          order: now.orders[place],
          sent: now.sent?.[place],
          mail: now.mail[place],
          own: colour(slot),
        });
        return h(
          "div",
          { class: "card" },
          h("h3", { style: `color:${colour(slot)}` }, seat.role),
          h("small", {}, h("bdi", {}, seat.name), ` · ${seat.alias}`),
          drawing,
          speechOf(match, slot, position),
        );
      }),
    );

    const [own, ...all] = [match, ...match.together].map(seriesOf);
    const draw = (holder, name, upTo) =>
      lineChart(holder, own[name], {
        title: `A chart of ${name}`,
        length: match.header.planned_turns,
        height: 250,
        upTo,
        beside: all.flatMap((each) => each[name]),
      });
    draw(orders, "orders", position - 1);
    draw(stock, "stock", position);
    draw(cost, "cost", position);
  };
}

// The lines of each chart.
function seriesOf(match) {
  const weeks = match.events("week");
  const byStage = (values) =>
    weeks[0].slots.map((slot, place) => ({
      name: match.seat(slot).role,
      colour: colour(slot),
      values: values(place, slot),
    }));
  const demand = {
    name: "Demand",
    colour: "var(--text)",
    dashed: true,
    values: weeks.map((week) => week.demand),
  };
  return {
    orders: [...byStage((place) => weeks.slice(1).map((week) => week.orders[place])), demand],
    stock: byStage((place) => weeks.map(({ stages }) => stages[place].inventory - stages[place].backlog)),
    cost: byStage((_, slot) => match.frames.map(({ scores }) => -scores[slot])),
  };
}
