// How far a team has got, and whom it waits for. The teacher and the projector both show this.
import { countingDown, countingUp, listed } from "cogpit/classroom/drawing";
import { h } from "cogpit/dom";

export function teamProgress(team, { turn_name, paused }) {
  const turns = team.done === 1 ? turn_name : `${turn_name}s`;
  const finished = team.turns ? `Finished, after ${team.done} ${turns}.` : "Finished.";
  if (team.over) return h("p", { class: "status" }, finished);
  if (team.turn === undefined) return null;
  const awaited = team.seats.filter((seat) => seat.awaited).map((seat) => seat.name);
  const waiting = awaited.length > 0 && [
    ["Waiting ", countingUp(team.seconds_open), " for ", h("b", {}, listed(awaited))],
    team.seconds_left && [" · ", countingDown(team.seconds_left), " left"],
  ];
  return [
    h(
      "p",
      { class: "when" },
      `${turn_name} ${team.turn}`,
      h("small", {}, team.turns ? `${team.done} of ${team.turns} played` : `${team.done} played`),
    ),
    team.turns && h("progress", { value: team.done, max: team.turns }),
    h("p", { class: "status" }, paused ? "Paused" : waiting),
  ];
}

export const occupantOf = (seat, phase) => seat.name || (phase === "lobby" ? "free" : "a stand-in");
