// A league or a comparison: who is better and how surely, then why, and a way into every match.
import { Standings } from "cogpit/board";
import { differenceBars, scoreAgainstCost } from "cogpit/chart";
import { chip, data, h, masthead, panel, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";
import { playerPanels } from "cogpit/players";
import { linkAmong, linkToMatch, report } from "cogpit/report";

const HOW_TO_READ =
  "Each bar is the 95% interval of the difference in score on the same seeds. A grey bar includes zero, so that difference may be luck.";

const league = data();
const { players, served, pages, differences } = league;
const link = served ? linkToMatch : linkAmong(pages ?? {});
const priced = players.filter(({ mean, cost }) => mean !== null && cost !== null);
const standings = new Standings();

const chips = (texts) =>
  h(
    "div",
    { class: "chips" },
    texts.map((text) => chip(text)),
  );

const differencePanel =
  differences &&
  panel(
    differences.title,
    h("p", { class: "headline" }, differences.verdict),
    differenceBars(differences.bars),
    h("small", {}, HOW_TO_READ),
  );

put(
  document.body,
  masthead(league.title, chips([picture.title ?? league.game, ...league.facts, ...league.settings])),
  h(
    "main",
    { class: "single stacking" },
    // A comparison begins with its verdict.
    differences?.verdict ? [differencePanel, standings.element] : [standings.element, differencePanel],
    priced.some(({ cost }) => cost) && panel("Score against the cost of a match", scoreAgainstCost(priced)),
    league.sections.map(([title, parts]) => panel(title, report(parts, link))),
    players.length > 0 && playerPanels(league, link),
  ),
);
standings.show(league.standings, linkAmong(pages ?? {}));
