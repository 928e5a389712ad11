// The organiser's page: who is invited and by which link, how each stands, and what holds anything up.
import { Notice, Search } from "cogpit/board";
import { data, h, masthead, panel, put } from "cogpit/dom";
import { report } from "cogpit/report";
import { keepFetching, post } from "cogpit/requests";

const STATUS_SECONDS = 3;
// By action: its button's text, and any question that is asked first.
const ACTIONS = {
  renew: ["New link", "Their old link will stop working."],
  revoke: ["Revoke", "Their link will stop working. Their entry stays on the board."],
  withdraw: ["Withdraw", "Their entry will leave the board and the final, until you restore it."],
  restore: ["Restore"],
  give_up: ["Give up", "The upload that is held up will be rejected."],
};

const notice = new Notice();
const [troubles, table] = [h("div", { class: "bad" }), h("div", { class: "invited" })];
const [lost, problem] = [h("p", { class: "bad", role: "status" }), h("pre", { class: "bad", role: "alert" })];
const names = h("textarea", {
  rows: 3,
  required: "",
  placeholder: "One name on each line",
  "aria-label": "Names",
});
const search = new Search(table, 0);

async function order(action, name) {
  const answer = await post("./", { action, name });
  put(problem, answer.problem);
  refresh();
  return !answer.problem;
}

async function invite(event) {
  event.preventDefault();
  if (await order("invite", names.value)) names.value = "";
}

function buttons({ name, link, withdrawn, held_up: isHeldUp }, phase) {
  const beforeTheFinal = phase === "open" || phase === "closed";
  const actions = [
    "renew",
    link && "revoke",
    beforeTheFinal && (withdrawn ? "restore" : "withdraw"),
    isHeldUp && "give_up",
  ];
  return actions.filter(Boolean).map((action) => {
    const [text, question] = ACTIONS[action];
    return h(
      "button",
      { onclick: () => (!question || confirm(`${text}: ${name}? ${question}`)) && order(action, name) },
      text,
    );
  });
}

function show({ notice: news, troubles: lines, entrants }) {
  notice.show(news);
  put(troubles, report(lines));
  troubles.hidden = !lines.length;
  const hasDollars = entrants.some((each) => each.dollars_left !== null);
  const headings = [
    "name",
    "latest upload",
    "rank",
    "uploads left",
    ...(hasDollars ? ["dollars left"] : []),
    "link",
    "",
  ];
  const rows = entrants.map((each) => [
    each.name,
    each.withdrawn ? "withdrawn" : each.state,
    each.rank ?? "",
    each.uploads_left,
    ...(hasDollars ? [each.dollars_left.toFixed(2)] : []),
    each.link ? h("a", { href: each.link }, each.link) : "revoked",
    h("div", { class: "chips" }, buttons(each, news.phase)),
  ]);
  const grid = { type: "Grid", headings, rows, right: headings.slice(2, -2) };
  put(table, report([rows.length ? grid : "Nobody is invited yet."]));
  search.apply();
}

put(
  document.body,
  masthead(data().title, "for the organiser", h("a", { href: "../" }, "The board")),
  h(
    "main",
    { class: "single stacking" },
    notice.element,
    lost,
    troubles,
    panel(
      "Invite",
      h(
        "form",
        { class: "inline", onsubmit: invite },
        names,
        h("button", { class: "primary" }, "Make links"),
      ),
      problem,
    ),
    panel(
      null,
      h(
        "div",
        { class: "spread" },
        h("h2", {}, "Entrants · ", h("a", { href: "invitations.csv" }, "invitations.csv")),
        search.input,
      ),
      search.verdict,
      table,
    ),
  ),
);
const refresh = keepFetching("status.json", STATUS_SECONDS, show, (words) => put(lost, words));
