// Helpers for pages that change while someone is using them: redrawing, clocks, and people's names.
import { h, put } from "cogpit/dom";

const keys = new WeakMap();

// Draws the holder again only if the key has changed, so that nothing typed is lost. The focus stays where it was.
export function redraw(holder, key, build) {
  const written = JSON.stringify(key ?? null);
  if (keys.get(holder) === written) return false;
  keys.set(holder, written);
  const focused = holder.contains(document.activeElement) && document.activeElement.dataset.focus;
  put(holder, build());
  if (focused) holder.querySelector(`[data-focus="${focused}"]`)?.focus({ preventScroll: true });
  return true;
}

const minutes = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

function tick(watch) {
  const { zero, direction, plain } = watch.dataset;
  const seconds = Math.max(0, (direction * (performance.now() - zero)) / 1000);
  put(watch, (plain ? String : minutes)(direction > 0 ? Math.floor(seconds) : Math.ceil(seconds)));
  return watch;
}

setInterval(() => document.querySelectorAll(".watch").forEach(tick), 250);

const watch = (seconds, direction, plain) =>
  tick(
    h("span", {
      class: "watch",
      "data-zero": performance.now() - 1000 * direction * seconds,
      "data-direction": direction,
      "data-plain": plain,
    }),
  );

export const countingUp = (seconds) => watch(seconds, 1);
export const countingDown = (seconds, plain = false) => watch(seconds, -1, plain);

export const named = (name) => h("bdi", {}, name);

export const listed = (names) => names.map((name, place) => [place > 0 && ", ", named(name)]);
