// What was said, noted and missed, the latest first. Each line leads to its decision.
import { colour, h, put, spaced } from "cogpit/dom";
import { feedText } from "cogpit/match";
import { falseMark } from "cogpit/speech";

const LENGTH = 60;

export function tally(causes) {
  const counts = {};
  for (const cause of causes) counts[cause] = (counts[cause] ?? 0) + 1;
  return counts;
}

export const counted = (counts) =>
  Object.entries(counts)
    .map(([cause, count]) => `${spaced(cause)} ${count}`)
    .join(", ");

export const isPerson = (seat) => seat.kind === "human";

function fallbackText(seat, streak, position) {
  const causes = streak.causes.slice(0, position - streak.position + 1);
  if (isPerson(seat))
    return causes.length === 1 ? "had a stand-in" : `had a stand-in ${causes.length} times in a row`;
  if (causes.length === 1) return `gave no usable answer (${spaced(causes[0])})`;
  return `gave no usable answer ${causes.length} times in a row (${counted(tally(causes))})`;
}

export class Feed {
  element = h("ol", { class: "feed" });

  constructor(match, transport) {
    Object.assign(this, { match, transport });
  }

  draw(position) {
    const told = this.match.feed.filter((event) => event.position <= position).slice(-LENGTH);
    const items = told.reverse().map((event) => this.#item(event, position));
    put(this.element, items.length ? items : h("li", { class: "notes" }, "Nothing has been said yet."));
  }

  #item(event, position) {
    const [seat, turn] = [this.match.seat(event.slot), Math.max(0, event.position - 1)];
    const speaker = seat && [
      h("b", { style: `color:${colour(event.slot)}`, title: seat.name }, h("bdi", {}, seat.alias)),
      event.type === "notes" ? " notes " : " ",
    ];
    const text = event.type === "fallback" ? fallbackText(seat, event, position) : feedText(event);
    return h(
      "li",
      { class: event.type },
      h(
        "button",
        { onclick: () => this.transport.choose(event.slot, turn) },
        h("time", {}, this.match.number(turn)),
        h("span", {}, speaker, h("bdi", {}, text), event.type === "say" && falseMark(this.match, event)),
      ),
    );
  }
}
