// A person's seat. All its state is the referee's, so reopening the link resumes it.
import { deskFor } from "cogpit/desks";
import { chip, figure, h, masthead, panel, put } from "cogpit/dom";

const [stage, chips, controls, problem, rules] = [h("div", { class: "stage" }), h("div", { class: "chips" }), h("div"), h("p", { class: "bad", role: "alert" }), h("pre")];
const clock = h("small");
const ARROWS = { north: "↑", west: "←", stay: "·", east: "→", south: "↓" };
let [state, shownAsk, deadline] = [{ version: 0 }, undefined, null];

async function send(reply) {
  const body = typeof reply === "string" ? reply : JSON.stringify(reply);
  const outcome = await fetch(`answer?ask=${state.ask}`, { method: "POST", body }).then((response) => response.json(), () => ({ problem: "The referee cannot be reached." }));
  put(problem, outcome.problem);
}

function build(desk) {
  put(rules, desk.help ?? (desk.wantsFormat ? state.rules : state.rules.split("YOUR REPLY")[0]));
  const side = h("aside", {}, panel("Your move", controls, problem, clock), panel(null, h("details", { open: "" }, h("summary", {}, "Rules"), rules)));
  put(document.body, masthead(state.game, chips), h("main", { class: desk.keys ? "desk keyed" : "desk" }, stage, side));
  addEventListener("keydown", (event) => {
    const move = desk.keys?.[event.key];
    if (!move || state.over) return;
    event.preventDefault();
    send({ move });
  });
}

function controlsFor(desk) {
  if (state.over) return h("p", { class: "verdict" }, state.score === null ? "The match was stopped." : ["The match is over. Your score: ", h("output", { "data-score": state.score }, figure(state.score))]);
  if (!state.view) return h("p", {}, "Waiting for everyone to open their link.");
  if (desk.keys) return h("div", { class: "pad" }, Object.entries(ARROWS).map(([move, arrow]) => h("button", { style: `grid-area:${move}`, "aria-label": move, onclick: () => send({ move }) }, arrow)));
  if (state.ask === null) return h("p", {}, "Waiting for the others.");
  const onsubmit = (event) => {
    event.preventDefault();
    send(desk.read(new FormData(event.target)));
  };
  return h("form", { onsubmit, "data-ask": state.ask }, desk.form(state.view), h("button", { class: "primary" }, "Send"));
}

function show() {
  const desk = deskFor(state.game);
  if (!stage.isConnected) build(desk);
  put(chips, chip(`${state.alias}, ${state.role}`, "good"), state.view && chip(desk.when(state.view)));
  if (state.view) desk.show(stage, state);
  // The form is left alone while its ask is open, so that nothing typed is lost.
  const ask = state.over ? "over" : desk.keys ? Boolean(state.view) : state.ask;
  if (ask !== shownAsk) {
    shownAsk = ask;
    put(controls, controlsFor(desk)).querySelector("input, select, textarea")?.focus({ preventScroll: true });
    put(problem, !state.over && state.hint);
  }
  deadline = state.seconds === null ? null : Date.now() + 1000 * state.seconds;
}

setInterval(() => put(clock, deadline && `${Math.max(0, Math.round((deadline - Date.now()) / 1000))} s left`), 250);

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
