// Each seat's guesses against the target, round by round.
import { lineChart } from "cogpit/chart";
import { colour, h, panel, put } from "cogpit/dom";

export const title = "Guess two thirds";

export const feedText = (event) => event.type === "round" && `the target was ${event.target.toFixed(1)}`;

export function mount(stage, match) {
  const chart = h("div", { class: "guesses" });
  put(stage, panel("Guesses against the target", chart));
  return (position) => {
    const rounds = match.events("round", position);
    const seats = match.header.seats.map(({ slot, alias }) => ({
      name: alias,
      colour: colour(slot),
      values: rounds.map((round) => match.frames[round.position].actions[slot].action.guess),
    }));
    const target = {
      name: "Target",
      colour: "var(--text)",
      dashed: true,
      values: rounds.map((round) => round.target),
    };
    lineChart(chart, [...seats, target], { length: match.header.planned_turns - 1 });
  };
}
