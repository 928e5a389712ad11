// The debrief: one person's own, the ranking, every team's chart, and the game's figures.
import { lineChart } from "cogpit/chart";
import { field } from "cogpit/controls";
import { colour, h, panel, put } from "cogpit/dom";
import { linkAmong, report } from "cogpit/report";

const titleOf = ({ name, team, role }) => `${name}, ${role} (${team})`;

function chooser(seats) {
  const shown = h("div");
  const onchange = ({ target }) => put(shown, report(seats[target.value]?.report ?? []));
  const choices = seats.map((seat, place) => h("option", { value: place }, titleOf(seat)));
  const select = h("select", { onchange }, h("option", {}, "Choose someone"), choices);
  return panel("One person's debrief", field("Whose", select), shown);
}

function chartPanel({ charts, chart_title, turns, turn_name, own }) {
  const ownFirst = [...charts].sort((a, b) => (b.name === own?.team) - (a.name === own?.team));
  const holders = ownFirst.map(() => h("div"));
  const sameScale = h("input", { type: "checkbox", checked: "", onchange: () => draw() });
  const highest = Math.max(
    1,
    ...charts.map(({ lines }) => Math.max(...lines.flatMap(({ values }) => values))),
  );
  const draw = () => {
    ownFirst.forEach(({ lines }, place) => {
      const series = lines.map((line, at) => ({ ...line, colour: line.dashed ? "var(--text)" : colour(at) }));
      lineChart(holders[place], series, { length: turns, height: 230, top: sameScale.checked ? highest : 1 });
    });
  };
  const element = panel(
    `${chart_title}, by ${turn_name}`,
    h("label", { class: "tickbox" }, sameScale, "Draw all to the same scale"),
    h(
      "div",
      { class: "gallery" },
      ownFirst.map(({ name }, place) => h("figure", {}, h("figcaption", {}, name), holders[place])),
    ),
  );
  return [element, draw];
}

// The holder must be on the page, since charts are drawn at the width that they have.
export function showDebrief(holder, debrief) {
  const { own, seats = [], replays = {} } = debrief;
  const [charts, draw] = chartPanel(debrief);
  holder.classList.add("debrief");
  put(
    holder,
    panel(debrief.ranking_title, report(debrief.ranking, linkAmong(replays))),
    own && panel("Your own play", report(own.report)),
    charts,
    debrief.figures.length > 0 && panel(debrief.figures_title, report(debrief.figures)),
    seats.length > 0 && chooser(seats),
  );
  draw();
  addEventListener("resize", draw);
}
