// For a game that has no picture of its own: a list of each turn's events.
import { h, panel, put } from "cogpit/dom";

export function mount(stage, match) {
  const list = h("pre");
  put(stage, panel("Events", list));
  return (position) =>
    put(list, match.frames[position].events.map((event) => JSON.stringify(event)).join("\n"));
}
