// What a person's cog can see, and the keys and buttons that move it.
import { heard, nameOf } from "cogpit/controls";
import { h, panel, put, s, spaced } from "cogpit/dom";
import { Room, ticket } from "cogpit/game/picture";

const LETTERS = {
  V: "veg",
  M: "meat",
  L: "plate",
  X: "chop",
  O: "pot",
  F: "fryer",
  S: "pass",
  W: "sink",
  B: "board",
};
const SIGHT = 6;
const ARROWS = { north: "↑", west: "←", stay: "·", east: "→", south: "↓" };

let room;
let namesDrawn;
const radio = h("div");
const tickets = h("div", { class: "tickets" });
const sight = h("small", { class: "sight" });

export const when = ({ view }) =>
  `tick ${Math.min(view.tick, view.settings.ticks)} of ${view.settings.ticks} · ${view.dishes} served · ${spaced(view.item) || "empty hands"}`;

function onTheTickets({ stations }, count) {
  const board = stations.find(({ name }) => name === "board");
  if (board && !board.age)
    return count ? "These tickets are on the ticket board now." : "The ticket board is empty just now.";
  const known = count ? "These are the tickets as you last saw them." : "The tickets are out of sight.";
  return `${known} Go within ${SIGHT} tiles of the ticket board to read them, or ask whoever is there.`;
}

export function show(stage, seat) {
  const { view } = seat;
  const names = view.aliases.map((alias, slot) => (slot === view.slot ? "you" : nameOf(seat, alias)));
  if (!room?.element.isConnected || namesDrawn !== names.join("\n")) {
    namesDrawn = names.join("\n");
    const rows = view.floor.split("\n");
    const timesOf = (name) => [name, [seat.constants[`${name}_ready`], seat.constants[`${name}_last`]]];
    const cookers = Object.fromEntries(["pot", "fryer"].map(timesOf));
    room = new Room(rows, (row, column) => LETTERS[rows[row][column]], names, cookers);
    room.cogs[view.slot].body.prepend(s("circle", { r: 25, class: "own-ring" }));
    put(stage, panel(null, h("div", { class: "toolbar" }, tickets), sight, room.element, radio));
  }
  const cogs = [];
  for (const cog of [view, ...view.allies.filter((ally) => !ally.age)])
    cogs[cog.slot] = [cog.row, cog.column, cog.item];
  const stations = Object.fromEntries(
    view.stations.map((each) => [each.name, [each.items, each.uses, each.phase, each.timer]]),
  );
  const counters = view.counters.map((each) => [each.row, each.column, each.item]);
  room.draw({ cogs, stations, counters }, [view.row, view.column, SIGHT]);
  const open = view.tickets.filter((each) => each.last_tick >= view.tick);
  put(
    tickets,
    open.map((each) => ticket(each.recipe, each.last_tick - view.tick + 1)),
  );
  put(sight, onTheTickets(view, open.length));
  put(
    radio,
    view.radio.map((call) => heard(nameOf(seat, call.alias), call.text)),
  );
}

export const keys = {
  ArrowUp: { move: "north" },
  ArrowLeft: { move: "west" },
  " ": { move: "stay" },
  ArrowRight: { move: "east" },
  ArrowDown: { move: "south" },
};

export function buttons(send) {
  const button = ([move, arrow]) =>
    h("button", { style: `grid-area:${move}`, "aria-label": move, onclick: () => send({ move }) }, arrow);
  return h("div", { class: "pad" }, Object.entries(ARROWS).map(button));
}

// A team's kitchen on the projector, with each cog named after its player.
export function overview({ floor, legend, cookers, ...now }, seats) {
  const names = seats.toSorted((a, b) => a.where[1] - b.where[1]).map(({ name }) => name.slice(0, 12));
  const room = new Room(floor, (row, column) => legend[floor[row][column]], names, cookers);
  room.draw(now);
  return room.element;
}
