// A person's seat, in a class or in a single match. All its state is the server's, so reopening the link resumes it.
import { answerForm, deedOf, inOwnWords } from "cogpit/classroom/answering";
import { follow, trouble } from "cogpit/classroom/connection";
import { wholeDebrief } from "cogpit/classroom/debrief";
import { countingDown, listed, named, redraw } from "cogpit/classroom/drawing";
import { guessForm } from "cogpit/classroom/guessing";
import { chip, h, masthead, panel, put, setPlace } from "cogpit/dom";
import * as form from "cogpit/game/form";
import * as picture from "cogpit/game/picture";
import { post } from "cogpit/requests";

const LEAST_SCALE_OF_A_GUESS = 20;

const chips = h("div", { class: "chips" });
const [numbers, stage] = [h("div", { class: "numbers" }), h("div", { class: "stage" })];
const [controls, status, rules] = [h("div"), h("p", { class: "status", role: "status" }), h("div")];
const problem = h("p", { class: "bad", role: "alert" });
const move = h("section", { class: "panel move" }, status, controls, problem);
const [question, debrief] = [h("div", { class: "question" }), h("div", { class: "column debrief" })];
const ruleBook = h("details", { class: "panel rules", open: "" }, h("summary", {}, "Rules"), rules);
// A game with no headline has all its figures in the stage, so that comes before the form.
const desk = h(
  "main",
  { class: form.headline ? "desk" : "desk staged" },
  question,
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
  if (ask === state.ask) put(problem, inOwnWords(answer.problem, controls));
}

const button = (text, route) => h("button", { class: "primary", onclick: () => post(route) }, text);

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
  return needed && answerForm(state, send);
}

function withoutASeat() {
  if (state.phase === "ended") return "The round has ended.";
  if (state.has_room) return "You have joined. Wait for the teacher to give you a seat.";
  const why = state.phase === "lobby" ? "Every seat is taken" : "The class has started";
  return `${why}, so you are on the waiting list. The teacher can give you a seat.`;
}

function verdict() {
  if (state.score === null) return "The match was stopped.";
  if (!state.phase)
    return ["The match is over. Your score: ", h("output", { "data-score": state.score }, state.score_text)];
  return state.closed
    ? "The round is over."
    : "Your team has finished. The results will appear here when every team has finished.";
}

function whomItAwaits() {
  const awaited = state.team?.seats.filter((seat) => seat.awaited).map((seat) => seat.name) ?? [];
  if (awaited.length) return ["Waiting for ", listed(awaited), "."];
  return state.together ? "Waiting for the other teams." : "Waiting for the others.";
}

function whatIsHappening() {
  if (!state.role) return withoutASeat();
  if (state.over) return verdict();
  if (state.phase === "lobby") return "Read the rules while you wait for the teacher to start.";
  if (state.paused) return "The teacher has paused the game.";
  if (state.stood_in) return "A stand-in program is playing your seat.";
  if (state.countdown)
    return ["Starting in ", h("b", { class: "countdown" }, countingDown(state.countdown, true))];
  if (!state.view) return state.phase ? "Starting." : "Waiting for everyone to open their link.";
  if (state.sent) return [whomItAwaits(), onWhatWasSent()];
  if (state.seconds) return ["Your move. Time left: ", countingDown(state.seconds)];
  return form.keys || state.ask ? "Your move." : whomItAwaits();
}

function onWhatWasSent() {
  const change = state.ask && ` You can change it until the ${state.turn_name} ends.`;
  return h(
    "span",
    { class: "sent" },
    "You sent: ",
    h("b", {}, named(deedOf(state.sent, state))),
    ".",
    change,
  );
}

function onWhatWasPlayed() {
  if (!state.missed || state.over) return null;
  const { turn, action, cause } = state.missed;
  const when =
    cause === "timeout" ? `Time ran out in ${state.turn_name} ${turn}, so` : `In ${state.turn_name} ${turn},`;
  return h(
    "span",
    { class: "missed" },
    `${when} a stand-in program sent this for you: `,
    h("b", {}, deedOf(action, state)),
    ".",
  );
}

