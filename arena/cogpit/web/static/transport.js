// Play, pause, step, scrub, speed, the keyboard, and the link to a turn.
import { colour, h, put, spaced } from "cogpit/dom";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
// In a notebook the page has no address of its own to link to.
const EMBEDDED = location.protocol === "about:";

export class Transport {
  position = 0;
  #playing = false;
  #timer;
  #flags = [];

  constructor(match, draw, secondsPerTurn) {
    Object.assign(this, { match, draw, secondsPerTurn });
    const button = (text, title, onclick) => h("button", { title, "aria-label": title, onclick }, text);
    this.toggle = button("Play", "Play or pause (space)", () => (this.#playing ? this.pause() : this.play()));
    this.toggle.className = "primary";
    this.slider = h("input", {
      type: "range",
      min: 0,
      max: match.header.planned_turns,
      value: 0,
      "aria-label": "Turn",
      oninput: () => this.seek(Number(this.slider.value)),
    });
    this.marks = h("div", { class: "marks" });
    this.counter = h("a", { class: "counter", title: "A link to this turn" });
    this.speed = h(
      "select",
      { "aria-label": "Speed", title: "Speed (+ and -)" },
      SPEEDS.map((speed) => h("option", { value: speed, selected: speed === 1 && "" }, `${speed}×`)),
    );
    this.element = h(
      "footer",
      {},
      button("‹", "Previous turn (left arrow)", () => this.seek(this.position - 1)),
      this.toggle,
      button("›", "Next turn (right arrow)", () => this.seek(this.position + 1)),
      h("div", { class: "timeline" }, this.marks, this.slider),
      this.counter,
      this.speed,
    );
    addEventListener("keydown", (event) => this.#key(event));
    addEventListener("hashchange", () => this.followLink());
    addEventListener("resize", () => this.draw(this.position));
  }

  // True if the address named a position, as #turn=N, or a seat's decision.
  followLink() {
    const link = new URLSearchParams(location.hash.slice(1));
    const [turn, decision] = ["turn", "decision"].map((key) => Number.parseInt(link.get(key), 10));
    if (decision >= 0) this.choose(Number(link.get("slot")), decision);
    else if (turn >= 0) this.seek(turn);
    return decision >= 0 || turn >= 0;
  }

  seek(position) {
    this.#show(position);
    this.pause();
  }

  play() {
    if (this.position === this.match.last && !this.match.live) this.#show(0);
    this.#setPlaying(true);
    this.#schedule();
  }

  pause() {
    this.#setPlaying(false);
    this.keepAddress();
  }

  // So that a reload, or a copy of the address, shows the same. A page that follows one seat sets `addressOf`.
  keepAddress() {
    if (!EMBEDDED)
      history.replaceState(null, "", `#${this.addressOf?.(this.position) ?? `turn=${this.position}`}`);
  }

  // After new lines have come.
  refresh() {
    const { match } = this;
    const marks = match.fallbacks.map(({ slot, cause, position, last }) => {
      const until = last > position ? ` to ${match.number(last - 1)}` : "";
      const title = `${match.seat(slot).name} gave no usable answer (${spaced(cause)}) in ${match.when(position - 1)}${until}`;
      const width = (100 * (last - position + 0.8)) / match.header.planned_turns;
      const style = `width:${width}%; top:${slot * 4}px; background:${colour(slot)}`;
      return this.#mark(slot, position - 1, title, style, { class: "mark", "data-cause": cause });
    });
    put(this.marks, marks, this.#flags);
    this.#show(this.position);
  }

  // Sets the turns that stand out on the timeline. Each has a slot, a turn and a title.
  flag(turns) {
    this.#flags = turns.map(({ slot, turn, title }) => this.#mark(slot, turn, title, "", { class: "flag" }));
    this.refresh();
  }

  #mark(slot, turn, title, style, attributes) {
    const left = (100 * this.match.positionOf(turn)) / this.match.header.planned_turns;
    return h("button", {
      ...attributes,
      title,
      "aria-label": title,
      tabindex: -1,
      onclick: () => this.choose(slot, turn),
      style: `left:${left}%; ${style}`,
    });
  }

  // Goes to one seat's decision. A page that has more to show of it sets `onChoose`.
  choose(slot, turn) {
    this.seek(this.match.positionOf(turn));
    this.onChoose?.(slot);
  }

  #setPlaying(playing) {
    clearTimeout(this.#timer);
    this.#playing = playing;
    this.toggle.textContent = playing ? "Pause" : "Play";
  }

  #schedule() {
    const seconds = this.secondsPerTurn / Number(this.speed.value);
    document.body.style.setProperty("--beat", `${Math.min(seconds, 0.4)}s`);
    this.#timer = setTimeout(() => {
      if (this.position < this.match.last) this.#show(this.position + 1);
      if (this.position < this.match.last || this.match.live) this.#schedule();
      else this.#setPlaying(false);
    }, 1000 * seconds);
  }

  #show(position) {
    const { planned_turns: planned, turn_name: name } = this.match.header;
    this.position = Math.max(0, Math.min(this.match.last, position));
    this.slider.value = this.position;
    const [now, end] = [this.position, planned].map((each) => this.match.number(this.match.turnAt(each)));
    this.counter.textContent = now < 0 ? "the start" : `${name} ${now} / ${end}`;
    if (!EMBEDDED) this.counter.href = `#turn=${this.position}`;
    const focused = document.activeElement;
    const holder = focused?.closest(".panel");
    this.draw(this.position);
    // What had the focus may have been redrawn. Its panel then takes it, so that Tab goes on from there.
    if (holder?.isConnected && !focused.isConnected) {
      holder.tabIndex = -1;
      holder.focus({ preventScroll: true });
    }
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, [type=checkbox]"))
      return;
    if (event.key === " " && event.target.matches("button, summary")) return;
    if (event.target.matches(".scroll, pre")) return; // the keys scroll those
    const stride = event.shiftKey ? 10 : 1;
    const shift = (by) =>
      (this.speed.selectedIndex = Math.max(0, Math.min(SPEEDS.length - 1, this.speed.selectedIndex + by)));
    const action = {
      " ": () => this.toggle.click(),
      ArrowLeft: () => this.seek(this.position - stride),
      ArrowRight: () => this.seek(this.position + stride),
      Home: () => this.seek(0),
      End: () => this.seek(this.match.last),
      "+": () => shift(1),
      "-": () => shift(-1),
    }[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }
}
