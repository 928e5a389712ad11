// What a person sees of their stage, and the form for their order.
import { lineChart } from "cogpit/chart";
import { figures, heard, nameOf, numberField, progress, table, textField } from "cogpit/controls";
import { colour, colourOfPlace, h, panel, put } from "cogpit/dom";
import { depot } from "cogpit/game/picture";

const COLUMNS = ["incoming", "order", "inventory", "backlog", "arrived", "shipped"];
const HEADINGS = [
  "week",
  "ordered from you",
  "you ordered",
  "stock",
  "backlog",
  "arrived",
  "shipped",
  "cost",
];
const MAX_ORDER = 500;
// An order is in doubt if it is so many times the last or so many times less, and so many units away from it.
const [FAR_FACTOR, FAR_UNITS] = [3, 15];
const ROLES = ["Retailer", "Wholesaler", "Distributor", "Factory"];

const sum = (weeks, key) => weeks.reduce((total, week) => total + (week[key] ?? 0), 0);
const costAsText = (cost, { constants }) => cost.toFixed(constants.cost_decimals);
const budgetLeft = (view) => view.settings.order_budget - sum(view.history, "order");

export const when = ({ view, over }) => progress("week", view.week, view.settings.weeks, over);

export function headline(seat) {
  const { view, constants, over } = seat;
  const now = view.history.at(-1);
  const onOrder =
    constants.on_order_at_first + sum(view.history, "order") - sum(view.history.slice(1), "arrived");
  const customer = view.stage ? `The ${ROLES[view.stage - 1]} orders` : "Your customers order";
  const neighbours = [
    [view.downstream, "your customer"],
    [view.upstream, "your supplier"],
  ];
  return [
    figures(
      [
        !over && [customer, now.incoming],
        now.backlog ? ["Backlog: you owe", now.backlog] : ["Left in stock", now.inventory],
        ["Just arrived", now.arrived],
        !seat.hidden?.includes("on_order") && ["On order, still to come", onOrder],
        !over && view.stage > 0 && view.demand.length > 0 && ["The customers want", view.demand.at(-1)],
        !over && "order_budget" in view.settings && ["You may still order, in all", budgetLeft(view)],
        [over ? "Your total cost" : "Your cost so far", costAsText(sum(view.history, "cost"), seat)],
      ],
      { lead: !over },
    ),
    neighbours.map(([other, who]) => other && heard(`${nameOf(seat, other.alias)}, ${who}`, other.said)),
  ];
}

function chain({ view, team, constants }) {
  const names = team?.seats.map(({ name }) => name || "a stand-in") ?? [];
  const stages = ROLES.map((role, stage) =>
    h(
      "li",
      { class: stage === view.stage && "own", style: `--own:${colourOfPlace(stage)}` },
      h("b", {}, role),
      h("small", {}, stage === view.stage ? "you" : h("bdi", {}, names[stage])),
    ),
  );
  return [
    h("ol", { class: "links" }, stages),
    h(
      "small",
      {},
      `Customers buy from the Retailer. Orders go to the right, and goods come back. Your goods take at least ${constants.lead_time} weeks to arrive.`,
    ),
  ];
}

export function show(stage, seat) {
  const { view, slot } = seat;
  const store = h("div", { class: "portrait" }, depot({ ...view.history.at(-1), own: colour(slot) }));
  const chart = h("div");
  const weeks = view.history.map((week, index) => [
    index,
    ...COLUMNS.map((key) => week[key]),
    costAsText(week.cost, seat),
  ]);
  const stages = view.chain.map((each, place) => [
    ROLES[place],
    each.inventory,
    each.backlog,
    each.last_order,
  ]);
  put(
    stage,
    h("div", { class: "pair" }, panel("The chain", chain(seat), store), panel("Orders", chart)),
    stages.length > 0 && panel("Every stage", table(["stage", "stock", "backlog", "last order"], stages)),
    panel("Your weeks", table(HEADINGS, weeks.reverse())),
  );
  const placed = {
    name: "You ordered",
    colour: colour(slot),
    values: view.history.slice(0, -1).map((week) => week.order),
  };
  const received = {
    name: "Ordered from you",
    dashed: true,
    colour: "var(--text)",
    values: view.history.map((week) => week.incoming),
  };
  const demand = { name: "The customers want", colour: "var(--dim)", dashed: true, values: view.demand };
  // A seat that is not told the last week gets a chart that grows ten weeks at a time.
  const length = view.settings.weeks || 10 * Math.ceil((view.week + 1) / 10);
  const isShared = view.stage > 0 && view.demand.length > 0;
  lineChart(chart, isShared ? [placed, received, demand] : [placed, received], { length });
}

function orderCaption(view) {
  const most = Math.min(
    view.settings.max_order,
    "order_budget" in view.settings ? budgetLeft(view) : MAX_ORDER,
  );
  return most < MAX_ORDER ? `Units to order (a larger order is cut to ${most})` : "Units to order";
}

export const fields = ({ view }) => [
  numberField(orderCaption(view), "order", { max: MAX_ORDER }),
  view.settings.talk && textField("Say to your neighbours (optional)", "say", { maxlength: 120 }),
];

export const deed = ({ order, say }) => `an order of ${order}${say ? `, saying “${say}”` : ""}`;

function isFar(units, other) {
  const [less, more] = [Math.min(units, other), Math.max(units, other)];
  return more - less >= FAR_UNITS && more >= FAR_FACTOR * less;
}

// It may be a slip, such as 80 for 8, unless it is near what was just asked for.
export function doubt(reply, { view }) {
  const [order, { incoming }] = [Number(reply.order), view.history.at(-1)];
  const last = view.history.at(-2)?.order;
  if (!isFar(order, last ?? incoming) || !isFar(order, incoming)) return null;
  return `You typed ${order}. ${last === undefined ? `Your customer ordered ${incoming}` : `Your last order was ${last}`}.`;
}

export const scaleOfAGuess = ({ view }) => Math.max(...view.history.map(({ incoming }) => incoming));

// For the projector: the chain, with how long orders and goods take between its stages.
export function briefing({ order_delay, shipping_delay }) {
  const weeks = (count) => (count ? `${count} week${count === 1 ? "" : "s"}` : "at once");
  const link = (orders, goods, [asking, sending] = ["orders", "goods"]) =>
    h(
      "li",
      { class: "link" },
      h("span", {}, asking, h("br"), weeks(orders), " →"),
      h("span", {}, "← ", weeks(goods), h("br"), sending),
    );
  const stage = (role, place) => h("li", { class: "stop", style: `--own:${colourOfPlace(place)}` }, role);
  const supply = (place) =>
    place < ROLES.length - 1
      ? link(order_delay, shipping_delay[place])
      : link(1, shipping_delay[place], ["plans", "brewing"]);
  return h(
    "ol",
    { class: "route" },
    h("li", { class: "stop" }, "Customers"),
    link(0, 0),
    ROLES.map((role, place) => [stage(role, place), supply(place)]),
  );
}
