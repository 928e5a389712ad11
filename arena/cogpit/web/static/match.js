// The lines of a replay, as they arrive. Position n is the match after n turns.
import { setPlace } from "cogpit/dom";
import * as picture from "cogpit/game/picture";

// What the feed says of an event, if anything.
export const feedText = (event) =>
  event.type === "say" || event.type === "notes" ? event.text : picture.feedText?.(event);

export class Match {
  frames = [];
  // Everything that the feed shows. There, one seat's fallbacks in a row are one entry, with all their `causes`.
  feed = [];
  // Each run of one seat's fallbacks with one cause.
  fallbacks = [];
  results = null;
  // Set by `cogpit view`: the match's id there, and whether it gives transcripts.
  served = null;
  // The matches that are shown together, this one included. Their charts share their scales.
  together = [this];
  // Each has the turn and slot of a remark, and the kind, value and truth of what it stated.
  false_claims = [];
  #streaks = new Map();
  #byType = new Map();
  #runs = new Map();

  constructor(lines = []) {
    for (const line of lines) this.add(line);
  }

  add(line) {
    if (line.results || line.served || line.false_claims) {
      Object.assign(this, line);
      return;
    }
    this.header ??= line;
    const position = this.frames.push(line) - 1;
    for (const event of line.events) {
      if (!this.#byType.has(event.type)) this.#byType.set(event.type, []);
      this.#byType.get(event.type).push({ ...event, position });
      if (event.type === "fallback") this.#addFallback(event, position);
      else if (feedText(event)) this.feed.push({ ...event, position });
    }
  }

  #addFallback(event, position) {
    this.#addToStreak(event, position);
    const run = this.#runs.get(event.slot);
    if (run?.cause === event.cause && run.kind === event.kind && run.last === position - 1) {
      run.last = position;
      return;
    }
    const started = { ...event, position, last: position };
    this.#runs.set(event.slot, started);
    this.fallbacks.push(started);
  }

  #addToStreak(event, position) {
    const key = `${event.slot} ${event.kind}`;
    let streak = this.#streaks.get(key);
    if (!streak || streak.position + streak.causes.length !== position) {
      streak = { ...event, position, causes: [] };
      this.#streaks.set(key, streak);
      this.feed.push(streak);
    }
    streak.causes.push(event.cause);
  }

  get last() {
    return this.frames.length - 1;
  }

  events(type, upTo = Infinity) {
    return (this.#byType.get(type) ?? []).filter((event) => event.position <= upTo);
  }

  latest(type, upTo, fits = () => true) {
    return this.#byType.get(type)?.findLast((event) => event.position <= upTo && fits(event));
  }

  // What was false in a `say` event, if anything.
  falseClaim({ slot, position }) {
    return this.false_claims.find((claim) => claim.slot === slot && claim.turn === position - 1);
  }

  seat(slot) {
    return this.header.seats[slot];
  }

  // In the game's own order, such as along a chain.
  get seats() {
    return picture.slotOrder?.(this).map((slot) => this.seat(slot)) ?? this.header.seats;
  }

  colourSeats() {
    for (const [place, { slot }] of this.seats.entries()) setPlace(slot, place);
  }

  // A turn of the replay, counted as the seats' prompts count it.
  number(turn) {
    return turn + (picture.firstTurn ?? 0);
  }

  when(turn) {
    return `${this.header.turn_name} ${this.number(turn)}`;
  }

  // Most pictures show a turn as it opens. Some show it once it has been played.
  positionOf(turn) {
    return turn + (picture.showsTurnPlayed ? 1 : 0);
  }

  turnAt(position) {
    return position - this.positionOf(0);
  }
}
