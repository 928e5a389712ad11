// Draws one slide of the debrief. The server says what is on it.
import { dotChart, legend, lessonChart, lessonLegend } from "cogpit/chart";
import { named } from "cogpit/classroom/drawing";
import { colourOfPlace, h } from "cogpit/dom";
import { linkAmong, report } from "cogpit/report";

// On the projector, a table with more rows than this is set in columns.
const ROWS_IN_A_COLUMN = 15;
// On a phone, a table with more columns than this is set as lines.
const COLUMNS_ON_A_PHONE = 6;

const reportOn = (part, link) =>
  h("div", { class: part.headings?.length > COLUMNS_ON_A_PHONE && "stacking" }, report([part], link));

const figure = (chart, caption = named(chart.name)) =>
  h("figure", {}, h("figcaption", {}, caption), lessonChart(chart));

// The first chart has all the lines that the others have, so its key is theirs.
function chartsWithKey(charts, { turn_name }, draw = (chart) => figure(chart)) {
  const columns = charts.length <= 3 ? charts.length : Math.ceil(Math.sqrt(1.5 * charts.length));
  return [
    h(
      "div",
      { class: charts.length > 3 ? "gallery crowded" : "gallery", style: `--columns:${columns}` },
      charts.map(draw),
    ),
    h("div", { class: "key" }, lessonLegend(charts[0].lines), h("small", {}, `by ${turn_name}`)),
  ];
}

function question(_, { guesses }) {
  return h(
    "div",
    { class: "asked" },
    h("b", {}, "?"),
    guesses && h("p", {}, `${guesses.in} of ${guesses.of} guesses are in.`),
  );
}

function bars({ bars }) {
  const roles = [...new Set(bars.map(({ role }) => role))];
  const names = Object.keys(bars[0].parts);
  const lengthsOf = ({ parts }) => Object.values(parts).map((part) => Math.max(0, part));
  const longest = Math.max(1e-9, ...bars.map((bar) => lengthsOf(bar).reduce((sum, each) => sum + each)));
  const piece = (place, style) => h("i", { class: place % 2 && "hatched", style });
  const row = (bar, place) => {
    const isFirst = bars[place - 1]?.role !== bar.role;
    const own = bar.is_the_class ? colourOfPlace(roles.indexOf(bar.role)) : "var(--dim)";
    return h(
      "div",
      { class: isFirst ? "share first" : "share", style: `--own:${own}` },
      h("b", {}, isFirst && bar.role),
      h("span", {}, bar.side),
      h(
        "div",
        {},
        lengthsOf(bar).map((length, part) => piece(part, `width:${(100 * length) / longest}%`)),
      ),
      h("span", {}, bar.total),
    );
  };
  const key = legend(
    names.map((name) => ({ name })),
    (_, place) => piece(place),
  );
  return [h("div", { class: "shares" }, bars.map(row)), names.length > 1 && h("div", { class: "key" }, key)];
}

function gallery({ charts }, setting) {
  const caption = ({ name, team }) =>
    setting.enlarge && team !== undefined
      ? h("button", { class: "plain", onclick: () => setting.enlarge(team) }, named(name))
      : named(name);
  return chartsWithKey(charts, setting, (chart) => figure(chart, caption(chart)));
}

const teamShown = ({ teams }, number) => teams.find(({ team }) => team === number) ?? teams[0];

function team(slide, setting) {
  const shown = teamShown(slide, setting.team);
  const choices = slide.teams.map((each) =>
    h("option", { value: each.team, selected: each === shown && "" }, each.name),
  );
  const onchange = ({ target }) => setting.enlarge(Number(target.value));
  const replay = setting.replays?.[shown.match];
  const players = shown.players.map(([role, name]) => h("span", {}, h("small", {}, role), named(name)));
  return [
    h(
      "div",
      { class: "tools" },
      setting.enlarge
        ? h("select", { "aria-label": "Which team", "data-focus": "team", onchange }, choices)
        : h("b", {}, named(shown.name)),
      h("span", {}, shown.standing),
      replay && h("a", { class: "on-screen", href: replay, target: "_blank" }, "Watch its replay"),
    ),
    h("div", { class: "players" }, players),
    chartsWithKey(shown.charts, setting),
    shown.figures.map((part) => reportOn(part)),
  ];
}

function points(slide) {
  const [chart, key] = dotChart(slide);
  return [h("div", { class: "gallery", style: "--columns:1" }, chart), key];
}

const CONTENT = {
  points,
  question,
  bars,
  gallery,
  team,
  charts: ({ charts }, setting) => chartsWithKey(charts, setting),
};

function inColumns(part, link) {
  const count = Math.ceil(part.rows.length / ROWS_IN_A_COLUMN);
  const each = Math.ceil(part.rows.length / Math.min(count, 4));
  const tables = [];
  for (let from = 0; from < part.rows.length; from += each)
    tables.push(report([{ ...part, rows: part.rows.slice(from, from + each) }], link));
  return h("div", { class: "columns" }, tables);
}

// `setting` has the debrief's `rounds`, `turn_name` and `replays`; the `team` that is enlarged, and a function to
// `enlarge` another; the count of `guesses`; and whether the slide `isWide`.
export function drawSlide(slide, setting) {
  const link = linkAmong(setting.replays ?? {}, "_blank");
  const isLong = (part) => setting.isWide && part.rows?.length > ROWS_IN_A_COLUMN;
  const round = setting.rounds > 1 && slide.round && h("span", {}, `Round ${slide.round} · `);
  return h(
    "section",
    { class: `panel slide of-${slide.kind}` },
    h("h2", {}, round, slide.title),
    slide.lead.map((part) => (isLong(part) ? inColumns(part, link) : reportOn(part, link))),
    CONTENT[slide.kind]?.(slide, setting),
    h("div", { class: "footnotes" }, report(slide.notes.filter(Boolean))),
  );
}
