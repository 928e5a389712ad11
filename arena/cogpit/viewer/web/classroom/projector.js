// What the whole room sees: how to join, how far each team has got, and at the end the debrief.
import { follow, trouble } from "cogpit/classroom/connection";
import { showDebrief } from "cogpit/classroom/debrief";
import { listed, named } from "cogpit/classroom/drawing";
import { occupantOf, teamProgress } from "cogpit/classroom/progress";
import { chip, data, h, masthead, panel, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";

const { address, code, qr } = data();
const [chips, main, teams] = [h("div", { class: "chips" }), h("main"), h("div", { class: "column" })];

const invitation = h(
  "section",
  { class: "panel invitation" },
  h("img", { src: qr, alt: "The QR code for joining" }),
  h("p", {}, "Scan that, or open ", h("b", {}, address.replace("http://", "")), " and type"),
  h("p", { class: "code" }, code),
);

function card(team, state) {
  const seats = team.seats.map((seat) => [
    h("dt", {}, seat.role),
    h("dd", {}, named(occupantOf(seat, state.phase)), seat.stood_in && " (stand-in)"),
  ]);
  return h(
    "section",
    { class: "panel team" },
    h("h3", {}, team.name),
    teamProgress(team, state),
    h("dl", {}, seats),
  );
}

function show(state) {
  if (!main.isConnected) {
    document.body.className = "projected";
    put(document.body, masthead(picture.title ?? state.game, chips), trouble, put(main, invitation, teams));
  }
  main.className = state.closed ? "single" : `stands ${state.phase}`;
  put(chips, state.paused && chip("paused", "own"), state.phase === "ended" && chip("the debrief"));
  if (state.debrief) showDebrief(main, state.debrief);
  else if (state.closed) put(main, panel(null, "The class ended before anything was played."));
  const waiting = state.waiting.map(({ name }) => name);
  put(
    teams,
    waiting.length > 0 && panel(`${waiting.length} waiting for a seat`, listed(waiting)),
    h(
      "div",
      { class: "teams" },
      state.teams.map((team) => card(team, state)),
    ),
  );
  return state.closed;
}

await follow(show, 300);
