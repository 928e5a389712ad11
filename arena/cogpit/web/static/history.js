// The prompts that were compared from one folder: each version's score, and what it changed.
import { data, h, masthead, panel, put } from "cogpit/dom";
import { editedText, report } from "cogpit/report";

const { series, notes } = data();

const orders = ({ title, edits }, isLatest) =>
  h("details", { class: "decision", open: isLatest && "" }, h("summary", {}, title), editedText(edits));

put(
  document.body,
  masthead("History"),
  h(
    "main",
    { class: "single" },
    series.map(({ title, scores, versions }) =>
      panel(
        title,
        report(scores),
        h(
          "div",
          { class: "report" },
          versions.map((version) => orders(version, version === versions.at(-1))),
        ),
      ),
    ),
    report(notes),
  ),
);
