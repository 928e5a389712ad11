// What a person sees of their stage, and the form for their order.
import { lineChart } from "cogpit/chart";
import { figures, heard, nameOf, numberField, progress, table, textField } from "cogpit/controls";
import { colour, h, panel, put } from "cogpit/dom";
import { depot } from "cogpit/game/picture";

const COLUMNS = ["incoming", "order", "inventory", "backlog", "arrived", "shipped", "cost"];
const HEADINGS = ["week", "order in", "you ordered", "stock", "backlog", "arrived", "shipped", "cost"];
const ROLES = ["Retailer", "Wholesaler", "Distributor", "Factory"];

const sum = (weeks, key) => weeks.reduce((total, week) => total + (week[key] ?? 0), 0);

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
        ["On order, still to come", onOrder],
        [over ? "Your total cost" : "Your cost so far", sum(view.history, "cost")],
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
      { class: stage === view.stage && "own" },
      h("b", {}, role),
      h("small", {}, stage === view.stage ? "you" : h("bdi", {}, names[stage])),
    ),
  );
  return [
    h("ol", { class: "links" }, stages),
    h(
      "small",
      {},
      `Customers buy from the Retailer. Orders go to the right, and goods come back. Yours take at least ${constants.lead_time} weeks.`,
    ),
  ];
}

export function show(stage, seat) {
  const { view, slot } = seat;
  const store = h("div", { class: "portrait" }, depot({ ...view.history.at(-1), own: colour(slot) }));
  const chart = h("div");
  const weeks = view.history.map((week, index) => [index, ...COLUMNS.map((key) => week[key])]);
  put(
    stage,
    h("div", { class: "pair" }, panel("The chain", chain(seat), store), panel("Orders", chart)),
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
  lineChart(chart, [placed, received], { length: view.settings.weeks });
}

export const fields = ({ view }) => [
  numberField("Units to order", "order", { max: 500 }),
  view.settings.talk && textField("Say to your neighbours (optional)", "say", { maxlength: 120 }),
];
