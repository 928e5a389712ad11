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
export const heard = (who, text) => text && h("blockquote", {}, h("b", {}, `${who}: `), text);

export const field = (caption, input) => h("label", { class: "field" }, h("small", {}, caption), input);

export const numberField = (caption, name, { min = 0, max, value }) =>
  field(caption, h("input", { name, type: "number", min, max, value, required: "", inputmode: "numeric" }));

export const textField = (caption, name, { maxlength }) =>
  field(caption, h("input", { name, maxlength, autocomplete: "off" }));

export function choiceField(caption, name, { options, value }) {
  const choices = options.map((each) => h("option", { selected: each === value && "" }, each));
  return field(caption, h("select", { name }, choices));
}
