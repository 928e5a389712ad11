// The top of a league's page: its standings, which can be searched, and a competition's deadline.
import { h, panel, put } from "cogpit/dom";
import { report } from "cogpit/report";
import { serverNow } from "cogpit/requests";

const UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

export const localTime = (moment) =>
  new Date(moment).toLocaleString(undefined, {
    year: "numeric",
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    timeZoneName: "short",
  });

function timeUntil(moment) {
  const seconds = Math.max(0, (new Date(moment) - serverNow()) / 1000);
  const [unit, length] = Object.entries(UNITS).find(([, each]) => seconds >= 2 * each) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en").format(Math.floor(seconds / length), unit);
}

// How far a served competition has come.
export class Notice {
  element = h("p", { class: "deadline" });

  constructor() {
    setInterval(() => this.show(this.notice), 1000);
  }

  show(notice) {
    this.notice = notice;
    if (!notice) return;
    const { phase, deadline, text } = notice;
    const when = phase === "open" ? `is ${timeUntil(deadline)}:` : "was";
    const words = deadline ? `${text} The deadline ${when} ${localTime(deadline)}.` : text;
    if (this.element.textContent !== words) put(this.element, words);
  }
}

// The organiser's own text, if there is any.
export const aboutPanel = (text) => text && panel("From the organiser", h("p", { class: "about" }, text));

// Letter case and accents do not count.
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();

// Hides the rows of a table whose name lacks what is typed.
export class Search {
  input = h("input", {
    type: "search",
    placeholder: "Find a name",
    "aria-label": "Find a name",
    oninput: () => this.apply(),
  });
  verdict = h("p", { role: "status" });

  constructor(within, nameColumn) {
    Object.assign(this, { within, nameColumn });
  }

  apply() {
    const rows = [...this.within.querySelectorAll("tr:has(td)")];
    const wanted = plain(this.input.value);
    for (const row of rows) row.hidden = !plain(row.cells[this.nameColumn].textContent).includes(wanted);
    this.input.hidden = !rows.length;
    put(this.verdict, wanted && rows.every((row) => row.hidden) && "No name matches your search.");
  }
}

export class Standings {
  #table = h("div", { class: "standings" });
  #search = new Search(this.#table, 2);
  element = panel(
    null,
    h("div", { class: "spread" }, h("h2", {}, "Standings"), this.#search.input),
    this.#search.verdict,
    this.#table,
  );

  show(parts, link) {
    put(this.#table, report(parts, link));
    for (const row of this.#table.querySelectorAll("tr:has(td)")) row.className = row.cells[1].textContent;
    this.#search.apply();
  }
}
