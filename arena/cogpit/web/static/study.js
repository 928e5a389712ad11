// What `cogpit view` adds to a replay: one seat's explanation, and for its owner its transcript and log.
import { h, panel, put } from "cogpit/dom";
import { ask, captioned, report } from "cogpit/report";

function attemptOf(attempt, number, count) {
  const text = (caption, value, kind) => value && [caption, h("pre", { class: kind, tabindex: 0 }, value)];
  const facts = [
    attempt.kind,
    count > 1 && `attempt ${number + 1} of ${count}`,
    `${attempt.seconds} s`,
    attempt.cost,
  ];
  const lines = [
    text("hint", attempt.hint, "hint"),
    text("thought", attempt.thought, "thought"),
    text("reply", attempt.reply, "reply"),
    attempt.cause && ["failed", h("span", { class: "bad" }, `${attempt.cause}: ${attempt.detail}`)],
    text("turn text", attempt.prompt, "prompt"),
  ];
  return h(
    "div",
    { class: "decision" },
    h("small", {}, facts.filter(Boolean).join(" · ")),
    captioned(lines.filter(Boolean)),
  );
}

export class Study {
  #chooser;
  #why = h("div");
  #costly = h("div", { class: "choices" });
  #attempts = h("div", { class: "report" });
  #title = h("h2");
  #record = null;

  constructor(match, transport) {
    Object.assign(this, { match, transport });
    const options = match.seats.map((seat) =>
      h("option", { value: seat.slot }, `${seat.name} (${seat.role}, slot ${seat.slot})`),
    );
    this.#chooser = h("select", { "aria-label": "Seat", onchange: () => this.#load() }, options);
    const own = match.header.seats.find((seat) => seat.kind !== "scripted")?.slot ?? 0;
    const linked = new URLSearchParams(location.hash.slice(1)).get("slot");
    this.#chooser.value = match.seat(linked) ? linked : own;

    const opener = h("button", { onclick: () => this.#open() }, "Transcript of this turn");
    const closer = h("button", { onclick: () => this.#close(opener) }, "Close");
    this.controls = panel(
      "Inspect a seat",
      h("div", { class: "choices" }, this.#chooser, match.served.transcripts && opener, this.#costly),
    );
    this.explanation = panel("Why it got this score", this.#why);
    this.log = h("section", { class: "panel log", hidden: "" });
    this.transcript = h(
      "section",
      { class: "panel transcript", hidden: "", tabindex: -1 },
      h("div", { class: "spread" }, this.#title, closer),
      this.#attempts,
    );
    this.transcript.addEventListener("keydown", (event) => event.key === "Escape" && closer.click());
    transport.addressOf = (position) =>
      `slot=${this.#slot}&${this.transcript.hidden ? `turn=${position}` : `decision=${Math.max(0, match.turnAt(position))}`}`;
    transport.onChoose = (slot) => this.#choose(slot);
    this.#load();
  }

  get #slot() {
    return Number(this.#chooser.value);
  }

  #choose(slot) {
    if (this.match.seat(slot) && slot !== this.#slot) {
      this.#chooser.value = slot;
      this.#load();
    }
    if (this.match.served.transcripts) this.#open();
    else scrollTo(0, 0);
  }

  #open() {
    this.transcript.hidden = false;
    this.transport.pause();
    this.draw(this.transport.position);
    this.transcript.focus();
  }

  #close(opener) {
    this.transcript.hidden = true;
    this.transport.keepAddress();
    opener.focus({ preventScroll: true });
  }

  async #load() {
    const query = { match: this.match.served.match, slot: this.#slot };
    [this.#record, this.cards] = [null, []];
    put(this.#why, h("p", {}, "Working it out…"));
    const [explained, record] = await Promise.all([
      ask("explanation", query),
      this.match.served.transcripts && ask("transcript", query),
    ]);
    if (query.slot !== this.#slot) return;
    this.#record = record;
    this.log.hidden = !record?.log;
    put(this.log, h("h2", {}, "What the player printed"), h("pre", { tabindex: 0 }, record?.log));
    this.#explain(explained.report, query.slot);
  }

  #explain(parts, slot) {
    const button = (turn, ...content) =>
      h("button", { onclick: () => this.transport.choose(slot, turn) }, content);
    put(
      this.#why,
      report(parts, ({ turn, text }) => button(turn, text)),
    );
    this.cards = parts.filter((part) => part.type === "Card");
    const costly = this.cards.filter((card) => card.costly);
    put(
      this.#costly,
      costly.map(({ link, outcome }) => button(link.turn, link.text, h("span", { class: "bad" }, outcome))),
    );
    this.transport.flag(
      costly.map(({ link, outcome }) => ({ slot, turn: link.turn, title: `${link.text}: ${outcome}` })),
    );
  }

  draw(position) {
    if (this.transcript.hidden) return;
    const turn = Math.max(0, Math.min(this.match.last - 1, this.match.turnAt(position)));
    put(this.#title, h("bdi", {}, this.match.seat(this.#slot).name), `, ${this.match.when(turn)}`);
    if (!this.#record) return void put(this.#attempts, h("p", {}, "Loading…"));
    const { orders, decisions } = this.#record;
    // Of each kind of ask, the last decision so far. It may be an order that was given some turns ago.
    const latest = new Map(decisions.filter((each) => each.turn <= turn).map((each) => [each.kind, each]));
    const isSuperseded = ({ turn: made, kind }) =>
      this.match.frames
        .slice(made + 2, turn + 2)
        .some(({ actions }) => actions.some((move) => move.slot === this.#slot && move.kind === kind));
    const shown = [...latest.values()].filter((each) => !isSuperseded(each));
    put(
      this.#attempts,
      report(this.cards.filter(({ link }) => link.turn === turn)),
      shown.map((each) => this.#decision(each, turn)),
      !shown.length &&
        h(
          "p",
          {},
          "There is no transcript for this turn. A baseline or a function has one only when it fails.",
        ),
      orders && h("details", {}, h("summary", {}, "Prompt"), h("pre", {}, orders)),
    );
  }

  #decision({ turn, kind, fallback, attempts }, now) {
    return [
      turn !== now && h("p", {}, `The player's last ${kind} was in ${this.match.when(turn)}.`),
      fallback &&
        h(
          "p",
          { class: "bad" },
          `This ${kind} was a fallback, because the player gave no usable answer (${fallback}).`,
        ),
      attempts.map((attempt, number) => attemptOf(attempt, number, attempts.length)),
    ];
  }
}
