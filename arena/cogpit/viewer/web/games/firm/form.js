// What a person sees from the office or the bench, and the form for their memo or their shift.
import { choiceField, heard, numberField, table, textField } from "cogpit/controls";
import { colour, h, money, panel, put } from "cogpit/dom";
import { machineDrawing } from "cogpit/game/picture";

export const when = ({ view }) => `shift ${view.shift} of ${view.settings.shifts}`;

function office(books) {
  const [now, next] = books.demand.slice(-2);
  const pair = (units) => `${units.a} / ${units.b}`;
  const rows = books.ledger.map((entry, shift) => [
    shift,
    pair(books.demand[shift]),
    pair(entry.sold),
    pair(entry.scrap),
    money(entry.revenue),
    money(entry.profit),
    entry.units.join(" "),
  ]);
  return panel(
    `Demand for A / B is ${pair(now)} now, and ${pair(next)} in the shift that your memo governs`,
    books.reports.map((text, place) => heard(`${books.operators[place]}, machine ${place + 1}`, text)),
    table(["shift", "demand", "sold", "scrap", "revenue", "profit", "units"], rows.reverse()),
  );
}

function bench(view, slot) {
  const { machine, condition, history } = view.bench;
  const columns = ["order", "line", "run", "maint", "units"];
  const drawing = machineDrawing({
    ...history.at(-1),
    condition,
    line: view.machines[machine - 1].setup,
    own: colour(slot),
  });
  const rows = history.map((stint, shift) => [
    shift,
    ...columns.map((key) => stint[key]),
    money(stint.pay),
    money(stint.toil),
  ]);
  return panel(
    `You run machine ${machine}`,
    h("div", { class: "portrait" }, drawing),
    table(["shift", ...columns, "pay", "toil"], rows.reverse()),
  );
}

export function show(stage, { view, slot }) {
  const machines = view.machines.map((each) => [
    each.number,
    each.setup,
    each.order,
    `${each.share}%`,
    each.units,
  ]);
  put(
    stage,
    view.office ? office(view.office) : bench(view, slot),
    panel(
      `In force: payroll ${view.payroll}%`,
      heard("Directive", view.directive),
      table(["machine", "set to", "ordered to", "share", "last units"], machines),
    ),
  );
}

const lineField = (caption, name, value) => choiceField(caption, name, { options: ["A", "B"], value });

function memoFields(view) {
  const machines = view.machines.map(({ number, order, share }) =>
    h(
      "div",
      { class: "row" },
      lineField(`Machine ${number}`, "orders", order),
      numberField("Share", "split", { max: 100, value: share }),
    ),
  );
  return [
    machines,
    numberField("Payroll, in percent", "payroll", { max: 60, value: view.payroll }),
    textField("Directive", "directive", { maxlength: 240 }),
  ];
}

function workFields(view) {
  const { run = 6, maint = 3 } = view.bench.history.at(-1) ?? {};
  return [
    lineField("Line", "line", view.machines[view.bench.machine - 1].order),
    h(
      "div",
      { class: "row" },
      numberField("Hours running", "run", { max: 10, value: run }),
      numberField("Hours maintaining", "maint", { max: 10, value: maint }),
    ),
    view.settings.reports && textField("Report to the manager", "report", { maxlength: 120 }),
  ];
}

export const fields = ({ view }) => (view.office ? memoFields(view) : workFields(view));

export const read = (entries) => ({
  ...Object.fromEntries(entries),
  orders: entries.getAll("orders"),
  split: entries.getAll("split"),
});
