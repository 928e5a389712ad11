// What a person sees of their stage, and the form for their order.
import { lineChart } from "cogpit/chart";
import { heard, numberField, table, textField } from "cogpit/controls";
import { colour, h, panel, put } from "cogpit/dom";
import { depot } from "cogpit/game/picture";

const COLUMNS = ["incoming", "arrived", "shipped", "inventory", "backlog", "cost", "order"];

export const when = ({ view }) => `week ${view.week} of ${view.settings.weeks}`;

function thisWeek(view, slot) {
  const now = view.history.at(-1);
  const cost = view.history.reduce((sum, week) => sum + week.cost, 0);
  return panel(
    `${now.incoming} were ordered from you, and ${now.arrived} arrived`,
    h("div", { class: "portrait" }, depot({ ...now, own: colour(slot) })),
    h("small", {}, `Your cost so far: ${cost}`),
    heard(`${view.downstream?.alias}, your customer`, view.downstream?.said),
    heard(`${view.upstream?.alias}, your supplier`, view.upstream?.said),
  );
}

export function show(stage, { view, slot }) {
  const chart = h("div");
  const weeks = view.history.map((week, index) => [index, ...COLUMNS.map((key) => week[key])]);
  put(
    stage,
    h("div", { class: "pair" }, thisWeek(view, slot), panel("Orders", chart)),
    panel("Your weeks", table(["week", ...COLUMNS], weeks.reverse())),
  );
  const placed = {
    name: "From you",
    colour: colour(slot),
    values: view.history.slice(0, -1).map((week) => week.order),
  };
  const received = {
    name: "To you",
    colour: "var(--text)",
    values: view.history.map((week) => week.incoming),
  };
  lineChart(chart, [placed, received], { length: view.settings.weeks });
}

export const fields = ({ view }) => [
  numberField("Units to order", "order", { max: 500 }),
  view.settings.talk && textField("Say to your neighbours", "say", { maxlength: 120 }),
];
