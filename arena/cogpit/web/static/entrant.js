// One entrant's page of a published league.
import { data, h, masthead, panel, put } from "cogpit/dom";
import { linkAmong, report } from "cogpit/report";

const { title, lead, home, sections, pages } = data();

put(
  document.body,
  masthead(title, h("a", { href: home.href }, home.text)),
  h(
    "main",
    { class: "single stacking" },
    panel(null, h("p", { class: "lead" }, lead)),
    sections.map(([heading, parts]) => panel(heading, report(parts, linkAmong(pages)))),
  ),
);
