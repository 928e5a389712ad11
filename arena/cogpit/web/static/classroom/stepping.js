// Steps through the projector's slides, by the keys of a keyboard or of a presenter's clicker.
import { h, put } from "cogpit/dom";

const WAYS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 };

export class Stepper {
  element = h("div", { class: "tools stepper on-screen" });
  #count = h("span");
  #step = 0;
  #steps = 0;
  // Moves that have been asked for, and not yet answered.
  #pending = 0;
  #asked = Promise.resolve();

  // `go` is given the step that is wanted.
  constructor(go) {
    this.go = go;
    const button = (text, way) => h("button", { onclick: () => this.#move(way) }, text);
    put(this.element, button("← Back", -1), this.#count, button("Next →", 1));
    addEventListener("keydown", (event) => {
      const isTyping = event.target.closest("input, textarea, dialog");
      if (!WAYS[event.key] || !this.#steps || isTyping || event.altKey || event.metaKey) return;
      event.preventDefault();
      // A key that is held down would race past a question, and give its answer away.
      if (!event.repeat) this.#move(WAYS[event.key]);
    });
  }

  // With no steps, the keys are left alone.
  show(step, steps) {
    this.#steps = steps;
    if (!this.#pending) this.#step = step;
    this.element.hidden = !steps;
    put(this.#count, `${step + 1} of ${steps}`);
  }

  #move(way) {
    const wanted = Math.min(this.#steps - 1, Math.max(0, this.#step + way));
    this.#step = wanted;
    this.#pending += 1;
    this.#asked = this.#asked.then(() => this.go(wanted)).finally(() => (this.#pending -= 1));
  }
}
