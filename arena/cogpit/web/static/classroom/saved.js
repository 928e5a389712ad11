// The debrief as a page of its own. It steps as the projector did, and prints whole.
import { anyonesDebrief, showStep } from "cogpit/classroom/debrief";
import { drawSlide } from "cogpit/classroom/slides";
import { Stepper } from "cogpit/classroom/stepping";
import { data, h, masthead, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";

const deck = data();
const state = { deck, step: 0, shown_team: null };
const [slide, printed] = [
  h("div", { class: "on-screen" }),
  h("div", { class: "in-print", "aria-hidden": "true", inert: "" }),
];
const stepper = new Stepper(go);

function go(step, team = state.shown_team) {
  Object.assign(state, { step, shown_team: team });
  stepper.show(step, deck.steps);
  showStep(slide, state, go);
}

// On paper, every team has its own.
const sheetsOf = (each) =>
  each.kind === "team" ? each.teams.map((team) => ({ ...each, teams: [team] })) : each;

put(
  document.body,
  masthead(picture.title ? `${picture.title}: the debrief` : "The debrief", stepper.element),
  h("main", { class: "single debrief" }, slide, anyonesDebrief(deck)),
  put(
    printed,
    deck.slides.flatMap(sheetsOf).map((each) => drawSlide(each, { ...deck, replays: {} })),
  ),
);
go(0);
