// On the teacher's page: who waits, what fills the empty seats, and each team's card.
import { act, button, dialog } from "cogpit/classroom/actions";
import { named, redraw } from "cogpit/classroom/drawing";
import { occupantOf, teamProgress } from "cogpit/classroom/progress";
import { field } from "cogpit/controls";
import { chip, h, panel, put } from "cogpit/dom";

const PROMPT = "a prompt";

const [waiting, filler, teams] = [h("div"), h("div"), h("div", { class: "teams" })];
export const seating = h("div", { class: "column" }, waiting, filler, teams);
export const choice = h("div", { class: "choice" });
// By a team's number, its card's parts. Only `progress` changes with every turn.
export const cards = new Map();

let state;
// Who or what the teacher is about to put in a seat: its name, and the action that does so.
let chosen = null;

function choose(choice) {
  chosen = choice;
  showSeating(state);
}

addEventListener("keydown", ({ key }) => key === "Escape" && chosen && choose(null));

const chooseStudent = ({ student, name }) =>
  choose({ name, put: (where) => act("seat", { student, where }) });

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
  const ordersField = h(
    "div",
    { hidden: "" },
    field("The prompt (your instructions to a language model)", orders),
  );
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
      `If you leave a seat free, the built-in program ${state.stand_in} plays it as a stand-in. You can still give that seat to a student who arrives late.`,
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
  const text = seat.stood_in ? "Give seat back" : "Use stand-in";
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

function rename(team) {
  const name = h("input", {
    value: team.name,
    autocomplete: "off",
    autofocus: "",
    onfocus: () => name.select(),
  });
  dialog(named(team.name), field("The team's new name", name), "Rename", () =>
    act("name_team", { team: team.number, name: name.value }),
  );
}

function remove(team) {
  const loss = state.phase === "playing" ? "The team's match ends, and is left out of the debrief. " : "";
  const words = h("p", {}, `${loss}The team's students go back to the waiting list.`);
  dialog(["Remove ", named(team.name), "?"], words, "Remove", () =>
    act("remove_team", { team: team.number }),
  );
}

function heading(team) {
  const small = (text, action) =>
    button(text, () => action(team), {
      label: `${text} ${team.name}`,
      focus: `${text} team ${team.number}`,
      kind: "plain",
    });
  return [h("h3", {}, named(team.name)), small("Rename", rename), small("Remove", remove)];
}

function card(team) {
  if (!cards.has(team.number)) {
    const parts = {
      head: h("div", { class: "tools" }),
      progress: h("div"),
      chart: h("div"),
      seats: h("ul", { class: "people" }),
    };
    teams.append(h("section", { class: "panel team" }, Object.values(parts)));
    cards.set(team.number, parts);
  }
  const { head, progress, seats } = cards.get(team.number);
  redraw(head, team.name, () => heading(team));
  put(progress, teamProgress(team, state));
  // What changes with every turn is left out of the key, so that no button vanishes under a finger.
  const steady = team.seats.map(({ name, student, stood_in }) => [name, student, stood_in]);
  redraw(
    seats,
    [steady, team.name, team.seats.map(({ where }) => where), team.over, state.phase, Boolean(chosen)],
    () =>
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

export function showSeating(latest) {
  const layoutOf = (each) =>
    JSON.stringify([each?.phase, each?.round, each?.teams.map(({ number }) => number)]);
  if (layoutOf(latest) !== layoutOf(state)) {
    cards.clear();
    put(teams);
  }
  if (latest.phase !== state?.phase) chosen = null;
  state = latest;
  seating.hidden = state.phase === "ended";
  redraw(waiting, [state.waiting, state.phase], waitingList);
  redraw(filler, [state.phase, state.baselines], () => state.phase === "lobby" && fillerForm());
  redraw(
    choice,
    chosen?.name,
    () => chosen && ["Choose a seat for ", named(chosen.name), " ", button("Cancel", () => choose(null))],
  );
  state.teams.forEach(card);
}
