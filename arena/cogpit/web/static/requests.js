// How a page asks things of its server.

// The server answers a poll within 20 seconds.
export const PATIENCE_MS = 25_000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// How far the server's clock is ahead of this device's, in milliseconds, by its last answer to `keepFetching`.
let clockError = 0;
export const serverNow = () => Date.now() + clockError;

// What the server answers. That has a `problem` if it has refused, or cannot be reached.
export async function post(route, body = {}) {
  try {
    const text = typeof body === "string" || body instanceof Blob ? body : JSON.stringify(body);
    const signal = AbortSignal.timeout?.(PATIENCE_MS);
    return await (await fetch(route, { method: "POST", body: text, signal })).json();
  } catch {
    return { problem: "The request did not reach the server. Try again." };
  }
}

// Fetches that route now and then, while the page is in view, and calls `show` when its answer has changed.
// `lost` is called with what is wrong, or with "". The function that this returns fetches at once.
export function keepFetching(route, seconds, show, lost = () => {}) {
  let known = "";
  async function refresh() {
    let text;
    try {
      const response = await fetch(route, { signal: AbortSignal.timeout?.(PATIENCE_MS) });
      if (response.status === 404) return lost("This link no longer works.");
      if (!response.ok) throw new Error(response.statusText);
      clockError = Date.parse(response.headers.get("Date")) - Date.now() || 0;
      text = await response.text();
    } catch {
      return lost("No connection to the server. Trying again.");
    }
    lost("");
    if (text !== known) show(JSON.parse(text));
    known = text;
  }
  const whileSeen = () => document.hidden || refresh();
  document.addEventListener("visibilitychange", whileSeen);
  setInterval(whileSeen, 1000 * seconds);
  refresh();
  return refresh;
}
