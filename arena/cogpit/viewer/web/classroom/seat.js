// A person's seat, in a class or in a single match. All its state is the server's, so reopening the link resumes it.
import { follow, trouble } from "cogpit/classroom/connection";
import { showDebrief } from "cogpit/classroom/debrief";
import { countingDown, listed, named, redraw } from "cogpit/classroom/drawing";
import { chip, figure, h, masthead, panel, put } from "cogpit/dom";
import * as form from "cogpit/game/form";
import * as picture from "cogpit/game/picture";
import { post } from "cogpit/requests";

const chips = h("div", { class: "chips" });
const [numbers, stage] = [h("div", { class: "numbers" }), h("div", { class: "stage" })];
const [controls, status, rules] = [h("div"), h("p", { class: "status", role: "status" }), h("div")];
const problem = h("p", { class: "bad", role: "alert" });
const move = h("section", { class: "panel move" }, status, controls, problem);
const debrief = h("div", { class: "column" });
const ruleBook = h("details", { class: "panel rules", open: "" }, h("summary", {}, "Rules"), rules);
// A game with no headline has all its figures in the stage, so that comes before the form.
const desk = h(
  "main",
  { class: form.headline ? "desk" : "desk staged" },
  numbers,
  move,
  stage,
  debrief,
  ruleBook,
);

let state = {};
let sending = false;

async function send(reply) {
  if (sending && !form.keys) return; // a double tap
  sending = true;
  const [ask, answer] = [state.ask, await post(`answer?ask=${state.ask}`, reply)];
  sending = false;
  if (ask === state.ask) put(problem, answer.problem);
}

const button = (text, route) => h("button", { class: "primary", onclick: () => post(route) }, text);

function answerForm() {
  const foreseen = h("p", { class: "preview", "aria-live": "polite" });
  const oninput = () => put(foreseen, form.preview?.(new FormData(element), state));
  const onsubmit = (event) => {
    event.preventDefault();
    const entries = new FormData(element);
    send(form.read ? form.read(entries, state) : Object.fromEntries(entries));
  };
  const fields = [form.fields(state), foreseen, h("button", { class: "primary" }, "Send")];
  const element = h("form", { onsubmit, oninput, "data-ask": state.ask }, fields);
  oninput();
  return element;
}

// What the controls are. They are left alone while that stays the same.
function controlsNeeded() {
  if (state.over || !state.role) return null;
  if (state.stood_in) return "back";
  if (!state.view) return state.countdown && !state.ready ? "ready" : null;
  return form.keys ? "keys" : state.ask;
}

function controlsFor(needed) {
  if (needed === "back") return button("Take my seat back", "back");
  if (needed === "ready") return button("I am ready", "ready");
  if (needed === "keys") return form.buttons?.(send);
  return needed && answerForm();
}

function withoutASeat() {
  if (state.phase === "ended") return "The class has ended.";
  if (state.has_room) return "You have joined. Wait for the teacher to give you a seat.";
  const why = state.phase === "lobby" ? "Every seat is taken" : "The class has started";
  return `${why}, so you are on the waiting list. The teacher can give you a seat.`;
}

function verdict() {
  if (state.score === null) return "The match was stopped.";
  const score = h("output", { "data-score": state.score }, figure(state.score));
  const more =
    state.phase && !state.closed && h("small", {}, "The debrief comes here once every team has ended.");
  return ["The match is over. Your score: ", score, more];
}

function whatIsHappening() {
  if (!state.role) return withoutASeat();
  if (state.over) return verdict();
  if (state.phase === "lobby") return "Read the rules while you wait for the teacher to start.";
  if (state.paused) return "The teacher has paused the game.";
  if (state.stood_in) return "A stand-in is playing your seat.";
  if (state.countdown)
    return ["Starting in ", h("b", { class: "countdown" }, countingDown(state.countdown, true))];
  if (!state.view) return state.phase ? "Starting." : "Waiting for everyone to open their link.";
  if (state.seconds) return ["Your move. Time left: ", countingDown(state.seconds)];
  if (form.keys || state.ask) return "Your move.";
  const awaited = state.team?.seats.filter((seat) => seat.awaited).map((seat) => seat.name) ?? [];
  return awaited.length ? ["Waiting for ", listed(awaited), "."] : "Waiting for the others.";
}

function onWhoYouAre() {
  if (!state.phase || (state.role && state.phase !== "lobby")) return null;
  const renamed = state.renamed_from && [
    ["Someone else is called ", named(state.renamed_from), ", so you are ", named(state.name), ". "],
    "If that is you on another device, ask the teacher to hand your seat to this one. ",
  ];
  return h("small", {}, renamed, h("a", { href: "/#new" }, "Join as someone else"));
}

function onMissedTurns() {
  const missed = state.team?.seats.find(({ where }) => where[1] === state.slot).fallbacks;
  return missed > 0 && h("small", {}, `A stand-in has played ${missed} of this seat's turns.`);
}

function theRules() {
  if (state.guide.length) return state.guide.map((paragraph) => h("p", {}, paragraph));
  return h("pre", {}, form.help ? form.help(state) : state.rules.split("YOUR REPLY")[0]);
}

function show(latest) {
  state = latest;
  if (!desk.isConnected) put(document.body, masthead(picture.title ?? state.game, chips), trouble, desk);
  const role = state.team?.seats.find(({ where }) => where[1] === state.slot).role ?? state.role;
  put(
    chips,
    chip(named(state.name || state.alias), "own"),
    role && chip([state.team?.name, role].filter(Boolean).join(" · ")),
    state.view && chip(form.when?.(state)),
  );
  put(status, whatIsHappening(), onWhoYouAre(), onMissedTurns());
  ruleBook.hidden = !state.role || state.over;
  redraw(rules, state.rules, () => state.role && theRules());
  showView();
  const needed = controlsNeeded();
  if (redraw(controls, [needed, state.team?.name, state.slot], () => controlsFor(needed))) {
    put(problem, !state.over && state.hint);
    // On a phone, a keyboard that came up by itself would hide the figures.
    if (matchMedia("(pointer: fine)").matches)
      controls.querySelector("input, select, textarea, .primary")?.focus({ preventScroll: true });
  }
  if (state.paused !== desk.classList.contains("paused")) put(problem);
  desk.classList.toggle("paused", Boolean(state.paused));
  if (state.debrief) showDebrief(debrief, state.debrief);
  return state.debrief || state.closed || (state.score === null && !state.phase);
}

function showView() {
  const key = [state.view, state.over, state.team?.seats.map(({ name }) => name)];
  const headline = () => state.view && form.headline && panel(null, form.headline(state));
  if (!redraw(numbers, key, headline)) return;
  if (state.view) form.show(stage, state);
  else put(stage);
}

addEventListener("keydown", (event) => {
  const action = form.keys?.[event.key];
  if (
    !action ||
    controlsNeeded() !== "keys" ||
    (event.key === " " && event.target.closest("summary, button"))
  )
    return;
  event.preventDefault();
  send(action);
});

await follow(show);
