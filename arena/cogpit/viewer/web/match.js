// The lines of a replay, as they arrive. Position n is the match after n turns.

export class Match {
  frames = [];
  // Everything that the feed shows, and each run of one seat's fallbacks with one cause.
  feed = [];
  fallbacks = [];
  results = null;
  #byType = new Map();
  #runs = new Map();
  #isTold;

  constructor(isTold) {
    this.#isTold = isTold;
  }

  add(line) {
    if (line.results) {
      this.results = line.results;
      return;
    }
    this.header ??= line;
    const position = this.frames.push(line) - 1;
    for (const event of line.events) {
      if (!this.#byType.has(event.type)) this.#byType.set(event.type, []);
      this.#byType.get(event.type).push({ ...event, position });
      if (event.type === "fallback") this.#addFallback(event, position);
      else if (this.#isTold(event)) this.feed.push({ ...event, position });
    }
  }

  #addFallback(event, position) {
    const run = this.#runs.get(event.slot);
    if (run?.cause === event.cause && run.kind === event.kind && run.last === position - 1) {
      run.last = position;
      return;
    }
    const started = { ...event, position, last: position };
    this.#runs.set(event.slot, started);
    this.fallbacks.push(started);
    this.feed.push(started);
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

  seat(slot) {
    return this.header.seats[slot];
  }
}
