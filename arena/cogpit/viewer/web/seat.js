// A person's seat. All its state is the referee's, so reopening the link resumes it.
import { chip, figure, h, masthead, panel, put } from "cogpit/dom";
import * as form from "cogpit/game/form";
import * as picture from "cogpit/game/picture";

const stage = h("div", { class: "stage" });
const chips = h("div", { class: "chips" });
const controls = h("div");
const problem = h("p", { class: "bad", role: "alert" });
const clock = h("small");

let state = { version: 0 };
let shownAsk;
let deadline = null;

async function send(reply) {
  const body = typeof reply === "string" ? reply : JSON.stringify(reply);
  try {
    const response = await fetch(`answer?ask=${state.ask}`, { method: "POST", body });
    put(problem, (await response.json()).problem);
  } catch {
    put(problem, "The referee cannot be reached.");
  }
}

function build() {
  const rules = form.help ? form.help(state) : state.rules.split("YOUR REPLY")[0];
  const details = h("details", { open: "" }, h("summary", {}, "Rules"), h("pre", {}, rules));
  const side = h("aside", {}, panel("Your move", controls, problem, clock), panel(null, details));
  put(
    document.body,
    masthead(picture.title ?? state.game, chips),
    h("main", { class: form.keys ? "desk keyed" : "desk" }, stage, side),
  );
  addEventListener("keydown", (event) => {
    const action = form.keys?.[event.key];
    if (!action || state.over) return;
    event.preventDefault();
    send(action);
  });
}

function verdict() {
  if (state.score === null) return "The match was stopped.";
  return ["The match is over. Your score: ", h("output", { "data-score": state.score }, figure(state.score))];
}

function currentControls() {
  if (state.over) return h("p", { class: "verdict" }, verdict());
  if (!state.view) return h("p", {}, "Waiting for everyone to open their link.");
  if (form.keys) return form.buttons?.(send);
  if (state.ask === null) return h("p", {}, "Waiting for the others.");
  const onsubmit = (event) => {
    event.preventDefault();
    const entries = new FormData(event.target);
    send(form.read ? form.read(entries, state) : Object.fromEntries(entries));
  };
  return h(
    "form",
    { onsubmit, "data-ask": state.ask },
    form.fields(state),
    h("button", { class: "primary" }, "Send"),
  );
}

// The controls are left alone while this stays the same, so that nothing typed is lost.
function askKey() {
  if (state.over) return "over";
  return form.keys ? Boolean(state.view) : state.ask;
}

function show() {
  if (!stage.isConnected) build();
  put(chips, chip(`${state.alias}, ${state.role}`, "good"), state.view && chip(form.when?.(state)));
  if (state.view) form.show(stage, state);
  if (askKey() !== shownAsk) {
    shownAsk = askKey();
    put(controls, currentControls()).querySelector("input, select, textarea")?.focus({ preventScroll: true });
    put(problem, !state.over && state.hint);
  }
  deadline = state.seconds === null ? null : Date.now() + 1000 * state.seconds;
}

setInterval(
  () => put(clock, deadline && `${Math.max(0, Math.round((deadline - Date.now()) / 1000))} s left`),
  250,
);

while (!state.over) {
  try {
    state = await (await fetch(`state?after=${state.version}`)).json();
  } catch {
    put(problem, "The referee cannot be reached. Trying again.");
    await new Promise((resolve) => setTimeout(resolve, 2000));
    continue;
  }
  if (problem.textContent.includes("Trying again")) put(problem);
  if (state.game) show();
}
