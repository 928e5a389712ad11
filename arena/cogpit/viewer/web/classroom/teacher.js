// The teacher's page: the lobby, the teams as they play, and the debrief.
import { follow, trouble } from "cogpit/classroom/connection";
import { showDebrief } from "cogpit/classroom/debrief";
import { named, redraw } from "cogpit/classroom/drawing";
import { occupantOf, teamProgress } from "cogpit/classroom/progress";
import { field } from "cogpit/controls";
import { chip, data, h, masthead, money, panel, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";
import { post } from "cogpit/requests";

const CLOCKS = [0, 15, 30, 45, 60, 90, 120, 180, 300];
const PROMPT = "a prompt";

const { address, code, link, projector } = data();
const problem = h("p", { class: "bad", role: "alert" });
const [chips, toolbar, warnings] = [h("div", { class: "chips" }), h("div", { class: "tools" }), h("div")];
const [waiting, filler, teams] = [h("div"), h("div"), h("div", { class: "teams" })];
const main = h("main", { class: "single wide teaching" });
// By team, its card's two parts. One changes with every turn, and the other has the buttons.
const cards = new Map();

let state;
// Who or what the teacher is about to put in a seat: its name, and the action that does so.
let chosen = null;

async function act(action, fields) {
  put(problem, (await post(action, fields)).problem);
}

function choose(choice) {
  chosen = choice;
  show(state);
}

// `label` tells it from others of the same text. It keeps the focus if a button with the same `focus` replaces it.
const button = (text, onclick, { label, focus = text, kind } = {}) =>
  h("button", { type: "button", onclick, class: kind, "aria-label": label, "data-focus": focus }, text);

const chooseStudent = ({ student, name }) =>
  choose({ name, put: (where) => act("seat", { student, where }) });

function tools() {
  const clocks = [...new Set([...CLOCKS, state.clock])].map((seconds) =>
    h(
      "option",
      { value: seconds, selected: seconds === state.clock && "" },
      seconds ? `${seconds} seconds` : "none",
    ),
  );
  const onchange = ({ target }) => act("clock", { seconds: Number(target.value) });
  const clock =
    !state.is_live &&
    h("label", {}, "Clock for a turn ", h("select", { onchange, "data-focus": "clock" }, clocks));
  if (state.phase === "lobby")
    return [
      button("Start", () => act("start"), { kind: "primary", focus: "main" }),
      button("Deal", () => act("deal")),
      button("Add a team", () => act("grow", { teams: state.teams.length + 1 })),
      clock,
    ];
  if (state.phase === "ended")
    return state.debrief ? h("a", { href: "debrief.csv", download: "" }, "Download the CSV") : ending();
  const pauseOrGoOn = () => act("pause", { paused: !state.paused });
  const end = () => confirm("End every team's match now? They cannot go on afterwards.") && act("end");
  return [
    button(state.paused ? "Go on" : "Pause", pauseOrGoOn, { kind: "primary", focus: "pause" }),
    clock,
    button("End now", end),
  ];
}

const ending = () =>
  state.closed ? "The class ended before anything was played." : "Working out the debrief.";

function waitingList() {
  if (!state.waiting.length) return state.phase === "lobby" && panel(null, "Nobody is waiting for a seat.");
  const people = state.waiting.map((person) =>
    h(
      "li",
      {},
      h("span", {}, named(person.name), person.offline && chip("offline")),
      button("Seat", () => chooseStudent(person), {
        label: `Seat ${person.name}`,
        focus: `seat ${person.student}`,
      }),
      button("Remove", () => act("remove", { student: person.student }), {
        label: `Remove ${person.name}`,
        focus: `remove ${person.student}`,
      }),
    ),
  );
  return panel(`${people.length} waiting for a seat`, h("ul", { class: "people" }, people));
}

function fillerForm() {
  const orders = h("textarea", { rows: 3 });
  const ordersField = h("div", { hidden: "" }, field("Its standing orders", orders));
  const names = [...state.baselines, PROMPT].map((name) => h("option", {}, name));
  const kind = h(
    "select",
    { onchange: () => ordersField.toggleAttribute("hidden", kind.value !== PROMPT) },
    names,
  );
  const program = () => (kind.value === PROMPT ? { orders: orders.value } : { baseline: kind.value });
  const inOneSeat = () => choose({ name: kind.value, put: (where) => act("fill", { ...program(), where }) });
  return panel(
    "Empty seats",
    h(
      "small",
      {},
      `A seat that you leave free is played by a stand-in, ${state.stand_in}, until you give it to a late arrival.`,
    ),
    h(
      "div",
      { class: "tools" },
      h("label", {}, "Or fill with ", kind),
      button("Fill all", () => act("fill", program())),
      button("Fill one", inOneSeat),
    ),
    ordersField,
  );
}

function seatButtons(team, seat) {
  const { where, student } = seat;
  const about = (text, focus = "first") => ({
    label: `${text}: ${seat.role}, ${team.name}`,
    focus: `${focus} ${where}`,
  });
  const inLobby = state.phase === "lobby";
  if (!inLobby && (team.over || seat.kind === "program")) return null;
  if (chosen) {
    const place = () => {
      chosen.put(where);
      choose(null);
    };
    return button("Here", place, { ...about("Here"), kind: "primary" });
  }
  if (inLobby)
    return [
      student && button("Move", () => chooseStudent(seat), about("Move")),
      seat.kind !== "free" && button("Clear", () => act("clear", { where }), about("Clear", "second")),
    ];
  const text = seat.stood_in ? "Give back" : "Stand in";
  return student && button(text, () => act("stand_in", { where, on: !seat.stood_in }), about(text));
}

function seatMarks(seat) {
  return [
    seat.awaited && chip("deciding", "own"),
    seat.offline && chip("offline", "bad"),
    seat.stood_in && chip("stand-in playing"),
    seat.fallbacks > 0 && chip(`stand-in turns: ${seat.fallbacks}`),
  ];
}

function card(team) {
  if (!cards.has(team.name)) {
    const [progress, seats] = [h("div"), h("ul", { class: "people" })];
    teams.append(h("section", { class: "panel team" }, h("h3", {}, team.name), progress, seats));
    cards.set(team.name, { progress, seats });
  }
  const { progress, seats } = cards.get(team.name);
  put(progress, teamProgress(team, state));
  // What changes with every turn is left out of the key, so that no button vanishes under a finger.
  const steady = team.seats.map(({ name, student, stood_in }) => [name, student, stood_in]);
  redraw(seats, [steady, team.over, state.phase, Boolean(chosen)], () =>
    team.seats.map((seat) =>
      h(
        "li",
        {},
        h(
          "span",
          {},
          h("small", {}, seat.role),
          named(occupantOf(seat, state.phase)),
          h("span", { class: "chips" }),
        ),
        seatButtons(team, seat),
      ),
    ),
  );
  seats.querySelectorAll(".chips").forEach((marks, place) => {
    put(marks, seatMarks(team.seats[place]));
  });
}

const choice = h("div", { class: "choice" });

function build() {
  const links = h(
    "p",
    {},
    [
      "Show ",
      h("a", { href: projector, target: "_blank" }, "the projector's page"),
      ", and never this one's address. ",
    ],
    ["Students scan its QR code, open ", h("a", { href: link, target: "_blank" }, "the join link")],
    [`, or go to ${address} and type `, h("b", {}, code), "."],
  );
  put(main, panel(null, toolbar, links, warnings), waiting, filler, teams);
  const notices = h("div", { class: "notices" }, trouble, problem, choice);
  put(document.body, masthead(`${picture.title ?? state.game}: the teacher's page`, chips), notices, main);
  addEventListener("keydown", ({ key }) => key === "Escape" && chosen && choose(null));
}

function show(latest) {
  const hasMovedOn = latest.phase !== state?.phase;
  state = latest;
  if (!main.isConnected) build();
  if (hasMovedOn) {
    chosen = null;
    cards.clear();
    put(teams);
  }
  put(
    chips,
    chip(state.paused ? "paused" : state.phase, "own"),
    state.spent > 0 && chip(`${money(state.spent)} on models`),
  );
  put(
    warnings,
    state.warnings.map((warning) => h("p", { class: "bad" }, warning)),
  );
  redraw(toolbar, [state.phase, state.paused, state.clock, state.closed], tools);
  redraw(waiting, [state.waiting, state.phase], () => state.phase !== "ended" && waitingList());
  redraw(filler, state.phase, () => state.phase === "lobby" && fillerForm());
  redraw(
    choice,
    chosen?.name,
    () => chosen && ["Choose a seat for ", named(chosen.name), " ", button("Cancel", () => choose(null))],
  );
  state.teams.forEach(card);
  if (state.debrief) {
    teams.className = "column";
    showDebrief(teams, state.debrief);
  }
  return state.closed;
}

await follow(show, 300);
