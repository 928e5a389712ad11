// A league or a comparison: who is better and how surely, then why, and a way into every match.
import { field } from "cogpit/controls";
import { chip, data, h, masthead, panel, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";
import { MatchList } from "cogpit/matches";
import { differenceBars, scoreAgainstCost } from "cogpit/plots";
import { addressOf, ask, linkAmong, linkToMatch, report } from "cogpit/report";

const league = data();
const { players, served, pages, differences } = league;
const link = served ? linkToMatch : linkAmong(pages ?? {});
const priced = players.filter(({ mean, cost }) => mean !== null && cost !== null);
const [costs, why] = [h("div"), h("div", { class: "why" })];
const matches = new MatchList({
  match: (match, slot) => (served ? addressOf({ match, slot }) : pages?.[match]),
  pair: ({ match, otherMatch, slot }) =>
    served && `pair?${new URLSearchParams({ match, beside: otherMatch, slot })}`,
});

const names = () => players.map(({ name }) => h("option", {}, name));
const chooser = h("select", { onchange: choose, autocomplete: "off" }, names());
const beside = h(
  "select",
  { onchange: listMatches, autocomplete: "off" },
  names(),
  h("option", {}, "nobody"),
);

function listMatches() {
  matches.show(players[chooser.selectedIndex], players[beside.selectedIndex]);
}

async function choose() {
  const place = chooser.selectedIndex;
  // Beside the leader, or for the leader the next best.
  beside.selectedIndex = place ? 0 : 1;
  listMatches();
  if (!served) return;
  history.replaceState({ place }, "");
  put(why, h("p", {}, "Working it out…"));
  const answer = await ask("explanation", { player: players[place].key });
  if (place === chooser.selectedIndex) put(why, report(answer.report, link));
}

const chips = (texts) =>
  h(
    "div",
    { class: "chips" },
    texts.map((text) => chip(text)),
  );

const HOW_TO_READ =
  "Each bar is a 95% interval of the difference on the same seeds. One that crosses zero is grey.";
const HOW_TO_OPEN = pages
  ? "A score that is a link opens its replay."
  : "To watch these matches and have them explained, run `cogpit view` on this folder.";

put(
  document.body,
  masthead(league.title, chips([picture.title ?? league.game, ...league.facts, ...league.settings])),
  h(
    "main",
    { class: "single" },
    differences &&
      panel(
        differences.title,
        h("p", { class: "headline" }, differences.verdict),
        differenceBars(differences.bars),
        h("small", {}, HOW_TO_READ),
      ),
    panel("Standings", h("div", { class: "standings" }, report(league.standings, linkAmong(pages ?? {})))),
    priced.some(({ cost }) => cost) && panel("Score against the cost of a match", costs),
    league.sections.map(([title, parts]) => panel(title, report(parts, link))),
    panel(served ? "Why it scored so" : null, field("Player", chooser), why),
    panel(
      "Matches",
      field("Beside", beside),
      h(
        "small",
        {},
        served ? "A score opens its match. A difference opens both, side by side." : HOW_TO_OPEN,
      ),
      matches.element,
    ),
  ),
);
chooser.selectedIndex = history.state?.place ?? league.chosen;
choose();
if (costs.isConnected) {
  scoreAgainstCost(costs, priced);
  addEventListener("resize", () => scoreAgainstCost(costs, priced));
}
