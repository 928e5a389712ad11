// What `cogpit improve` found: the verdict, and what each version changed.
import { differenceBars } from "cogpit/chart";
import { chip, data, h, masthead, panel, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";
import { editedText, report } from "cogpit/report";

const { title, facts, headline, notes, bars, search, versions, featured } = data();

// The featured version and its ancestors, whose changes are open from the start.
const line = new Set();
for (
  let number = featured;
  number !== null;
  number = versions.find((each) => each.number === number)?.parent ?? null
)
  line.add(number);

function branch({ number, parent, fate, edits }) {
  const name = parent === null ? "Version 0" : `Version ${number}, rewritten from version ${parent}`;
  const children = versions.filter((each) => each.parent === number);
  const [onward, aside] = [true, false].map((on) => children.filter((each) => line.has(each.number) === on));
  return [
    h(
      "details",
      { class: line.has(number) ? "decision on-the-line" : "decision", open: line.has(number) && "" },
      h("summary", {}, name, " ", chip(fate)),
      editedText(edits),
    ),
    aside.length > 0 && h("div", { class: "report offshoots" }, aside.map(branch)),
    onward.map(branch),
  ];
}

put(
  document.body,
  masthead(
    title,
    h(
      "div",
      { class: "chips" },
      [picture.title, ...facts].map((fact) => chip(fact)),
    ),
  ),
  h(
    "main",
    { class: "single" },
    panel(
      "Verdict",
      h("p", { class: "headline" }, headline),
      bars.length > 0 && differenceBars(bars),
      report(notes),
    ),
    panel("What each version changed", h("div", { class: "report" }, versions.slice(0, 1).map(branch))),
    panel("Scores in the search", report(search)),
  ),
);
