// Keeps a page in step with the server, through lost connections, locked screens and restarts.
import { h, put } from "cogpit/dom";

// The server answers a poll within 20 seconds.
const PATIENCE_MS = 25_000;
const RETRY_MS = 1500;

export const trouble = h("p", { class: "trouble", role: "status" });

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Calls `show` with each new state, until that says that there will be no more. `restMs` spares a busy server.
export async function follow(show, restMs = 0) {
  let [version, asking] = [0, null];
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
    version = state.version;
    if (show(state)) return;
    if (restMs) await sleep(restMs);
  }
}

// What the server answers. That has a `problem` if it has refused, or cannot be reached.
export async function post(route, body = {}) {
  try {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const signal = AbortSignal.timeout?.(PATIENCE_MS);
    return await (await fetch(route, { method: "POST", body: text, signal })).json();
  } catch {
    return { problem: "That did not get through. Try again." };
  }
}
