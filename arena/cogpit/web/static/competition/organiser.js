// The organiser's page: who is invited and by which link, how each stands, and what holds anything up.
import { Notice, Search } from "cogpit/board";
import { data, h, masthead, panel, put } from "cogpit/dom";
import { report } from "cogpit/report";
import { keepFetching, post } from "cogpit/requests";

const STATUS_SECONDS = 3;
// By action: its button's text, and any question that is asked first.
const ACTIONS = {
  rename: ["Rename"],
  renew: ["New link", "Their old link will stop working."],
  revoke: ["Revoke", "Their link will stop working. Their entry stays on the leaderboard."],
  withdraw: [
    "Withdraw",
    "Their entry will be taken out of the leaderboard and the final, until you restore it.",
  ],
  restore: ["Restore"],
  remove: [
    "Remove",
    "They will be taken out of the leaderboard and results.csv, and their uploads will never count.",
  ],
  give_up: ["Give up", "The upload that the server has failed to judge will be rejected."],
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
const progress = h("p", { role: "status" });
const roster = h("input", { type: "file", onchange: sendRoster });
const search = new Search(table, 0);

async function send(route, body) {
  const answer = await post(route, body);
  put(problem, answer.problem);
  refresh();
  return !answer.problem;
}

async function invite(event) {
  event.preventDefault();
  if (await send("./", { action: "invite", name: names.value })) names.value = "";
}

async function sendRoster() {
  if (roster.files[0]) await send("roster", roster.files[0]);
  roster.value = "";
}

function carryOut(action, name) {
  const [text, question] = ACTIONS[action];
  if (action === "rename") {
    const typed = prompt("The name to show on the leaderboard:", name);
    if (typed) send("./", { action, name, new_name: typed });
  } else if (!question || confirm(`${text}: ${name}? ${question}`)) send("./", { action, name });
}

function buttons({ name, link, withdrawn, held_up: isHeldUp }, phase) {
  const beforeTheFinal = phase === "open" || phase === "closed";
  const actions = [
    beforeTheFinal && "rename",
    "renew",
    link && "revoke",
    beforeTheFinal && [withdrawn ? "restore" : "withdraw", "remove"],
    isHeldUp && "give_up",
  ];
  return actions
    .flat()
    .filter(Boolean)
    .map((action) => h("button", { onclick: () => carryOut(action, name) }, ACTIONS[action][0]));
}

function noteOn({ doing, why, reason }) {
  if (doing) return `An upload is ${doing}.`;
  if (why) return `${why[0].toUpperCase()}${why.slice(1)}.`;
  return reason && `The latest upload was rejected: ${reason}.`;
}

function show({ notice: news, troubles: lines, final, dollars, entrants }) {
  notice.show(news);
  put(troubles, report(lines));
  troubles.hidden = !lines.length;
  const hasDollars = dollars !== null;
  const spending = hasDollars && `Spent on the model in all: $${dollars.toFixed(2)}.`;
  put(progress, [final && `The final: ${final}.`, spending].filter(Boolean).join(" "));
  const figures = ["rank", "score", "uploads", ...(hasDollars ? ["spent"] : [])];
  const rows = entrants.map((each) => [
    each.name,
    each.status === "on the board" ? "on the leaderboard" : each.status,
    each.rank ?? "",
    each.score ?? "",
    each.uploads,
    ...(hasDollars ? [`$${each.dollars.toFixed(2)}`] : []),
    noteOn(each),
    each.link ? h("a", { href: each.link }, "Their page") : "revoked",
    h("div", { class: "chips" }, buttons(each, news.phase)),
  ]);
  const headings = ["name", "status", ...figures, "note", "link", "actions"];
  const grid = { type: "Grid", headings, rows, right: figures };
  put(table, report([rows.length ? grid : "Nobody is invited yet."]));
  search.apply();
}

put(
  document.body,
  masthead(data().title, "for the organiser", h("a", { href: "../" }, "The leaderboard")),
  h(
    "main",
    { class: "single stacking" },
    notice.element,
    progress,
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
      h(
        "label",
        { class: "roster" },
        "Or choose a gradebook's CSV file. Only the names are shown in public. ",
        roster,
      ),
      problem,
    ),
    panel(
      null,
      h(
        "div",
        { class: "spread" },
        h(
          "h2",
          {},
          "Entrants",
          ["invitations.csv", "results.csv"].map((file) => [" · ", h("a", { href: file }, file)]),
        ),
        search.input,
      ),
      search.verdict,
      table,
    ),
  ),
);
const refresh = keepFetching("status.json", STATUS_SECONDS, show, (words) => put(lost, words));
