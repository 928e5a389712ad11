// One entrant's page of a published league.
import { data, h, masthead, panel, put } from "cogpit/dom";
import { linkAmong, report } from "cogpit/report";

const { title, home, sections, pages } = data();

put(
  document.body,
  masthead(title, h("a", { href: home.href }, home.text)),
  h(
    "main",
    { class: "single stacking" },
    sections.map(([heading, parts]) => panel(heading, report(parts, linkAmong(pages)))),
  ),
);