async function joinAsSomeoneElse() {
  const answer = await post("leave");
  if (answer.problem) put(problem, answer.problem);
  else location.replace("/#new");
}

function onWhoYouAre() {
  if (!state.phase || (state.role && state.phase !== "lobby")) return null;
  const renamed = state.renamed_from && [
    ["Someone else is called ", named(state.renamed_from), ", so you are ", named(state.name), ". "],
    "If that is you on another device, ask the teacher to move your seat to this device. ",
  ];
  return h(
    "small",
    {},
    renamed,
    h("button", { class: "plain", onclick: joinAsSomeoneElse }, "Join as someone else"),
  );
}

function onMissedTurns() {
  const missed = state.team?.seats.find(({ where }) => where[1] === state.slot).fallbacks;
  return missed > 0 && h("small", {}, `A stand-in program has played ${missed} of this seat's turns.`);
}

function theRules() {
  const news = state.news?.map((rule) => h("p", { class: "news" }, chip("new", "own"), " ", rule));
  if (state.guide.length) return [news, state.guide.map((paragraph) => h("p", {}, paragraph))];
  return h("pre", {}, form.help ? form.help(state) : state.rules.split("YOUR REPLY")[0]);
}

function show(latest) {
  state = latest;
  if (!desk.isConnected) put(document.body, masthead(picture.title ?? state.game, chips), trouble, desk);
  if (state.role) setPlace(state.slot, state.place);
  const role = state.team?.seats.find(({ where }) => where[1] === state.slot).role ?? state.role;
  put(
    chips,
    chip(named(state.name || state.alias), "own"),
    role && chip([state.team && [named(state.team.name), " · "], role]),
    state.round > 1 && chip(`round ${state.round}`),
    state.view && chip(form.when?.(state)),
  );
  put(status, whatIsHappening(), onWhatWasPlayed(), onWhoYouAre(), onMissedTurns());
  ruleBook.hidden = !state.role || state.over;
  if (
    redraw(rules, [state.rules, state.guide, state.news], () => state.role && theRules()) &&
    state.phase === "lobby"
  )
    ruleBook.open = true;
  showView();
  const needed = controlsNeeded();
  if (redraw(controls, [needed, state.round, state.team?.number, state.slot], () => controlsFor(needed))) {
    put(problem, !state.over && state.hint);
    // On a phone, a keyboard that came up by itself would hide the figures.
    if (matchMedia("(pointer: fine)").matches)
      controls.querySelector("input, select, textarea, .primary")?.focus({ preventScroll: true });
  }
  const submit = controls.querySelector("form .primary");
  if (submit) redraw(submit, Boolean(state.sent), () => (state.sent ? "Change it" : "Send"));
  if (state.paused !== desk.classList.contains("paused")) put(problem);
  desk.classList.toggle("paused", Boolean(state.paused));
  showDebrief();
  // A class may play again.
  return !state.phase && (state.deck || state.score === null);
}

function showDebrief() {
  const asked = state.question;
  const hasChanged = redraw(question, [asked?.round, asked?.is_asked], () => {
    if (!asked) return null;
    if (!asked.is_asked)
      return panel(null, h("h3", {}, asked.text), "The others are guessing. Do not tell them the answer!");
    return guessForm(
      asked,
      Math.max(LEAST_SCALE_OF_A_GUESS, (state.view && form.scaleOfAGuess?.(state)) || 0),
    );
  });
  if (hasChanged) scrollTo(0, 0);
  redraw(debrief, state.debrief, () => state.deck && wholeDebrief(state.deck));
}

function showView() {
  const key = [state.view, state.over, state.hidden, state.team?.seats.map(({ name }) => name)];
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
