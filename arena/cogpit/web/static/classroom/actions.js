// How the parts of the teacher's page ask for things, and say what was refused.
import { h, put, spaced } from "cogpit/dom";
import { post } from "cogpit/requests";

export const problem = h("p", { class: "bad", role: "alert" });

// Says whether it was done.
export async function act(action, fields) {
  const answer = await post(action, fields);
  put(problem, answer.problem?.replace(/(?<=setting )\w+/, spaced));
  return !answer.problem;
}

// What the server has at that route, or null.
export const fetched = (route) =>
  fetch(route)
    .then((response) => response.json())
    .catch(() => null);

// `label` tells it from others of the same text. It keeps the focus if a button with the same `focus` replaces it.
export const button = (text, onclick, { label, focus = text, kind } = {}) =>
  h("button", { type: "button", onclick, class: kind, "aria-label": label, "data-focus": focus }, text);

export function tickbox(text, checked, change) {
  const onchange = ({ target }) => change?.(target.checked);
  return h(
    "label",
    { class: "tickbox" },
    h("input", { type: "checkbox", checked: checked && "", "data-focus": text, onchange }),
    " ",
    text,
  );
}

// Asks the teacher something. `confirm` is called if they agree.
export function dialog(title, content, agreement, confirm) {
  const onsubmit = () => confirm();
  const buttons = h(
    "div",
    { class: "tools" },
    button("Cancel", () => element.close()),
    h("button", { class: "primary" }, agreement),
  );
  const form = h("form", { method: "dialog", onsubmit }, h("h3", {}, title), content, buttons);
  const element = h("dialog", { class: "panel", onclose: () => element.remove() }, form);
  document.body.append(element);
  element.showModal();
}
