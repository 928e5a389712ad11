// The form with which a person answers one ask, and what guards it against a slip.
import { h, put, spaced } from "cogpit/dom";
import * as form from "cogpit/game/form";

// For so long after an answer, the next form takes no tap until something in it is changed.
const DOUBLE_TAP_MS = 1000;

let lastSent = Number.NEGATIVE_INFINITY;

// A wheel would change the number that has the focus, and not scroll the page.
addEventListener("wheel", () => document.activeElement?.type === "number" && document.activeElement.blur(), {
  passive: true,
});

// An action in a few words.
export const deedOf = (action, state) =>
  form.deed?.(action, state) ??
  Object.entries(action)
    .filter(([, value]) => value !== "" && value !== null)
    .map(([key, value]) => `${spaced(key)} ${value}`)
    .join(", ");

// What the referee says of an answer, with each field called as the form calls it.
export function inOwnWords(problem, holder) {
  const captionOf = (name) =>
    holder.querySelector(`[name="${name}"]`)?.closest("label")?.firstChild.textContent;
  return problem?.replace(/"(\w+)"/g, (quoted, name) => (captionOf(name) ? `“${captionOf(name)}”` : quoted));
}

export function answerForm(state, send) {
  const [foreseen, doubt] = [
    h("p", { class: "preview", "aria-live": "polite" }),
    h("p", { class: "doubt", role: "status" }),
  ];
  const submit = h("button", { class: "primary" }, "Send");
  const foresee = () => put(foreseen, form.preview?.(new FormData(element), state));
  const sendNow = (reply) => {
    lastSent = performance.now();
    put(doubt);
    send(reply);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const entries = new FormData(element);
    const reply = form.read ? form.read(entries, state) : Object.fromEntries(entries);
    const question = form.doubt?.(reply, state);
    if (!question) return sendNow(reply);
    // It is a button of its own, which a second tap on the first cannot hit.
    put(doubt, question, " ", h("button", { type: "button", onclick: () => sendNow(reply) }, "Yes, send it"));
    doubt.scrollIntoView({ block: "nearest" });
  };
  const oninput = () => {
    submit.disabled = false;
    put(doubt);
    foresee();
  };
  const element = h(
    "form",
    { onsubmit, oninput, "data-ask": state.ask },
    form.fields(state),
    foreseen,
    submit,
    doubt,
  );
  const wait = lastSent + DOUBLE_TAP_MS - performance.now();
  submit.disabled = wait > 0;
  setTimeout(() => (submit.disabled = false), Math.max(0, wait));
  foresee();
  return element;
}
