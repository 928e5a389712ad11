// Cogs, items, timers, tickets and orders; what one seat can see; where the cogs collide.
import { box, colour, h, label, panel, put, s, spaced } from "cogpit/dom";
import { cog, item, station, TILE, work } from "cogpit/game/art";
import { speechOf } from "cogpit/speech";

export const title = "Collaborative Cooking";
export const secondsPerTurn = 0.2;
export const firstTurn = 1;
export const showsTurnPlayed = true;
export const hasOneScore = true;

const PLAN_TICKS = 50;

export function feedText(event) {
  if (event.type === "serve") return `served ${event.recipe}`;
  if (event.type === "burn") return `the ${event.station} burned`;
  if (event.type === "expire") return `a ${event.recipe} ticket expired`;
}

const place = (row, column) => `translate(${(column + 0.5) * TILE}px, ${(row + 0.5) * TILE}px)`;
const at = (row, column, ...children) => s("g", { style: `transform:${place(row, column)}` }, children);
const square = (fill, more) => box(-TILE / 2, -TILE / 2, TILE, TILE, fill, { rx: 0, ...more });

// The kitchen seen from above. `stationAt` names the station on a tile, if there is one.
export class Room {
  constructor(rows, stationAt, aliases, cookers) {
    Object.assign(this, { rows, cookers, places: {} });
    const tiles = rows.flatMap((line, row) =>
      [...line].map((cell, column) => {
        const name = stationAt(row, column);
        if (name) this.places[name] = [row, column];
        if (".@".includes(cell)) return at(row, column, square(`var(--tile${(row + column) % 2})`));
        return at(
          row,
          column,
          square("var(--wall)"),
          box(-23, -23, 46, 46, name ? "var(--station)" : "var(--counter)", { rx: 5 }),
          name && station(name),
        );
      }),
    );
    [this.heat, this.items, this.fog] = [s("g"), s("g"), s("g")];
    this.cogs = aliases.map((alias, slot) => {
      const held = s("g");
      return {
        held,
        body: s("g", { class: "cog" }, cog(colour(slot)), held, label(0, -21, alias, "tag middle")),
      };
    });
    const viewBox = `0 0 ${rows[0].length * TILE} ${rows.length * TILE}`;
    this.element = s(
      "svg",
      { viewBox, class: "room", role: "img", "aria-label": "The kitchen, seen from above" },
      tiles,
      this.heat,
      this.items,
      this.cogs.map(({ body }) => body),
      this.fog,
    );
  }

  // With `eye`, a [row, column, reach], all beyond that reach is in fog.
  draw({ cogs, counters, stations }, eye) {
    const seen = (row, column) =>
      !eye || Math.max(Math.abs(row - eye[0]), Math.abs(column - eye[1])) <= eye[2];
    put(
      this.items,
      counters.map(([row, column, name]) => seen(row, column) && at(row, column, item(name, 0, 0, 1.25))),
      Object.entries(stations).map(
        ([name, state]) =>
          seen(...this.places[name]) && at(...this.places[name], work(state, this.cookers[name])),
      ),
    );
    this.cogs.forEach(({ body, held }, slot) => {
      const [row, column, name] = cogs[slot] ?? [];
      // A cog that comes into sight appears where it is, and does not glide there.
      body.style.transition = body.style.display ? "none" : "";
      body.style.display = cogs[slot] && seen(row, column) ? "" : "none";
      if (cogs[slot]) body.style.transform = place(row, column);
      put(held, item(name, 12, 11, 0.95));
    });
    put(
      this.fog,
      eye &&
        this.rows.map((line, row) =>
          [...line].map(
            (_, column) => !seen(row, column) && at(row, column, square("var(--fog)", { class: "fog" })),
          ),
        ),
    );
  }
}

export const ticket = (recipe, left, life) =>
  h(
    "div",
    { class: `ticket ${left < 12 ? "late" : ""}` },
    s("svg", { viewBox: "-14 -14 28 28", "aria-hidden": "true" }, item(recipe)),
    h("span", {}, recipe, h("small", {}, `${left} ticks`)),
    life && h("i", { style: `width:${(100 * left) / life}%` }),
  );

function orderCard(match, slot, position, held) {
  const order = match.latest("order", position, (event) => event.slot === slot)?.order;
  const details = Object.entries(order ?? {}).filter(
    ([key, value]) => key !== "station" && !["any", "none"].includes(value),
  );
  return h(
    "div",
    { class: "card" },
    h(
      "h3",
      { style: `color:${colour(slot)}` },
      h("bdi", {}, match.seat(slot).name),
      ` · ${match.seat(slot).alias}`,
    ),
    h(
      "small",
      {},
      order?.station ? `job: ${order.station}` : "no job",
      details.map(([key, value]) => `, ${spaced(key)} ${value}`),
    ),
    h("small", {}, held ? `holds ${spaced(held)}` : "empty hands"),
    speechOf(match, slot, position, PLAN_TICKS),
  );
}

function heatMap(collisions) {
  const counts = Map.groupBy(collisions, (event) => event.tile.join());
  const most = Math.max(...[...counts.values()].map((events) => events.length));
  return [...counts.values()].map((events) =>
    at(
      ...events[0].tile,
      square("#ff4d3d", { class: "heat", opacity: 0.15 + (0.7 * events.length) / most }),
      label(0, 5, events.length, "figure middle"),
    ),
  );
}

export function mount(stage, match) {
  const { floor, legend, sight, cookers, ticket_life: life } = match.latest("kitchen", 0);
  const seats = match.header.seats;
  const room = new Room(
    floor,
    (row, column) => legend[floor[row][column]],
    seats.map((seat) => seat.alias),
    cookers,
  );
  let shown = 0;
  const onchange = () => draw(shown);
  const eyes = h(
    "select",
    { "aria-label": "Whose view", onchange },
    h("option", { value: "" }, "Everything"),
    seats.map((seat) => h("option", { value: seat.slot }, `What ${seat.alias} sees`)),
  );
  const heat = h("input", { type: "checkbox", onchange });
  const [tickets, orders] = [h("div", { class: "tickets" }), h("div", { class: "floor" })];
  put(
    stage,
    panel(
      null,
      h("div", { class: "toolbar" }, tickets, h("label", {}, heat, " Collisions"), eyes),
      room.element,
      orders,
    ),
  );

  function draw(position) {
    shown = position;
    const now = match.latest("tick", position);
    room.draw(now, eyes.value && [...now.cogs[eyes.value].slice(0, 2), sight]);
    put(room.heat, heat.checked && heatMap(match.events("blocked", position)));
    put(
      tickets,
      now.tickets.map(([recipe, last]) => ticket(recipe, last - now.tick, life)),
    );
    put(
      orders,
      seats.map(({ slot }) => orderCard(match, slot, position, now.cogs[slot][2])),
    );
  }
  return draw;
}
