// For a game that has no form of its own: its prompt text, and a box for the JSON.
import { field } from "cogpit/controls";
import { h, panel, put } from "cogpit/dom";

export const show = (stage, { text }) => put(stage, panel(null, h("pre", {}, text)));

export const fields = () =>
  field("Your reply, as JSON", h("textarea", { name: "reply", rows: 4, required: "" }));

export const read = (entries) => entries.get("reply");

// Whole, since they end with the format of a reply.
export const help = ({ rules }) => rules;
