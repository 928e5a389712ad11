// A replay, or a match as it is played. It draws what the referee recorded, and knows no rules.
import { chip, colour, data, figure, h, masthead, panel, percent, put, scoreText, spaced } from "cogpit/dom";
import { counted, Feed, isPerson, tally } from "cogpit/feed";
import * as picture from "cogpit/game/picture";
import { Match } from "cogpit/match";
import { Study } from "cogpit/study";
import { Transport } from "cogpit/transport";

function scoreRow(match, seat, position) {
  const score = match.frames[position].scores[seat.slot];
  const result = position === match.last && match.results?.seats[seat.slot];
  const fallbacks = match.events("fallback", position).filter(({ slot }) => slot === seat.slot);
  const causes = result ? result.fallbacks : tally(fallbacks.map(({ cause }) => cause));
  const count = Object.values(causes).reduce((sum, each) => sum + each, 0);
  const part = result ? ` in ${percent(count / result.decisions)} of decisions` : "";
  const missed = isPerson(seat)
    ? `turns played by a stand-in: ${count}`
    : `fallbacks${part}: ${counted(causes)}`;
  return h(
    "div",
    { class: "seat", style: `--own:${colour(seat.slot)}`, "data-slot": seat.slot, "data-score": score },
    h(
      "div",
      {},
      h("b", { class: "name" }, h("bdi", {}, seat.name)),
      h("small", {}, `${seat.role} · ${seat.alias}`, seat.policy !== seat.name && ` · ${seat.policy}`),
      count > 0 && h("small", { class: "bad" }, missed),
    ),
    !picture.hasOneScore && h("output", {}, scoreText(score)),
  );
}

function teamRow(match, position) {
  return h(
    "div",
    { class: "team-score" },
    h("b", {}, "The team"),
    h("output", {}, scoreText(match.frames[position].scores[0])),
  );
}

function status(match, position) {
  const { header, results } = match;
  const summary = position === match.last && results ? Object.entries(results.summary) : [];
  return [
    chip(`seed ${header.seed}`),
    header.forked_from &&
      chip(`forked from ${header.forked_from.match} at ${match.when(header.forked_from.turn)}`),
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
  match.colourSeats();
  const [chips, stage, scores] = [h("div", { class: "chips" }), h("div", { class: "stage" }), h("div")];
  const draw = (position) => {
    drawGame(position);
    put(chips, status(match, position));
    put(
      scores,
      picture.hasOneScore && teamRow(match, position),
      match.seats.map((seat) => scoreRow(match, seat, position)),
    );
    feed.draw(position);
    study?.draw(position);
  };
  const transport = new Transport(match, draw, picture.secondsPerTurn ?? 1);
  const feed = new Feed(match, transport);
  const study = match.served && new Study(match, transport);
  put(
    document.body,
    masthead(picture.title ?? match.header.game, chips),
    h(
      "main",
      {},
      h(
        "div",
        { class: study ? "column studied" : "column" },
        study?.transcript,
        stage,
        study?.log,
        study?.explanation,
      ),
      h("aside", {}, panel("Scores", scores), study?.controls, panel("Feed", feed.element)),
    ),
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

const lines = data();
if (lines) {
  const match = new Match(lines);
  const transport = open(match);
  // If the link names a seat or a turn, the replay waits there instead of playing.
  if (!transport.followLink() && !location.hash.includes("slot=")) transport.play();
} else {
  follow(new Match());
}
