// On the teacher's page: ending a round early, and playing again.
import { act, button, dialog, tickbox } from "cogpit/classroom/actions";
import { listed } from "cogpit/classroom/drawing";
import { h, panel } from "cogpit/dom";

// One choice for each number of turns that some team has finished, the least first.
function choicesOfTurns({ teams, turn_name }) {
  const counts = [...new Set(teams.map(({ done }) => done))].filter(Boolean).sort((a, b) => a - b);
  return counts.map((count) => {
    const short = teams.filter(({ done }) => done < count).map(({ name }) => name);
    return h(
      "label",
      {},
      h("input", { type: "radio", name: "turns", value: count, required: "" }),
      ` Rank on the first ${count} ${turn_name}${count === 1 ? "" : "s"}. `,
      short.length ? ["Not ranked: ", listed(short), "."] : "Every team is ranked.",
    );
  });
}

export function askToEnd(state) {
  const areLevel = state.is_live || new Set(state.teams.map(({ done }) => done)).size === 1;
  const choices = areLevel ? [] : choicesOfTurns(state);
  const words = [
    h(
      "p",
      {},
      state.teams.some(({ done }) => done)
        ? "The teams cannot continue this round afterwards."
        : "Nothing has been played, so the class goes back to the lobby.",
    ),
    !areLevel &&
      h(
        "p",
        {},
        `Some teams have played more ${state.turn_name}s than others. Choose how many ${state.turn_name}s count, or cancel and let the slower teams catch up.`,
      ),
  ];
  dialog("End the round now?", [words, choices], "End the round", () => {
    const chosen = choices.find((choice) => choice.control.checked);
    act("end", chosen ? { turns: Number(chosen.control.value) } : {});
  });
}

export function playAgain({ changes }) {
  const options = [
    ...changes.map((name) => h("option", {}, name)),
    h("option", { value: "" }, "Nothing, or I will edit the settings myself"),
  ];
  const [change, rotate] = [h("select", {}, options), tickbox("Everyone moves on to the next role", false)];
  const again = () => act("again", { change: change.value, rotate: rotate.control.checked });
  return panel(
    "Another round, with the same teams and links",
    h(
      "div",
      { class: "tools" },
      h("label", {}, "What changes ", change),
      rotate,
      button("Play again", again, { kind: "primary" }),
    ),
  );
}
