// A study, laid out as a paper would have it: the findings, the tables, the charts, and a way into every match.
import { data, h, put } from "cogpit/dom";
import { report } from "cogpit/report";

const { title, facts, findings, sections, link, measure, order, cells } = data();

// It is shown just as it is saved.
function chart({ name, drawing }) {
  const picture = new DOMParser().parseFromString(drawing, "image/svg+xml").documentElement;
  const href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(drawing)}`;
  return h(
    "figure",
    {},
    document.importNode(picture, true),
    h("a", { class: "on-screen", href, download: `${name}.svg` }, "Save as SVG"),
  );
}

// A cell may have thousands, so they are listed only when it is opened.
function runsOf(cell) {
  const list = h("div", { class: "runs" });
  const run = ([match, seed, repeat, value]) =>
    h(
      link ? "a" : "span",
      { href: link?.replace("MATCH", match), title: match },
      h("b", {}, value),
      ` seed no. ${seed}, repeat ${repeat}`,
    );
  const ontoggle = () => put(list, cell.runs.map(run));
  return h("details", { ontoggle }, h("summary", {}, h("bdi", {}, cell.title)), list);
}

const HOW_TO_OPEN = link
  ? "Click a match to watch its replay."
  : "To watch the matches, run cogpit view on this folder.";

document.title = `${title} · Cogpit`;
put(
  document.body,
  h(
    "article",
    {},
    h("h1", {}, title),
    h("small", {}, facts.join(" · ")),
    h(
      "ul",
      { class: "findings" },
      findings.map((finding) => h("li", {}, finding)),
    ),
    sections.map((each) =>
      h("section", {}, h("h2", {}, each.title), report(each.report), each.charts.map(chart)),
    ),
    h(
      "section",
      { class: "on-screen" },
      h("h2", {}, "Every match"),
      h("p", {}, `Each cell's matches are sorted by the ${measure}, with the ${order} first. ${HOW_TO_OPEN}`),
      cells.map(runsOf),
    ),
  ),
);
