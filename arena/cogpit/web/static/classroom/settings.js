// On the teacher's page: what the next round plays.
import { act, fetched, tickbox } from "cogpit/classroom/actions";
import { redraw } from "cogpit/classroom/drawing";
import { h, panel, put, spaced } from "cogpit/dom";

const [presets, inForce, form] = [h("div", { class: "tools" }), h("ul", { class: "in-force" }), h("div")];
const saved = h("span", { role: "status" });
const UNSAVED = "Not saved yet.";
// The settings can give demand away, so the page has them only while this is open.
const ontoggle = () => (every.open ? showForm() : put(form));
const every = h("details", { ontoggle }, h("summary", {}, "Every setting (do not project this)"), form);
export const settings = panel("The game", presets, inForce, every);

function settingField({ name, default: usual, values, about, value }) {
  const input = h("input", {
    name,
    value,
    placeholder: usual,
    autocomplete: "off",
    "aria-label": spaced(name),
  });
  return h(
    "label",
    { class: "field" },
    h("b", {}, spaced(name)),
    input,
    h("small", {}, about, values && ` (${values})`),
  );
}

async function showForm() {
  const now = await fetched("settings");
  if (!now || !every.open) return;
  const boxes = Object.entries(now.hideable).map(([key, thing]) => [
    key,
    tickbox(`Hide ${thing} from students`, now.hidden.includes(key)),
  ]);
  const onsubmit = async (event) => {
    event.preventDefault();
    const entries = new FormData(event.target);
    const changed = now.fields.filter(({ name, value }) => entries.get(name) !== value);
    const typed = Object.fromEntries(changed.map(({ name }) => [name, entries.get(name)]));
    const hidden = boxes.filter(([, box]) => box.control.checked).map(([key]) => key);
    if (!(await act("settle", { typed, hidden }))) return;
    await showForm();
    put(saved, "Saved.");
  };
  put(
    form,
    h(
      "form",
      { onsubmit, oninput: () => put(saved, UNSAVED) },
      h("div", { class: "fields" }, now.fields.map(settingField)),
      boxes.map(([, box]) => box),
      h("div", { class: "tools" }, h("button", { class: "primary" }, "Save"), put(saved)),
    ),
  );
}

function presetChoice({ presets: names, preset }) {
  const onchange = async ({ target }) => (await act("preset", { name: target.value })) && showForm();
  const own = !preset && h("option", { selected: "", disabled: "" }, "Your own settings");
  const choices = names.map((name) => h("option", { selected: name === preset && "" }, name));
  return h("label", {}, "Version to play ", h("select", { onchange, "data-focus": "preset" }, own, choices));
}

export function showSettings(state) {
  settings.hidden = state.phase !== "lobby";
  if (settings.hidden) {
    every.open = false;
    return;
  }
  const { rules, news } = state.briefing;
  redraw(presets, [state.presets, state.preset], () => state.presets.length > 0 && presetChoice(state));
  redraw(inForce, [rules, news], () =>
    rules.map((rule) => h("li", { class: news.includes(rule) && "news" }, rule)),
  );
}

export const hasUnsavedSettings = () => every.open && saved.textContent === UNSAVED;
