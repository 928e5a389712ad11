// Joining a class. A browser remembers its own link, so that scanning the code again leads back to the seat.

import { field } from "cogpit/controls";
import { data, h, masthead, panel, put } from "cogpit/dom";
import * as picture from "cogpit/game/picture";
import { post } from "cogpit/requests";

const { id, needsCode, nameLength } = data();
const problem = h("p", { class: "bad", role: "alert" });

// A browser that blocks storage can still join, and comes back by its link.
function stored(key, value) {
  try {
    if (value) localStorage.setItem(`cogpit ${id} ${key}`, value);
    return localStorage.getItem(`cogpit ${id} ${key}`);
  } catch {
    return value;
  }
}

const device = stored("device") ?? stored("device", crypto.getRandomValues(new Uint32Array(4)).join("-"));

async function onsubmit(event) {
  event.preventDefault();
  const answer = await post(".", { ...Object.fromEntries(new FormData(event.target)), device });
  put(problem, answer.problem);
  if (answer.link) location.replace(stored("link", answer.link));
}

async function isStillGood(link) {
  const response = await fetch(link, { method: "HEAD" }).catch(() => null);
  return response?.ok;
}

const former = location.hash !== "#new" && stored("link");
if (former && (await isStillGood(former))) {
  location.replace(former);
} else {
  const code = h("input", { name: "code", required: "", autocomplete: "off", autocapitalize: "characters" });
  const name = h("input", { name: "name", required: "", autocomplete: "given-name" });
  const form = h(
    "form",
    { onsubmit },
    needsCode && field("The code on the screen", code),
    field(`Your name, up to ${nameLength} characters. The class will see it`, name),
    h("button", { class: "primary" }, "Join"),
    problem,
  );
  put(
    document.body,
    masthead(picture.title ?? "Cogpit"),
    h("main", { class: "single narrow" }, panel("Join the class", form)),
  );
  form.querySelector("input").focus();
}
