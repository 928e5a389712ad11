// The floor: each machine against its orders, the memo, the reports, and where the money went.
import { axes, legend } from "cogpit/chart";
import { box, chip, colour, gear, h, label, money, panel, put, range, s } from "cogpit/dom";
import { speechOf } from "cogpit/speech";

export const title = "Firm";
export const secondsPerTurn = 2;
export const showsTurnPlayed = true;

export function slotOrder(match) {
  const { manager, workers } = match.latest("shift", 0);
  return [manager, ...workers];
}

// Pay, toil and profit always show their cents. Revenue is in whole dollars.
export const withCents = (amount) => `${amount <= -0.005 ? "-" : ""}$${Math.abs(amount).toFixed(2)}`;

const HOURS = {
  running: "var(--good)",
  "changing line": "var(--accent)",
  maintaining: "var(--cool)",
  idle: "var(--line)",
};

export function machineDrawing({ condition, line, run = 0, hours = 0, maint = 0, own }) {
  const health = condition >= 70 ? "var(--good)" : condition >= 40 ? "var(--accent)" : "var(--bad)";
  const use = (hour) => {
    if (hour < run - hours) return "changing line";
    if (hour < run) return "running";
    return hour < run + maint ? "maintaining" : "idle";
  };
  const wheel = (x, y, radius, turning) =>
    s(
      "g",
      { transform: `translate(${x} ${y})` },
      s(
        "g",
        { class: hours ? turning : "", opacity: hours ? 1 : 0.4 },
        gear(radius, own),
        s("circle", { r: radius / 3, fill: "var(--well)" }),
      ),
    );
  return s(
    "svg",
    { viewBox: "0 0 200 142", role: "img", "aria-label": "A machine, with its hours and its condition" },
    box(0, 4, 200, 80, "var(--well)", { rx: 10 }),
    wheel(46, 44, 30, "spin"),
    wheel(90, 57, 18, "spin back"),
    label(158, 28, "line", "tick middle"),
    label(158, 66, line, "huge middle"),
    label(0, 102, "condition", "tick"),
    label(200, 102, condition, "tick end"),
    box(0, 107, 200, 7, "var(--line)"),
    box(0, 107, 2 * condition, 7, health),
    range(10).map((hour) => box(hour * 20.2, 123, 18, 15, HOURS[use(hour)], { rx: 3 })),
  );
}

function machineCard(match, shift, settled, place, position) {
  const slot = shift.workers[place];
  const stint = settled?.machines[place];
  const order = shift.memo.orders[place];
  return h(
    "div",
    { class: "card" },
    h("h3", { style: `color:${colour(slot)}` }, `Machine ${place + 1}`),
    h("small", {}, h("bdi", {}, match.seat(slot).name), ` · ${match.seat(slot).alias}`),
    machineDrawing({
      line: shift.setups[place],
      ...stint,
      condition: (settled ?? shift).conditions[place],
      own: colour(slot),
    }),
    h(
      "div",
      { class: "chips" },
      chip(`ordered ${order}`, stint && stint.line !== order ? "bad" : ""),
      stint && chip(`${stint.units} units`),
    ),
    stint && h("small", {}, `paid ${withCents(stint.pay)} (${stint.share}%), toil ${withCents(stint.toil)}`),
    speechOf(match, slot, position),
  );
}

function market(demand, settled) {
  const scale =
    Math.max(...demand, ...(settled?.sold.map((sold, line) => sold + settled.scrap[line]) ?? [])) * 1.02;
  const width = (units) => (204 * units) / scale;
  return s(
    "svg",
    {
      viewBox: "0 0 234 112",
      role: "img",
      class: "market",
      "aria-label": "What was wanted, sold and scrapped on each line",
    },
    ["A", "B"].map((name, line) => {
      const [y, sold, scrap] = [4 + 56 * line, settled?.sold[line] ?? 0, settled?.scrap[line] ?? 0];
      return [
        label(0, y + 19, name, "figure"),
        box(26, y, width(sold), 26, "var(--good)"),
        box(26 + width(sold), y, width(scrap), 26, "var(--bad)"),
        box(26, y, width(demand[line]), 26, "none", { stroke: "var(--text)", "stroke-dasharray": "4 3" }),
        label(26, y + 43, `demand ${demand[line]}${settled ? `, sold ${sold}, scrap ${scrap}` : ""}`, "tick"),
      ];
    }),
  );
}

const memoText = (title, memo) => [
  h(
    "small",
    {},
    `${title}: lines ${memo.orders.join(" ")} · payroll ${memo.payroll}% · pay shares ${memo.split.join("/")}`,
  ),
  memo.directive && h("blockquote", {}, memo.directive),
];

function takings(holder, match, shift, position) {
  const most = Math.max(
    1,
    ...match.together.flatMap((each) => each.events("settle")).map((settled) => settled.revenue),
  );
  const slots = [shift.manager, ...shift.workers];
  // The y axis leaves room above the tallest bar for its label.
  const values = [0, 1.1 * most];
  const last = match.header.planned_turns - 0.5;
  const { element, x, y } = axes(holder, {
    name: "Who got the revenue of each shift",
    first: -0.5,
    last,
    values,
    height: 150,
  });
  const wide = x(0.76) - x(0);
  const bars = match.events("settle", position).map((settled, place) => {
    let total = 0;
    const parts = [settled.profit, ...settled.machines.map((machine) => machine.pay)].map((amount, who) => {
      total += amount;
      return s(
        "g",
        {},
        s("title", {}, `${match.seat(slots[who]).name}: ${withCents(amount)}`),
        box(x(place) - wide / 2, y(total), wide, y(0) - y(amount) - 1, colour(slots[who])),
      );
    });
    return [parts, wide > 28 && label(x(place), y(total) - 4, money(settled.revenue), "tick middle")];
  });
  element.append(s("g", {}, bars));
  const names = slots.map((slot, who) => ({
    name: who ? `Machine ${who}` : "Profit",
    colour: colour(slot),
  }));
  put(holder, element, legend(names));
}

export function mount(stage, match) {
  const [office, sales, floor, money] = [h("div"), h("div"), h("div", { class: "floor" }), h("div")];
  const hours = legend(Object.entries(HOURS).map(([name, colour]) => ({ name, colour })));
  put(
    stage,
    panel("The floor", floor, hours),
    h(
      "div",
      { class: "trio" },
      panel("The memo", office),
      panel("The market", sales),
      panel("Where the money went", money),
    ),
  );
  return (position) => {
    const settled = match.latest("settle", position);
    const shift = match.latest("shift", position, (event) => event.shift === (settled?.shift ?? 0));
    const written = match.latest("memo", position);
    const manager = match.seat(shift.manager);
    put(
      floor,
      shift.workers.map((_, place) => machineCard(match, shift, settled, place, position)),
    );
    put(
      office,
      h("h3", { style: `color:${colour(shift.manager)}` }, h("bdi", {}, manager.name), ` · ${manager.alias}`),
      memoText("This shift", shift.memo),
      written && memoText("Next shift", { ...written, directive: "" }),
      written && speechOf(match, shift.manager, position),
    );
    put(sales, market(shift.demand, settled));
    takings(money, match, shift, position);
  };
}
