// Builds elements. Text only ever goes in as text nodes, so a player's words cannot become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, value);
  }
  return put(element, children);
}

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export function h(tag, attributes, ...children) {
  const element = fill(document.createElement(tag), attributes, children);
  // An option's value is otherwise its text, which changes when the browser translates the page.
  if (tag === "option") element.setAttribute("value", element.value);
  return element;
}

export const s = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const data = () => JSON.parse(document.getElementById("data").textContent);
export const range = (count) => Array.from({ length: Math.max(0, count) }, (_, index) => index);
// The colour of a place in the game's own order of seats, so that a role has the same one in every match.
export const colourOfPlace = (place) => `var(--seat${place % 6})`;
// A slot is its own place, unless the page has said otherwise.
export const colour = (slot) => `var(--slot${slot}, ${colourOfPlace(slot)})`;
export const setPlace = (slot, place) =>
  document.documentElement.style.setProperty(`--slot${slot}`, colourOfPlace(place));
export const spaced = (name) => String(name).replaceAll("_", " ");
export const money = (amount) =>
  `${amount < 0 ? "-" : ""}$${Math.abs(amount).toFixed(Number.isInteger(amount) ? 0 : 2)}`;
// Formats a number that is not a score, with no zeros at its end.
export const figure = (value) => String(Number(value.toFixed(Math.abs(value) >= 10 ? 1 : 3)));

const precision = JSON.parse(document.getElementById("precision").textContent);
// Formats a score in one match, or a difference of two, just as `Precision.single` does in the terminal.
export function scoreText(value) {
  const decimals = precision.is_a_count && Number.isInteger(value) ? 0 : precision.decimals;
  return value.toFixed(decimals).replace(/^-(?=[0.]+$)/, "");
}
export const percent = (part) => (part > 0 && part < 0.01 ? "<1%" : `${Math.round(100 * part)}%`);

export const label = (x, y, text, kind = "", more = {}) => s("text", { x, y, class: kind, ...more }, text);

export const box = (x, y, width, height, fill, more = {}) =>
  s("rect", { x, y, width: Math.max(0, width), height: Math.max(0, height), fill, rx: 2, ...more });

export const panel = (title, ...children) =>
  h("section", { class: "panel" }, title && h("h2", {}, title), children);

export function gear(radius, fill, teeth = 8) {
  const points = range(teeth * 4).map((index) => {
    const angle = ((index - 0.5) / (teeth * 4)) * 2 * Math.PI;
    const reach = index % 4 < 2 ? radius : radius * 0.78;
    return `${(reach * Math.sin(angle)).toFixed(1)},${(-reach * Math.cos(angle)).toFixed(1)}`;
  });
  return s("polygon", { points: points.join(" "), fill, stroke: fill, "stroke-linejoin": "round" });
}

export function masthead(title, ...more) {
  document.title = `${title} · Cogpit`;
  const logo = s(
    "svg",
    { viewBox: "-12 -12 24 24", class: "logo", "aria-hidden": "true" },
    gear(11, "var(--accent)"),
    s("circle", { r: 4, fill: "var(--page)" }),
  );
  return h("header", {}, logo, h("h1", {}, title), more);
}

export const chip = (text, kind = "") => h("span", { class: `chip ${kind}` }, text);
