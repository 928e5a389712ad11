// What the whole room sees: how to join, the briefing, how far each team has got, and the debrief. Nothing scrolls.
import { follow, trouble } from "cogpit/classroom/connection";
import { showStep } from "cogpit/classroom/debrief";
import { listed, named, redraw } from "cogpit/classroom/drawing";
import { occupantOf, teamProgress } from "cogpit/classroom/progress";
import { Stepper } from "cogpit/classroom/stepping";
import { chip, data, h, masthead, panel, put } from "cogpit/dom";
import * as form from "cogpit/game/form";
import * as picture from "cogpit/game/picture";
import { post } from "cogpit/requests";

// With more teams than this, a card has only names in the lobby, and only its progress during play.
const TEAMS_IN_FULL = 8;
// Before a round, it shows how to join, and then the briefing.
const LOBBY_STEPS = 2;
const SMALLEST_TEXT = 0.3;

const { address, code, qr } = data();
const [chips, screen] = [h("div", { class: "chips" }), h("main", { class: "screen" })];
const go = (to, team) => post("step", { to, team });
const stepper = new Stepper(go);

const invitation = h(
  "section",
  { class: "panel invitation" },
  h("img", { src: qr, alt: "The QR code for joining" }),
  h("p", {}, "Scan the QR code, or open ", h("b", {}, address.replace("http://", "")), " and type"),
  h("p", { class: "code" }, code),
);

const overview = ({ picture, seats }) => h("div", { class: "overview" }, form.overview?.(picture, seats));

function card(team, state) {
  const isInFull = state.teams.length <= TEAMS_IN_FULL;
  const seats = team.seats.map((seat) => [
    isInFull && h("dt", {}, seat.role),
    h("dd", {}, named(occupantOf(seat, state.phase)), seat.stood_in && " (stand-in)"),
  ]);
  const hasNames = isInFull || state.phase === "lobby";
  return h(
    "section",
    { class: "panel team" },
    h("h3", {}, named(team.name)),
    teamProgress(team, state),
    team.picture ? overview(team) : hasNames && h("dl", {}, seats),
  );
}

function stands(state) {
  const waiting = state.waiting.map(({ name }) => name);
  const columns = Math.ceil(Math.sqrt(state.teams.length));
  const rows = Math.ceil(state.teams.length / columns);
  const teams = h(
    "div",
    { class: "teams", style: `--columns:${columns}; --rows:${rows}` },
    state.teams.map((team) => card(team, state)),
  );
  const queue = waiting.length > 0 && panel(`${waiting.length} waiting for a seat`, listed(waiting));
  return h(
    "div",
    { class: `stands ${state.phase}` },
    invitation,
    h("div", { class: "column" }, queue, teams),
  );
}

function briefing({ briefing: { rules, news, settings }, round }) {
  const rule = (text) =>
    news.includes(text) ? h("li", { class: "news" }, chip("new", "own"), " ", text) : h("li", {}, text);
  return h(
    "section",
    { class: "panel slide briefing" },
    h("h2", {}, round > 1 ? `The rules of round ${round}` : "The rules"),
    form.briefing?.(settings),
    h("ul", {}, rules.map(rule)),
  );
}

// Makes the text as large as will fit.
function fit() {
  const overflows = (each) =>
    each.scrollHeight > each.clientHeight + 1 || each.scrollWidth > each.clientWidth + 1;
  for (let size = 1; size > SMALLEST_TEXT; size *= 0.94) {
    screen.style.fontSize = `${size}em`;
    if (![screen, ...screen.querySelectorAll(".slide, .scroll")].some(overflows)) return;
  }
}

// Says whether the screen has changed.
function draw(state) {
  if (state.deck) return showStep(screen, state, go, { isWide: true });
  if (state.phase === "ended") {
    const words = state.closed ? "No team's replay can be read." : "Working out the debrief.";
    return redraw(screen, words, () => panel(null, words));
  }
  if (state.phase === "lobby" && state.step > 0)
    return redraw(screen, [state.briefing, state.round], () => briefing(state));
  return redraw(screen, state.version, () => stands(state));
}

function show(state) {
  if (!screen.isConnected) {
    document.body.className = "projected";
    put(document.body, masthead(picture.title ?? state.game, chips, stepper.element), trouble, screen);
    addEventListener("resize", fit);
  }
  put(chips, state.round > 1 && chip(`round ${state.round}`), state.paused && chip("paused", "own"));
  stepper.show(state.step, state.deck?.steps ?? (state.phase === "lobby" ? LOBBY_STEPS : 0));
  if (draw(state)) fit();
}

await follow(show, 300);
