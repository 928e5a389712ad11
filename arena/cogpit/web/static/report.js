// Shows a report as the terminal would: headings, lines, tables, and cards for decisions.
import { h } from "cogpit/dom";

// The address of a match that `cogpit view` serves, at a seat or at one of its decisions.
export function addressOf({ match, slot, turn }) {
  const parts = Object.entries({ slot, decision: turn }).filter(([, value]) => Number.isInteger(value));
  return `${encodeURIComponent(match)}${parts.length ? `#${new URLSearchParams(parts)}` : ""}`;
}

export const linkToMatch = (link) => h("a", { href: addressOf(link) }, h("bdi", {}, link.text));

// For a published site, whose `pages` has the address for each link that leads anywhere.
export const linkAmong =
  (pages, target) =>
  ({ match, text }) =>
    h(Object.hasOwn(pages, match) ? "a" : "span", { href: pages[match], target }, h("bdi", {}, text));

export const scrolling = (table) => h("div", { class: "scroll", tabindex: 0 }, table);

function grid({ headings, rows, right }, inline) {
  const line = (tag, cells) =>
    h(
      "tr",
      {},
      cells.map((cell, place) => {
        const side = right.includes(headings[place]) ? "" : "left";
        const kind = String(cell).length > 30 ? `${side} prose` : side;
        return h(tag, { class: kind, "data-heading": headings[place] || null }, cell !== "" && inline(cell));
      }),
    );
  return scrolling(
    h(
      "table",
      {},
      line("th", headings),
      rows.map((row) => line("td", row)),
    ),
  );
}

export const captioned = (lines) =>
  h(
    "dl",
    {},
    lines.map(([caption, text]) => [h("dt", {}, caption), h("dd", {}, text)]),
  );

// A text with what was dropped and added marked. Each edit is a stretch of the old text, and one of the new.
export const editedText = (edits) =>
  h(
    "pre",
    {},
    edits.map(([old, now]) => (old === now ? now : [old && h("del", {}, old), now && h("ins", {}, now)])),
  );

function card({ link, outcome, lines, costly }, inline) {
  return h(
    "div",
    { class: costly ? "decision costly" : "decision" },
    h("div", { class: "spread" }, inline(link), h("b", {}, outcome)),
    captioned(lines.map(([caption, text]) => [caption, inline(text)])),
  );
}

// `link` makes an element of each link. Without it, links are plain text.
export function report(parts, link) {
  // A figure is set apart from what is around it, or a name in Hebrew would move its minus sign.
  const inline = (cell) => {
    if (cell instanceof Element) return cell;
    return cell.type === "Link" && link ? link(cell) : h("bdi", {}, cell.text ?? String(cell));
  };
  const shown = parts.map((part) => {
    if (part.type === "Grid") return grid(part, inline);
    if (part.type === "Card") return card(part, inline);
    return part.type === "Heading" ? h("h3", {}, part.text) : h("p", {}, part);
  });
  return h("div", { class: "report" }, shown);
}

// What `cogpit view` answers at that route.
export async function ask(route, query) {
  try {
    return await (await fetch(`${route}?${new URLSearchParams(query)}`)).json();
  } catch {
    return { report: ["The server gave no answer. Is it still running?"], decisions: [] };
  }
}
