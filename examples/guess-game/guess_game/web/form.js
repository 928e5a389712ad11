// What a person sees, and the form for their guess.
import { numberField, table } from "cogpit/controls";
import { panel, put } from "cogpit/dom";

export const when = ({ view }) => `round ${view.targets.length}`;

export function show(stage, { view }) {
  const rows = view.targets.map((target, round) => [round, target.toFixed(1)]);
  put(stage, panel("The targets so far", table(["round", "target"], rows)));
}

export const fields = () => numberField("Your guess", "guess", { max: 100 });
