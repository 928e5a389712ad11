// A competition's public page: the board while uploads are taken, and the standings of the final after that.
import { aboutPanel, Notice, Standings } from "cogpit/board";
import { data, h, masthead, panel, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";
import { linkAmong, report } from "cogpit/report";
import { keepFetching } from "cogpit/requests";

const NEWS_SECONDS = 5;

const { title, game, about, winner, sections, details, pages = {}, ...first } = data();
const link = linkAmong(pages);
const [notice, standings] = [new Notice(), new Standings()];

function show(news) {
  if (news.notice?.phase === "published") location.reload();
  notice.show(news.notice);
  standings.show(news.standings, link);
}

put(
  document.body,
  masthead(title, h("span", {}, picture.title ?? game)),
  h(
    "main",
    { class: "single stacking" },
    winner
      ? panel(null, h("p", { class: "lead" }, winner[0]), h("p", {}, winner[1]))
      : [notice.element, aboutPanel(about)],
    standings.element,
    winner && aboutPanel(about),
    sections.map(([heading, parts]) => panel(heading, report(parts, link))),
    panel(
      null,
      details.map(([heading, parts]) => h("details", {}, h("summary", {}, heading), report(parts, link))),
    ),
  ),
);
show(first);
if (!winner) keepFetching("news.json", NEWS_SECONDS, show);
