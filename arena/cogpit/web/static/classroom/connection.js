// Keeps a page in step with the server, through lost connections, locked screens and restarts.
import { h, put } from "cogpit/dom";
import { PATIENCE_MS, sleep } from "cogpit/requests";

const RETRY_MS = 1500;

export const trouble = h("p", { class: "trouble", role: "status" });

// Asks for the state that follows a version, over a WebSocket, which uses up none of the browser's six connections.
class Line {
  #socket;

  ask(version, signal) {
    this.#socket ??= new WebSocket(new URL("state", location.href).href.replace(/^http/, "ws"));
    const socket = this.#socket;
    return new Promise((resolve, reject) => {
      socket.onmessage = ({ data }) => resolve(JSON.parse(data));
      socket.onclose = () => reject(socket.onopen ? "never opened" : "closed");
      signal.onabort = () => reject(signal.reason);
      if (socket.readyState === WebSocket.OPEN) socket.send(version);
      else if (socket.readyState !== WebSocket.CONNECTING) reject("closed");
      else
        socket.onopen = () => {
          socket.onopen = null;
          socket.send(version);
        };
    });
  }

  close() {
    this.#socket?.close();
    this.#socket = undefined;
  }
}

// Calls `show` with each new state, until that says that there will be no more. `restMs` spares a busy server.
// Where there is a debrief, the state has it as its `deck`.
export async function follow(show, restMs = 0) {
  let [version, asking, last] = [0, null, {}];
  const line = new Line();
  const askAgain = () => document.hidden || asking?.abort("woken");
  document.addEventListener("visibilitychange", askAgain);
  addEventListener("online", askAgain);
  for (;;) {
    asking = new AbortController();
    const timer = setTimeout(() => asking.abort(), PATIENCE_MS);
    let state;
    try {
      if (version) state = await line.ask(version, asking.signal);
      else {
        const response = await fetch("state?after=0", { signal: asking.signal });
        if (response.status === 404) return put(trouble, await response.text());
        state = await response.json();
      }
      if (state.debrief === last.debrief) state.deck = last.deck;
      else if (state.debrief) state.deck = await (await fetch("debrief", { signal: asking.signal })).json();
    } catch (error) {
      version = 0;
      line.close();
      if (error === "woken" || error === "closed") continue;
      // On a network that allows no WebSocket, the page goes on by fetching its state after each such pause.
      if (error !== "never opened")
        put(trouble, "No connection. This page is trying again. Finished turns are saved.");
      await sleep(error === "never opened" ? RETRY_MS / 3 : RETRY_MS);
      continue;
    } finally {
      clearTimeout(timer);
    }
    put(trouble);
    [version, last] = [state.version, state];
    if (show(state)) return line.close();
    if (restMs) await sleep(restMs);
  }
}
