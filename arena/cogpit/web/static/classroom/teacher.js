// The teacher's page: the lobby, the teams as they play, and the debrief.
import { lessonChart, lessonLegend } from "cogpit/chart";
import { act, button, fetched, problem, tickbox } from "cogpit/classroom/actions";
import { follow, trouble } from "cogpit/classroom/connection";
import { anyonesDebrief, showStep } from "cogpit/classroom/debrief";
import { redraw } from "cogpit/classroom/drawing";
import { askToEnd, playAgain } from "cogpit/classroom/ending";
import { cards, choice, seating, showSeating } from "cogpit/classroom/seating";
import { hasUnsavedSettings, settings, showSettings } from "cogpit/classroom/settings";
import { Stepper } from "cogpit/classroom/stepping";
import { chip, data, h, masthead, money, panel, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";

const CLOCKS = [0, 15, 30, 45, 60, 90, 120, 180, 300];

const { address, code, link, projector } = data();
const [chips, toolbar, warnings] = [h("div", { class: "chips" }), h("div", { class: "tools" }), h("div")];
const [slide, again, people] = [h("div", { class: "debrief" }), h("div"), h("div")];
const main = h("main", { class: "single wide teaching" });
const go = (to, team) => act("step", { to, team });
const stepper = new Stepper(go);

let state;
// This page may be on the projector too, so it has nothing of the play until the teacher asks.
let showsPlay = false;

function clockChoice() {
  const clocks = [...new Set([...CLOCKS, state.clock])].map((seconds) =>
    h(
      "option",
      { value: seconds, selected: seconds === state.clock && "" },
      seconds ? `${seconds} seconds` : "none",
    ),
  );
  const onchange = ({ target }) => act("clock", { seconds: Number(target.value) });
  return h("label", {}, "Time limit for a turn ", h("select", { onchange, "data-focus": "clock" }, clocks));
}

const pacing = () =>
  !state.is_live && [
    clockChoice(),
    tickbox(`Keep all teams on the same ${state.turn_name}`, state.together, (on) => act("together", { on })),
  ];

function start() {
  if (hasUnsavedSettings())
    put(problem, "Save the settings that you have changed, or close the settings form to discard them.");
  else act("start");
}

const lobbyTools = () => [
  button("Start", start, { kind: "primary", focus: "main" }),
  button("Seat students at random", () => act("deal")),
  button("Add a team", () => act("grow", { teams: state.teams.length + 1 })),
  button(state.step ? "Show how to join" : "Show the briefing", () => go(state.step ? 0 : 1), {
    focus: "briefing",
  }),
  pacing(),
  state.round > 1 && button("Back to the debrief", () => act("back")),
];

const playingTools = () => [
  button(state.paused ? "Resume" : "Pause", () => act("pause", { paused: !state.paused }), {
    kind: "primary",
    focus: "pause",
  }),
  pacing(),
  tickbox("Show me each team's play (do not project this)", showsPlay, (on) => {
    showsPlay = on;
    showPlay();
  }),
  button("End now", () => askToEnd(state)),
];

function endedTools() {
  if (state.deck) return [stepper.element, h("a", { href: "debrief.csv", download: "" }, "Download the CSV")];
  return state.closed ? "No team's replay can be read." : "Working out the debrief.";
}

const TOOLS = { lobby: lobbyTools, playing: playingTools, ended: endedTools };

async function showPlay() {
  const charts = showsPlay && (await fetched("charts"));
  for (const [number, { chart }] of cards) {
    const lines = showsPlay && charts?.[number];
    redraw(
      chart,
      lines,
      () => lines && [lessonChart({ name: "The match so far", lines }), lessonLegend(lines)],
    );
  }
}

function build() {
  const links = h(
    "p",
    {},
    [
      "Show ",
      h("a", { href: projector, target: "_blank" }, "the projector's page"),
      " to the class. Keep this page's address secret, because it controls the class. ",
    ],
    [
      "To join, students scan the projector's QR code, open ",
      h("a", { href: link, target: "_blank" }, "the join link"),
    ],
    [`, or go to ${address} and type `, h("b", {}, code), "."],
  );
  put(main, panel(null, toolbar, links, warnings), slide, again, people, settings, seating);
  const notices = h("div", { class: "notices" }, trouble, problem, choice);
  put(document.body, masthead(`${picture.title ?? state.game}: the teacher's page`, chips), notices, main);
}

function show(latest) {
  state = latest;
  showsPlay &&= state.phase === "playing";
  if (!main.isConnected) build();
  put(
    chips,
    state.round > 1 && chip(`round ${state.round}`),
    chip(state.paused ? "paused" : state.phase, "own"),
    state.spent > 0 && chip(`${money(state.spent)} spent on models`),
  );
  put(
    warnings,
    state.warnings.map((warning) => h("p", { class: "bad" }, warning)),
  );
  const { phase, round, paused, clock, together, closed, deck } = state;
  redraw(
    toolbar,
    [phase, round, paused, clock, together, closed, phase === "lobby" && state.step],
    TOOLS[phase],
  );
  showSettings(state);
  showSeating(state);
  showPlay();
  stepper.show(state.step, deck?.steps ?? 0);
  if (deck) showStep(slide, state, go);
  else redraw(slide, null, () => null);
  redraw(again, state.changes, () => state.changes && playAgain(state));
  redraw(people, state.debrief, () => deck && anyonesDebrief(deck));
}

await follow(show, 300);
