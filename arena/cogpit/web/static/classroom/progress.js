// How far a team has got, and whom it waits for. The teacher and the projector both show this.
import { countingDown, countingUp, listed } from "cogpit/classroom/drawing";
import { h } from "cogpit/dom";

function whomItAwaits(team, { paused, together }) {
  if (team.over) return "Finished.";
  if (paused) return "Paused";
  if (team.countdown) return ["Starting in ", countingDown(team.countdown, true)];
  const awaited = team.seats.filter((seat) => seat.awaited).map((seat) => seat.name);
  if (!awaited.length) return together && "Waiting for the other teams";
  return [
    team.seconds_left && [countingDown(team.seconds_left), " left · "],
    ["Waiting ", countingUp(team.seconds_open), " for ", h("b", {}, listed(awaited))],
  ];
}

export function teamProgress(team, state) {
  if (team.turn === undefined) return null;
  const played = team.turns ? `${team.done} of ${team.turns} played` : `${team.done} played`;
  return [
    h(
      "p",
      { class: "when" },
      h("span", {}, !team.over && `${state.turn_name} ${team.turn}`),
      h("small", {}, played),
    ),
    team.turns && h("progress", { value: team.done, max: team.turns }),
    h("p", { class: "status" }, whomItAwaits(team, state)),
  ];
}

export const occupantOf = (seat, phase) => seat.name || (phase === "lobby" ? "free" : "a stand-in");
