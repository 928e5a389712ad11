// The debrief on each kind of page: a slide at a time, or all of it on a phone.
import { named, redraw } from "cogpit/classroom/drawing";
import { drawSlide } from "cogpit/classroom/slides";
import { field } from "cogpit/controls";
import { h, panel, put } from "cogpit/dom";
import { report } from "cogpit/report";

// Shows the slide at `state.step`, and says if that changed anything. `go` is given a step, and a team to enlarge.
export function showStep(holder, state, go, { isWide = false } = {}) {
  const { deck, shown_team: team, guesses } = state;
  const step = Math.min(state.step ?? 0, deck.slides.length - 1);
  const ofOneTeam = deck.slides.findIndex((slide, place) => place >= step && slide.kind === "team");
  const enlarge = (chosen) => go(ofOneTeam, chosen);
  return redraw(holder, [state.debrief, step, team, guesses], () =>
    drawSlide(deck.slides[step], { ...deck, team, enlarge, guesses, isWide }),
  );
}

const ofRound = (round, { rounds }) => (rounds > 1 ? `Round ${round} · ` : "");

// What was said to any one student, for the teacher.
export function anyonesDebrief(deck) {
  if (!deck.people.length) return null;
  const shown = h("div");
  const onchange = ({ target }) => put(shown, report(deck.people[target.value]?.report ?? []));
  const choices = deck.people.map(({ name, team, role, round }, place) =>
    h("option", { value: place }, ofRound(round, deck), `\u2068${name}\u2069, ${role} (\u2068${team}\u2069)`),
  );
  const select = h("select", { onchange }, h("option", {}, "Choose someone"), choices);
  return h("div", { class: "on-screen" }, panel("One person's debrief", field("Student", select), shown));
}

// A person's own play comes first, and then every slide.
export const wholeDebrief = (deck) => [
  deck.own.map((own) =>
    panel([ofRound(own.round, deck), "Your own play as ", named(own.role)], report(own.report)),
  ),
  deck.slides.map((slide) => drawSlide(slide, deck)),
];
