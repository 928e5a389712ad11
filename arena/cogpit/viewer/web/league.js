// A league's standings, with a chart of the intervals and a way into every match.
import { roundStep } from "cogpit/chart";
import { chip, data, figure, h, label, masthead, panel, percent, put, range, s, spaced } from "cogpit/dom";
import * as picture from "cogpit/game/picture";

const league = data();
const ranked = league.rows.filter((row) => row.rank);
const served = location.protocol !== "file:";
const [chart, matches] = [h("div"), h("div", { class: "scroll" })];
const PAGE = 200;
const linkTo = (match) => (served && match ? h("a", { href: encodeURIComponent(match) }, match) : match);

function drawChart() {
  const [width, pitch] = [chart.clientWidth, 44];
  const height = ranked.length * pitch + 24;
  const ends = ranked.flatMap((row) => [row.low ?? row.mean, row.high ?? row.mean]);
  const step = roundStep(Math.max(...ends) - Math.min(...ends), width / 110);
  const low = Math.floor(Math.min(...ends) / step) * step;
  const steps = Math.max(1, Math.ceil((Math.max(...ends) - low) / step));
  const x = (value) => 24 + ((value - low) / (steps * step)) * (width - 48);
  const grid = range(steps + 1)
    .map((index) => low + index * step)
    .map((value) => [
      s("line", { x1: x(value), x2: x(value), y1: 0, y2: height - 20, class: "grid" }),
      label(x(value), height - 4, figure(value), "tick middle"),
    ]);
  const bars = ranked.map((row, place) => {
    const [y, ink] = [place * pitch + 29, row.reference ? "var(--dim)" : "var(--accent)"];
    const onRight = x(row.mean) > width / 2;
    return [
      label(
        x(row.mean) + (onRight ? 6 : -6),
        y - 12,
        `${row.name}  ${figure(row.mean)}`,
        onRight ? "end" : "",
      ),
      s("line", {
        x1: x(row.low ?? row.mean),
        x2: x(row.high ?? row.mean),
        y1: y,
        y2: y,
        stroke: ink,
        "stroke-width": 8,
        "stroke-linecap": "round",
        opacity: 0.45,
      }),
      s("circle", { cx: x(row.mean), cy: y, r: 5.5, fill: ink }),
    ];
  });
  put(chart, s("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, grid, bars));
}

function listMatches(row, count = PAGE) {
  const lines = row.scores.slice(0, count).map(([match, seed, partner, role, score]) =>
    h(
      "tr",
      {},
      h("td", { class: "left" }, linkTo(match)),
      [seed, partner, role, figure(score)].map((cell) => h("td", {}, cell)),
    ),
  );
  put(
    matches,
    h(
      "table",
      {},
      h(
        "tr",
        {},
        h("th", { class: "left" }, "match"),
        ["seed no.", "partner", "role", "score"].map((text) => h("th", {}, text)),
      ),
      lines,
    ),
    count < row.scores.length &&
      h("p", {}, h("button", { onclick: () => listMatches(row, count + PAGE) }, "More")),
  );
}

const shown = (value) => (value === null ? "" : figure(value));
const standings = h(
  "table",
  { class: "standings" },
  h(
    "tr",
    {},
    [
      "",
      "player",
      "mean",
      "95% interval",
      "rank range",
      ...league.columns.map(spaced),
      "fell back",
      "cost",
    ].map((text, place) => h("th", { class: place < 2 && "left" }, text)),
  ),
  league.rows.map((row) =>
    h(
      "tr",
      {},
      h("td", { class: "left" }, `${row.rank ?? "–"}${row.level_with_above ? "~" : ""}`),
      h(
        "td",
        { class: "left" },
        h("bdi", {}, row.name),
        " ",
        row.reference && chip("baseline"),
        row.unranked && chip("unranked", "bad"),
      ),
      [
        shown(row.mean),
        row.low !== null && `${figure(row.low)} to ${figure(row.high)}`,
        row.rank_range,
        ...league.columns.map((key) => shown(row[key])),
        percent(row.fallback_share),
        row.cost_usd === null ? "unknown" : `$${row.cost_usd.toFixed(4)}`,
      ].map((cell) => h("td", {}, cell)),
    ),
  ),
);

// A table that comes ready to show, such as the entrants' health.
function section({ title, headings, rows, right, links, notes }) {
  const side = (place) => ({ class: !right.includes(headings[place]) && "left" });
  const content = (cell, place) => (headings[place] === links ? linkTo(cell) : h("bdi", {}, cell));
  const head = headings.map((text, place) => h("th", side(place), h("bdi", {}, text)));
  const lines = rows.map((row) => row.map((cell, place) => h("td", side(place), content(cell, place))));
  const table = h(
    "table",
    {},
    [head, ...lines].map((cells) => h("tr", {}, cells)),
  );
  return panel(
    title,
    h("div", { class: "scroll" }, table),
    notes.map((note) => h("small", {}, note)),
  );
}

const notes = [
  league.rows.some((row) => row.level_with_above) && "~ cannot be told apart from the player above it.",
  ...league.notes,
];
const chooser = h(
  "select",
  { "aria-label": "Player", onchange: () => listMatches(league.rows[chooser.selectedIndex]) },
  league.rows.map((row) => h("option", {}, row.name)),
);

put(
  document.body,
  masthead(
    picture.title ?? league.game,
    h(
      "div",
      { class: "chips" },
      chip("league", "good"),
      chip(`${league.matches} matches`),
      chip(`${league.seeds} seeds`),
    ),
  ),
  h(
    "main",
    { class: "single" },
    ranked.length > 0 && panel("Mean score, with its 95% interval", chart),
    panel(
      "Standings",
      h("div", { class: "scroll" }, standings),
      notes.map((note) => note && h("small", {}, note)),
    ),
    league.sections.map(section),
    panel(
      "Matches",
      chooser,
      !served && h("small", {}, "To watch them, run `cogpit view` on this folder."),
      matches,
    ),
  ),
);
listMatches(league.rows[0]);
if (ranked.length) {
  drawChart();
  addEventListener("resize", drawChart);
}
