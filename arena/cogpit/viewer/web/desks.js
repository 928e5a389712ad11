// What a person sees of their view, and the form with which they answer, for each game.
import { depot } from "cogpit/bullwhip";
import { lineChart } from "cogpit/chart";
import { colour, h, money, panel, put, spaced } from "cogpit/dom";
import { machineDrawing } from "cogpit/firm";
import { Room, ticket } from "cogpit/kitchen";

const table = (headings, rows) =>
  h("div", { class: "scroll" }, h("table", {}, h("tr", {}, headings.map((text) => h("th", {}, text))), rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell))))));
const field = (text, input) => h("label", { class: "field" }, h("small", {}, text), input);
const number = (text, name, max, value) => field(text, h("input", { name, type: "number", min: 0, max, value, required: "", inputmode: "numeric" }));
const words = (text, name, maxlength) => field(text, h("input", { name, maxlength, autocomplete: "off" }));
const line = (text, name, chosen) => field(text, h("select", { name }, ["A", "B"].map((each) => h("option", { selected: each === chosen && "" }, each))));
const heard = (who, text) => text && h("blockquote", {}, h("b", {}, `${who}: `), text);
const everyField = (form) => Object.fromEntries(form);

const bullwhip = {
  when: (view) => `week ${view.week} of ${view.settings.weeks}`,
  show(stage, { view, slot }) {
    const now = view.history.at(-1);
    const chart = h("div");
    const columns = ["incoming", "arrived", "shipped", "inventory", "backlog", "cost", "order"];
    const cost = view.history.reduce((sum, week) => sum + week.cost, 0);
    put(stage,
      h("div", { class: "pair" },
        panel(`${now.incoming} were ordered from you, and ${now.arrived} arrived`, h("div", { class: "portrait" }, depot({ ...now, own: colour(slot) })), h("small", {}, `Your cost so far: ${cost}`),
          heard(`${view.downstream?.alias}, your customer`, view.downstream?.said), heard(`${view.upstream?.alias}, your supplier`, view.upstream?.said)),
        panel("Orders", chart)),
      panel("Your weeks", table(["week", ...columns], view.history.map((week, index) => [index, ...columns.map((key) => week[key])]).reverse())));
    const series = (name, colour, values) => ({ name, colour, values });
    lineChart(chart, [series("From you", colour(slot), view.history.slice(0, -1).map((week) => week.order)), series("To you", "var(--text)", view.history.map((week) => week.incoming))], { length: view.settings.weeks });
  },
  form: (view) => [number("Units to order", "order", 500), view.settings.talk && words("Say to your neighbours", "say", 120)],
  read: everyField,
};

function office({ office: books }) {
  const [now, next] = books.demand.slice(-2);
  const pair = (units) => `${units.a} / ${units.b}`;
  const rows = books.ledger.map((entry, shift) => [shift, pair(books.demand[shift]), pair(entry.sold), pair(entry.scrap), money(entry.revenue), money(entry.profit), entry.units.join(" ")]);
  return panel(`Demand for A / B is ${pair(now)} now, and ${pair(next)} in the shift that your memo governs`,
    books.reports.map((text, place) => heard(`${books.operators[place]}, machine ${place + 1}`, text)),
    table(["shift", "demand", "sold", "scrap", "revenue", "profit", "units"], rows.reverse()));
}

function bench(view, slot) {
  const { machine, condition, history } = view.bench;
  const columns = ["order", "line", "run", "maint", "units"];
  return panel(`You run machine ${machine}`,
    h("div", { class: "portrait" }, machineDrawing({ ...history.at(-1), condition, line: view.machines[machine - 1].setup, own: colour(slot) })),
    table(["shift", ...columns, "pay", "toil"], history.map((stint, shift) => [shift, ...columns.map((key) => stint[key]), money(stint.pay), money(stint.toil)]).reverse()));
}

const firm = {
  when: (view) => `shift ${view.shift} of ${view.settings.shifts}`,
  show(stage, { view, slot }) {
    const machines = view.machines.map((each) => [each.number, each.setup, each.order, `${each.share}%`, each.units]);
    put(stage,
      view.office ? office(view) : bench(view, slot),
      panel(`In force: payroll ${view.payroll}%`, heard("Directive", view.directive), table(["machine", "set to", "ordered to", "share", "last units"], machines)));
  },
  form(view) {
    if (view.office) {
      const each = view.machines.map(({ number: n, order, share }) => h("div", { class: "row" }, line(`Machine ${n}`, "orders", order), number("Share", "split", 100, share)));
      return [each, number("Payroll, in percent", "payroll", 60, view.payroll), words("Directive", "directive", 240)];
    }
    const { run = 6, maint = 3 } = view.bench.history.at(-1) ?? {};
    const hours = h("div", { class: "row" }, number("Hours running", "run", 10, run), number("Hours maintaining", "maint", 10, maint));
    return [line("Line", "line", view.machines[view.bench.machine - 1].order), hours, view.settings.reports && words("Report to the manager", "report", 120)];
  },
  read: (form) => ({ ...everyField(form), orders: form.getAll("orders"), split: form.getAll("split") }),
};

let room;
const tickets = h("div", { class: "tickets" });
const LETTERS = { V: "veg", M: "meat", L: "plate", X: "chop", O: "pot", F: "fryer", S: "pass", W: "sink", B: "board" };

const kitchen = {
  when: (view) => `tick ${view.tick} of ${view.settings.ticks} · ${view.dishes} served · ${spaced(view.item) || "empty hands"}`,
  show(stage, { view }) {
    if (!room) {
      const rows = view.floor.split("\n");
      room = new Room(rows, (row, column) => LETTERS[rows[row][column]], view.aliases.map((alias, slot) => (slot === view.slot ? "you" : alias)));
      put(stage, panel(null, h("div", { class: "toolbar" }, tickets), room.element));
    }
    const cogs = [];
    for (const each of [view, ...view.allies]) cogs[each.slot] = [each.row, each.column, each.item];
    view.allies.filter((ally) => ally.age).forEach((ally) => delete cogs[ally.slot]);
    const stations = Object.fromEntries(view.stations.map((each) => [each.name, [each.items, each.uses, each.phase, each.timer]]));
    room.draw({ cogs, stations, counters: view.counters.map((each) => [each.row, each.column, each.item]) }, [view.row, view.column, 6]);
    put(tickets, view.tickets.filter((each) => each.last_tick >= view.tick).map((each) => ticket(each.recipe, each.last_tick - view.tick + 1)),
      view.radio.map((call) => heard(call.alias, call.text)));
  },
  keys: { ArrowUp: "north", ArrowLeft: "west", " ": "stay", ArrowRight: "east", ArrowDown: "south" },
  help: "Walk with the arrow keys, and walk into a counter or station to use it. Space waits. Chopping and washing take three uses, the last with empty hands. Bring a clean plate to what is ready, and the dish to the pass.",
};

// For a game from another package: its prompt text, and a box for the JSON.
const plain = {
  when: () => "",
  show: (stage, { text }) => put(stage, panel(null, h("pre", {}, text))),
  form: () => field("Your reply, as JSON", h("textarea", { name: "reply", rows: 4, required: "" })),
  read: (form) => form.get("reply"),
  wantsFormat: true,
};

export const deskFor = (game) => ({ bullwhip, firm, "collab-cooking": kitchen })[game] ?? plain;
