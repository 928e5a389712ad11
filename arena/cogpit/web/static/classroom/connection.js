// Keeps a page in step with the server, through lost connections, locked screens and restarts.
import { h, put } from "cogpit/dom";
import { PATIENCE_MS, sleep } from "cogpit/requests";

const RETRY_MS = 1500;

export const trouble = h("p", { class: "trouble", role: "status" });

// Calls `show` with each new state, until that says that there will be no more. `restMs` spares a busy server.
// Where there is a debrief, the state has it as its `deck`.
export async function follow(show, restMs = 0) {
  let [version, asking, last] = [0, null, {}];
  const askAgain = () => document.hidden || asking?.abort("woken");
  document.addEventListener("visibilitychange", askAgain);
  addEventListener("online", askAgain);
  for (;;) {
    asking = new AbortController();
    const timer = setTimeout(() => asking.abort(), PATIENCE_MS);
    let state;
    try {
      const response = await fetch(`state?after=${version}`, { signal: asking.signal });
      if (response.status === 404) return put(trouble, await response.text());
      state = await response.json();
      if (state.debrief === last.debrief) state.deck = last.deck;
      else if (state.debrief) state.deck = await (await fetch("debrief", { signal: asking.signal })).json();
    } catch (error) {
      version = 0;
      if (error === "woken") continue;
      put(trouble, "No connection. Trying again; nothing that is finished will be lost.");
      await sleep(RETRY_MS);
      continue;
    } finally {
      clearTimeout(timer);
    }
    put(trouble);
    [version, last] = [state.version, state];
    if (show(state)) return;
    if (restMs) await sleep(restMs);
  }
}
