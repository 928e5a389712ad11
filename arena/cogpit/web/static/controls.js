// The pieces of a person's page: tables, quotations, and the fields of a form.
import { h } from "cogpit/dom";

export function table(headings, rows) {
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h(tag, {}, cell)),
    );
  return h(
    "div",
    { class: "scroll" },
    h(
      "table",
      {},
      line("th", headings),
      rows.map((row) => line("td", row)),
    ),
  );
}

// What another seat said, if it said anything.
export const heard = (who, text) =>
  text && h("blockquote", {}, h("b", {}, h("bdi", {}, who), ": "), h("bdi", {}, text));

export const field = (caption, input) => h("label", { class: "field" }, h("small", {}, caption), input);

export const numberField = (caption, name, { min = 0, max, value }) =>
  field(caption, h("input", { name, type: "number", min, max, value, required: "", inputmode: "numeric" }));

export const textField = (caption, name, { maxlength }) =>
  field(caption, h("input", { name, maxlength, autocomplete: "off" }));

export function choiceField(caption, name, { options, value }) {
  const choices = options.map((each) => h("option", { selected: each === value && "" }, each));
  return field(caption, h("select", { name }, choices));
}

// Each figure is a caption and a value. The first can be the one that matters most.
export const figures = (entries, { lead = false } = {}) =>
  h(
    "div",
    { class: lead ? "readings led" : "readings" },
    entries
      .filter(Boolean)
      .map(([caption, value]) => h("div", {}, h("small", {}, caption), h("b", {}, value))),
  );

// In a class, the name of whoever has that alias. Elsewhere players know each other only by their aliases.
export function nameOf({ team }, alias) {
  const seat = team?.seats.find((each) => each.alias === alias);
  return seat ? seat.name || "a stand-in" : alias;
}

// Such as "week 3 · 9 more to come", where the first is week 0. `turns` is 0 if the seat is not told.
export function progress(turnName, turn, turns, over) {
  if (!turns) return over ? `ended after ${turn} ${turnName}s` : `${turnName} ${turn}`;
  if (!over)
    return `${turnName} ${turn} · ${turn === turns - 1 ? "the last" : `${turns - 1 - turn} more to come`}`;
  return turn === turns ? `all ${turns} ${turnName}s played` : `ended after ${turn} of ${turns} ${turnName}s`;
}
