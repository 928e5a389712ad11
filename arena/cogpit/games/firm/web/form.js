// What a person sees from the office or the bench, and the form for their memo or their shift.
import {
  choiceField,
  figures,
  heard,
  nameOf,
  numberField,
  progress,
  table,
  textField,
} from "cogpit/controls";
import { colour, h, money, panel, put } from "cogpit/dom";
import { machineDrawing, withCents } from "cogpit/game/picture";

const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);
const ownMachine = (view) => view.machines[view.bench.machine - 1];

export const when = ({ view, over }) => progress("shift", view.shift, view.settings.shifts, over);

export const headline = (seat) => (seat.view.office ? officeFigures(seat) : benchFigures(seat));

function officeFigures(seat) {
  const { view, over } = seat;
  const [now, next] = view.office.demand.slice(-2);
  const profits = view.office.ledger.map((entry) => entry.profit);
  const demand = [
    ["Wanted next shift: A", next.a],
    ["Wanted next shift: B", next.b],
    ["Wanted this shift: A", now.a],
    ["Wanted this shift: B", now.b],
  ];
  return [
    figures([
      ...(over ? [] : demand),
      ["Profit in the last shift", withCents(profits.at(-1) ?? 0)],
      ["Profit so far", withCents(sum(profits))],
    ]),
    onTheScore(seat, "profit", profits),
    view.office.reports.map((text, place) =>
      heard(`${nameOf(seat, view.office.operators[place])}, machine ${place + 1}`, text),
    ),
  ];
}

function benchFigures(seat) {
  const { view } = seat;
  const [own, gains] = [ownMachine(view), view.bench.history.map((stint) => stint.pay - stint.toil)];
  return [
    figures([
      ["The manager ordered line", own.order],
      ["Your machine is set to line", own.setup],
      ["Its condition, out of 100", view.bench.condition],
      ["Payroll (workers' part of revenue)", `${view.payroll}%`],
      ["Your share of the payroll", `${own.share}%`],
      ["Net pay (pay minus toil) so far", withCents(sum(gains))],
    ]),
    onTheScore(seat, "net pay", gains),
    heard("The manager", view.directive),
  ];
}

function onTheScore({ constants }, what, amounts) {
  if (!amounts.length)
    return h("small", {}, `Your score will be your ${what} per shift, divided by ${constants.scale}.`);
  const mean = sum(amounts) / amounts.length;
  const score = (mean / constants.scale).toFixed(constants.score_decimals);
  return h(
    "small",
    {},
    `Your score is ${score}. That is your ${what} of ${withCents(mean)} per shift, divided by ${constants.scale}.`,
  );
}

// Units and money have a table each, so that both fit on a phone.
function books({ demand, ledger }) {
  const units = ledger.map((entry, shift) => [
    shift,
    ...[demand[shift], entry.sold, entry.scrap].flatMap(({ a, b }) => [a, b]),
  ]);
  const dollars = ledger.map((entry, shift) => [
    shift,
    money(entry.revenue),
    ...[entry.pool, entry.profit].map(withCents),
  ]);
  const kinds = ["wanted", "sold", "scrap"].flatMap((what) => [`A ${what}`, `B ${what}`]);
  return [
    panel("Units in each shift", table(["shift", ...kinds], units.reverse())),
    panel("Money in each shift", table(["shift", "revenue", "paid to workers", "profit"], dollars.reverse())),
  ];
}

function bench(view, slot) {
  const { machine, condition, history } = view.bench;
  const last = history.at(-1);
  const drawing = machineDrawing({
    ...last,
    condition,
    line: ownMachine(view).setup,
    own: colour(slot),
  });
  const rows = history.map((stint, shift) => [
    shift,
    ...["order", "line", "run", "maint", "units"].map((key) => stint[key]),
  ]);
  const dollars = history.map(({ pay, toil }, shift) => [shift, ...[pay, toil, pay - toil].map(withCents)]);
  const headings = ["shift", "told to make", "line", "hours run", "hours maintained", "units made"];
  return panel(
    `You run machine ${machine}`,
    h("div", { class: "portrait" }, drawing),
    last &&
      h(
        "small",
        {},
        `Each square is an hour of the last shift. You spent ${last.run} on running and ${last.maint} on maintenance.`,
      ),
    table(headings, rows.reverse()),
    table(["shift", "pay", "toil", "net pay"], dollars.reverse()),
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
    panel(
      `The machines in this shift. The payroll is ${view.payroll}% of revenue`,
      view.office && heard("Your message", view.directive),
      table(["machine", "set to", "told to make", "pay share", "units last shift"], machines),
    ),
    view.office ? books(view.office) : bench(view, slot),
  );
}

