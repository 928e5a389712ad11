// Two players in the same seat of the same game, side by side.
import { chip, data, h, masthead, panel, put, scoreText } from "cogpit/dom";
import * as picture from "cogpit/game/picture";
import { Match } from "cogpit/match";
import { addressOf } from "cogpit/report";
import { Transport } from "cogpit/transport";

// How many turns are listed before the one that is shown, and after it.
const [BEFORE, AFTER] = [2, 3];

const { slot, deeds, parting, sides, byTeam } = data();
const matches = sides.map(({ lines }) => new Match(lines));
for (const match of matches) match.together = matches;
const [first] = matches;
first.colourSeats();
const nameIn = (match) => h("bdi", {}, match.seat(slot).name);
const scoreAt = ({ scores }) =>
  scoreText(byTeam ? scores.reduce((sum, each) => sum + each) / scores.length : scores[slot]);
const stages = matches.map(() => h("div", { class: "stage" }));
const scores = matches.map(() => h("output"));
const table = h("table", { class: "deeds" });

function row(turn, now) {
  const cells = deeds[turn].map((deed, side) => {
    const href = addressOf({ match: sides[side].match, slot, turn });
    return h("td", { class: "left" }, h("a", { href }, deed));
  });
  const when = h(
    "td",
    { class: "left" },
    first.when(turn),
    " ",
    turn === parting && chip("first difference", "bad"),
  );
  return h("tr", { class: turn === now && "now" }, when, cells);
}

function draw(position) {
  const now = first.turnAt(position);
  const from = Math.max(0, Math.min(now - BEFORE, deeds.length - BEFORE - AFTER - 1));
  const near = [...deeds.keys()].slice(from, from + BEFORE + AFTER + 1);
  const names = matches.map((match) => h("th", { class: "left" }, nameIn(match)));
  put(
    table,
    h("tr", {}, h("th", { class: "left" }, "when"), names),
    near.map((turn) => row(turn, now)),
  );
  matches.forEach((match, side) => {
    const reached = Math.min(position, match.last);
    drawers[side](reached);
    put(scores[side], scoreAt(match.frames[reached]));
  });
}

const transport = new Transport(first, draw, picture.secondsPerTurn ?? 1);
const ends = matches.map((match) => [
  nameIn(match),
  byTeam ? "'s team scored " : " scored ",
  h("bdi", {}, scoreAt(match.frames.at(-1))),
  ". ",
]);
const jump = () =>
  h(
    "button",
    { onclick: () => transport.choose(slot, parting) },
    `Go to their first difference, in ${first.when(parting)}`,
  );
put(
  document.body,
  masthead(
    picture.title ?? first.header.game,
    h("div", { class: "chips" }, chip(`${first.seat(slot).role}, slot ${slot}`)),
  ),
  h(
    "main",
    { class: "single wide" },
    panel(
      "Side by side",
      h("p", {}, ends, parting === null ? "They made the same decisions throughout." : jump()),
      table,
    ),
    h(
      "div",
      { class: "sides studied" },
      matches.map((match, side) =>
        h(
          "div",
          { class: "column" },
          h("div", { class: "spread" }, h("h3", {}, nameIn(match)), scores[side]),
          stages[side],
        ),
      ),
    ),
  ),
  transport.element,
);
const drawers = matches.map((match, side) => picture.mount(stages[side], match));
transport.flag(parting === null ? [] : [{ slot, turn: parting, title: "Their first difference" }]);
if (!transport.followLink()) transport.choose(slot, parting ?? 0);
