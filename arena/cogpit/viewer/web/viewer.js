// A replay, or a match as it is played. It draws what the referee recorded, and knows no rules.
import { chip, colour, data, figure, h, masthead, panel, percent, put, spaced } from "cogpit/dom";
import * as picture from "cogpit/game/picture";
import { Match } from "cogpit/match";
import { Transport } from "cogpit/transport";

const FEED_LENGTH = 60;

function scoreRow(match, seat, position) {
  const score = match.frames[position].scores[seat.slot];
  const result = position === match.last && match.results?.seats[seat.slot];
  const causes = result ? { ...result.fallbacks } : {};
  if (!result) {
    for (const { slot, cause } of match.events("fallback", position))
      if (slot === seat.slot) causes[cause] = (causes[cause] ?? 0) + 1;
  }
  const count = Object.values(causes).reduce((sum, each) => sum + each, 0);
  const listed = Object.entries(causes)
    .map(([cause, each]) => `${spaced(cause)} ${each}`)
    .join(", ");
  return h(
    "div",
    { class: "seat", style: `--own:${colour(seat.slot)}`, "data-score": score },
    h(
      "div",
      {},
      h("b", {}, seat.alias),
      " ",
      h("span", { class: "name" }, seat.name),
      h("small", {}, seat.role, seat.policy !== seat.name && ` · ${seat.policy}`),
      count > 0 &&
        h(
          "small",
          { class: "bad" },
          `fell back${result ? ` ${percent(count / result.decisions)}` : ""}: ${listed}`,
        ),
    ),
    h("output", {}, figure(score)),
  );
}

// What the feed says of an event, if anything.
function feedText(event) {
  if (event.type === "say" || event.type === "notes") return event.text;
  if (event.type === "fallback") return `fell back: ${spaced(event.cause)}`;
  return picture.feedText?.(event);
}

function feedItem(match, event) {
  const seat = match.seat(event.slot);
  return h(
    "li",
    { class: event.type },
    h("time", {}, event.position),
    h(
      "span",
      {},
      seat &&
        h(
          "b",
          { style: `color:${colour(event.slot)}` },
          seat.alias,
          event.type === "notes" ? " notes " : " ",
        ),
      h("bdi", {}, feedText(event)),
    ),
  );
}

function status(match, position) {
  const { header, results } = match;
  const summary = position === match.last && results ? Object.entries(results.summary) : [];
  return [
    chip(`seed ${header.seed}`),
    header.forked_from && chip(`forked from ${header.forked_from.match} at ${header.forked_from.turn}`),
    match.live && chip("live", "good"),
    !match.live &&
      !results &&
      chip(`cut off after ${match.last} of ${header.planned_turns} ${header.turn_name}s`, "bad"),
    results?.reason === "deadline" && chip("ended by the deadline", "bad"),
    summary
      .filter(([, value]) => typeof value === "number")
      .map(([key, value]) => chip(`${spaced(key)} ${figure(value)}`, "summary")),
  ];
}

function open(match) {
  const [chips, stage, scores, feed] = [
    h("div", { class: "chips" }),
    h("div", { class: "stage" }),
    h("div"),
    h("ol", { class: "feed" }),
  ];
  const transport = new Transport(
    match,
    (position) => {
      drawGame(position);
      put(chips, status(match, position));
      put(
        scores,
        match.header.seats.map((seat) => scoreRow(match, seat, position)),
      );
      const told = match.feed
        .filter((event) => event.position <= position)
        .slice(-FEED_LENGTH)
        .reverse();
      put(
        feed,
        told.length
          ? told.map((event) => feedItem(match, event))
          : h("li", { class: "notes" }, "Nothing has been said yet."),
      );
    },
    picture.secondsPerTurn ?? 1,
  );
  put(
    document.body,
    masthead(picture.title ?? match.header.game, chips),
    h("main", {}, stage, h("aside", {}, panel("Scores", scores), panel("Feed", feed))),
    transport.element,
  );
  const drawGame = picture.mount(stage, match);
  transport.refresh();
  return transport;
}

async function follow(match) {
  match.live = true;
  put(document.body, masthead("Cogpit"), h("p", { class: "notice" }, "Waiting for the match to start."));
  let [transport, count] = [null, 0];
  while (match.live) {
    const lines = await fetch(`lines?after=${count}`).then(
      (response) => response.json(),
      () => null,
    );
    for (const line of lines ?? []) match.add(line);
    count += lines?.length ?? 0;
    match.live = lines !== null && !match.results;
    if (match.header && !transport) {
      transport = open(match);
      // Someone who comes late joins the present. A match that is over already plays from its start.
      if (match.live) transport.position = match.last;
      transport.play();
    }
    transport?.refresh();
  }
}

const match = new Match(feedText);
const lines = data();
if (lines) {
  for (const line of lines) match.add(line);
  const transport = open(match);
  if (!transport.followLink()) transport.play();
} else {
  follow(match);
}
