// The part of a league's page in which one player is chosen: why it got its score, and its matches beside another's.
import { field } from "cogpit/controls";
import { h, panel, put } from "cogpit/dom";
import { MatchList } from "cogpit/matches";
import { addressOf, ask, report } from "cogpit/report";

function howToOpen({ served, pages, players }) {
  if (served)
    return `Click a score to open its match.${players.length > 1 ? " Click a difference to see both matches side by side." : ""}`;
  return pages
    ? "Where a score is a link, click it to watch the replay."
    : "To watch these matches and have them explained, run `cogpit view` on this folder.";
}

export function playerPanels(league, link) {
  const { players, served, pages } = league;
  const why = h("div", { class: "why" });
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

  chooser.selectedIndex = history.state?.place ?? league.chosen;
  choose();
  const hasAChoice = players.length > 1;
  return [
    (served || hasAChoice) &&
      panel(served ? "Why it got this score" : null, hasAChoice && field("Player", chooser), why),
    panel(
      "Matches",
      hasAChoice && field("Compare with", beside),
      h("small", {}, howToOpen(league)),
      matches.element,
    ),
  ];
}