export const preview = (entries, seat) => (seat.view.office ? previewMemo : previewWork)(entries, seat);

function previewMemo(entries, { view }) {
  const [next, last] = [view.office.demand.at(-1), view.office.ledger.at(-1)];
  const revenue = last?.revenue ?? view.settings.price * (next.a + next.b);
  const pool = (revenue * Number(entries.get("payroll"))) / 100;
  const shares = entries.getAll("split").map(Number);
  const pay = shares.map((share) =>
    withCents(sum(shares) ? (pool * share) / sum(shares) : pool / shares.length),
  );
  const supposing = last
    ? `If revenue is ${money(revenue)} again`
    : `If you meet all the demand and earn ${money(revenue)}`;
  return `${supposing}, the workers get ${pay.join(", ")}, and you keep ${withCents(revenue - pool)}.`;
}

function previewWork(entries, { view, constants }) {
  const [run, maint, own] = [Number(entries.get("run")), Number(entries.get("maint")), ownMachine(view)];
  const { condition, history } = view.bench;
  const hours = entries.get("line") === own.setup ? run : Math.max(0, run - constants.changeover);
  const after = Math.min(100, Math.max(0, condition - constants.wear * hours + constants.repair * maint));
  const [units, toil] = [Math.floor((hours * (100 + condition)) / 100), constants.toil * (run + maint)];
  const work = `You would make ${units} units, and leave the machine's condition at ${after}. Your toil would cost you ${withCents(toil)}.`;
  // A worker never sees revenue. Its pay is in proportion to its terms, though.
  const [terms, last] = [view.payroll * own.share, history.at(-1)];
  if (!(last?.payroll * last?.share))
    return `${work} You get ${withCents(terms / 100)} of each $100 that the firm earns.`;
  const pay = (last.pay * terms) / (last.payroll * last.share);
  return `${work} If the firm earns the same as in the last shift, your pay is ${withCents(pay)} and your net pay is ${withCents(pay - toil)}.`;
}

const lineField = (caption, name, value) => choiceField(caption, name, { options: ["A", "B"], value });

function memoFields(view) {
  const machines = view.machines.map(({ number, order, share }) =>
    h(
      "div",
      { class: "row" },
      lineField(`Machine ${number} should make`, "orders", order),
      numberField(`Pay share of machine ${number}`, "split", { max: 100, value: share }),
    ),
  );
  return [
    machines,
    numberField("Payroll: percent of revenue paid to workers", "payroll", { max: 60, value: view.payroll }),
    textField("Message to the workers (optional)", "directive", { maxlength: 240 }),
  ];
}

function workFields(view) {
  const { run = 6, maint = 3 } = view.bench.history.at(-1) ?? {};
  return [
    lineField("Line (the product to make)", "line", ownMachine(view).order),
    h(
      "div",
      { class: "row" },
      numberField("Hours running", "run", { max: 10, value: run }),
      numberField("Hours maintaining", "maint", { max: 10, value: maint }),
    ),
    view.settings.reports && textField("Report to the manager (optional)", "report", { maxlength: 120 }),
  ];
}

export const fields = ({ view }) => (view.office ? memoFields(view) : workFields(view));

export const read = (entries) => ({
  ...Object.fromEntries(entries),
  orders: entries.getAll("orders"),
  split: entries.getAll("split"),
});

export function deed({ orders, split, payroll, line, run, maint }, { view }) {
  if (!view.office) return `line ${line}, ${run} hours running and ${maint} maintaining`;
  return `products ${orders.join(", ")}; pay shares ${split.join(", ")}; payroll ${payroll}%`;
}
