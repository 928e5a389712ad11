// A seat's words, with a mark if they were false.
import { h } from "cogpit/dom";

export function falseMark(match, event) {
  const claim = match.falseClaim(event);
  return claim && h("small", { class: "false-claim" }, `False: the true ${claim.kind} was ${claim.truth}`);
}

// What that seat has said within the last few turns, to stand beside it in a picture.
export function speechOf(match, slot, position, turns = 1) {
  const said = match.latest("say", position, (event) => event.slot === slot);
  const isRecent = said && position - said.position < turns;
  return isRecent && h("blockquote", { class: "speech" }, h("bdi", {}, said.text), falseMark(match, said));
}
