// One player's matches in a league, beside another's on the same seed, role and partner. The worst come first.
import { h, put, scoreText } from "cogpit/dom";
import { scrolling } from "cogpit/report";

const PAGE = 20;
const seatKey = ([, slot, seed, , partner]) => JSON.stringify([seed, partner, slot]);

function rowsOf(player, other) {
  const beside = new Map(other?.seats.map((seat) => [seatKey(seat), seat]));
  return player.seats.map((seat) => {
    const [match, slot, seed, role, partner, score] = seat;
    const [otherMatch, , , , , otherScore] = beside.get(seatKey(seat)) ?? [];
    const difference = otherMatch && score - otherScore;
    return { match, slot, seed, role, partner, score, otherMatch, otherScore, difference };
  });
}

// A row that lacks the value comes last, whichever way they are sorted.
function inOrder(key, way) {
  return (one, other) => {
    const [a, b] = [one[key], other[key]];
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
    return way * (typeof a === "string" ? a.localeCompare(b) : a - b);
  };
}

export class MatchList {
  element = h("div", { class: "matches" });

  // `links.match(match, slot)` and `links.pair(row)` give an address, where there is one.
  constructor(links) {
    this.links = links;
  }

  show(player, other) {
    this.rows = rowsOf(player, other);
    this.columns = { seed: "seed no.", role: "role", partner: "partner", score: player.name };
    if (other) Object.assign(this.columns, { otherScore: other.name, difference: "difference" });
    this.#sort(other ? "difference" : "score", 1);
  }

  #sort(key, way) {
    Object.assign(this, { key, way, count: PAGE });
    this.rows.sort(inOrder(key, way));
    this.#draw();
  }

  #heading([key, text]) {
    const way = key === this.key ? this.way : 0;
    const onclick = () => {
      this.#sort(key, -way || 1);
      this.element.querySelector("[aria-sort] button").focus();
    };
    const button = h("button", { onclick }, h("bdi", {}, text), [" ▼", "", " ▲"][way + 1]);
    return h("th", { "aria-sort": ["descending", null, "ascending"][way + 1] }, button);
  }

  #line(row) {
    const linked = (href, key) => {
      const text = row[key] !== undefined && scoreText(row[key]);
      return text && href ? h("a", { href }, text) : text;
    };
    const cells = {
      seed: row.seed,
      role: `${row.role} (slot ${row.slot})`,
      partner: h("bdi", {}, row.partner),
      score: linked(this.links.match(row.match, row.slot), "score"),
      otherScore: linked(this.links.match(row.otherMatch, row.slot), "otherScore"),
      difference: linked(this.links.pair(row), "difference"),
    };
    return h(
      "tr",
      { title: row.match },
      Object.keys(this.columns).map((key) => h("td", {}, cells[key])),
    );
  }

  #draw() {
    const head = Object.entries(this.columns).map((column) => this.#heading(column));
    const lines = this.rows.slice(0, this.count).map((row) => this.#line(row));
    const onclick = () => {
      this.count *= 4;
      this.#draw();
      this.element.querySelector("p button")?.focus({ preventScroll: true });
    };
    put(
      this.element,
      scrolling(h("table", {}, h("tr", {}, head), lines)),
      this.count < this.rows.length &&
        h("p", {}, `Showing ${this.count} of ${this.rows.length} `, h("button", { onclick }, "More")),
    );
  }
}
