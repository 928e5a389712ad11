// An entrant's own page: where to upload, what became of each upload, and the rules.
import { aboutPanel, localTime, Notice } from "cogpit/board";
import { chip, data, h, masthead, panel, put } from "cogpit/dom";
import { report } from "cogpit/report";
import { keepFetching, post } from "cogpit/requests";

const STATUS_SECONDS = 2;
const TONES = { ranked: "good", rejected: "bad" };
const STARTERS = {
  "starter.zip":
    "a Python bot that you can upload as it is, with the rules and an example of what the bot sees",
  "orders.txt": "a prompt for a language model, which you can edit and upload",
};

const { title, about, terms, rules, starters, mebibytes } = data();
const notice = new Notice();
const [who, standing, list, left] = [h("span"), panel(), h("div", { class: "report" }), h("small")];
const [lost, problem] = [h("p", { class: "bad", role: "status" }), h("p", { class: "bad", role: "alert" })];
const file = h("input", { type: "file", required: "", "aria-label": "Your entry" });
const button = h("button", { class: "primary" }, "Upload");
const howItWorks = panel("How it works", report(terms));
const ownLink = `${location.origin}${location.pathname}`.replace(/\/+$/, "");
const uploading = panel(
  "Upload",
  h("form", { class: "inline", onsubmit: send }, file, button),
  problem,
  left,
  h(
    "small",
    {},
    "You can also upload from a terminal. Keep this link secret, because anyone who has it can upload as you.",
  ),
  h("pre", { class: "code" }, `curl -T entry.zip ${ownLink}`),
);

async function answerTo(chosen) {
  if (chosen.size > mebibytes * 2 ** 20)
    return { problem: `That file is over the limit of ${mebibytes} MiB.` };
  try {
    // A browser will not send a file that has been saved again since it was chosen.
    const body = await chosen.arrayBuffer();
    const response = await fetch(`./${encodeURIComponent(chosen.name)}`, { method: "PUT", body });
    return await response
      .json()
      .catch(() => ({ problem: `The server answered with status ${response.status}.` }));
  } catch {
    return { problem: "The upload did not reach the server. Choose the file again, and upload it." };
  }
}

async function send(event) {
  event.preventDefault();
  button.disabled = true;
  put(problem, (await answerTo(file.files[0])).problem);
  event.target.reset();
  button.disabled = false;
  refresh();
}

async function choose(number) {
  put(problem, (await post("counts", { upload: number })).problem);
  refresh();
}

function choiceButton(upload, status) {
  if (status.notice.phase !== "open" || status.withdrawn || !upload.can_count) return null;
  const button = (text, number) => h("p", {}, h("button", { onclick: () => choose(number) }, text));
  if (upload.number !== status.counts) return button("Make this upload count", upload.number);
  return status.chosen
    ? button("Always count my latest scored upload", null)
    : button("Keep counting this upload, even if I upload another", upload.number);
}

function card(upload, status) {
  const counts = upload.number === status.counts && !status.withdrawn;
  const rank = counts && status.status === "on the board" && status.rank ? `, at rank ${status.rank}` : "";
  const practice = upload.practice_mean
    ? `Its mean score in the practice matches is ${upload.practice_mean}. `
    : "";
  return h(
    "div",
    { class: upload.state === "rejected" ? "decision costly upload" : "decision upload" },
    h(
      "div",
      { class: "chips" },
      h("strong", {}, `Upload ${upload.number}`),
      chip(upload.state, TONES[upload.state]),
      counts && chip("counts", "good"),
    ),
    h("small", {}, [localTime(upload.received), upload.file].filter(Boolean).join(" · ")),
    upload.doing && h("p", {}, `This upload is ${upload.doing}.`),
    upload.reason && h("p", {}, "Rejected: ", h("bdi", {}, upload.reason), "."),
    upload.state === "superseded" &&
      h("p", {}, "A later upload got its score sooner, so this upload will not be judged."),
    upload.board_mean && h("p", {}, `Its score on the leaderboard is ${upload.board_mean}${rank}.`),
    h("p", {}, practice, upload.practice && h("a", { href: upload.practice }, "Open its practice matches")),
    choiceButton(upload, status),
    upload.details.length > 0 && h("pre", { class: "code", tabindex: 0 }, upload.details.join("\n")),
  );
}

function headline({ status, rank, out_of: ranked, notice: { phase } }) {
  if (rank)
    return `You are ranked ${rank} of ${ranked} ${status === "ranked" ? "in the final" : "on the leaderboard"}.`;
  if (status === "withdrawn") return "The organiser has taken you out of the competition.";
  if (status === "unranked") return "You have no rank in the final.";
  if (phase === "published") return "No upload of yours played in the final.";
  return status === "waiting" ? "Your upload is being judged." : "You are not on the leaderboard yet.";
}

function standingOf(status) {
  const { score, counts, chosen, why, final: readme } = status;
  const choice = chosen ? " You chose that upload, so a new upload will not take its place." : "";
  return [
    h("p", { class: "lead" }, headline(status)),
    score && h("p", {}, `Your score is ${score}, with upload ${counts}.${readme ? "" : choice}`),
    status.status === "unranked" && h("p", {}, `That is because ${why}.`),
    status.notice.phase === "published" && h("p", {}, h("a", { href: "../" }, "The final standings")),
    readme && [
      h(
        "p",
        {},
        h("a", { href: "pack.zip" }, "Your pack"),
        " is a zip file with your scores, your logs, and an explanation of where you lost points.",
      ),
      h("details", {}, h("summary", {}, "The pack's summary"), h("pre", { class: "code" }, readme)),
    ],
  ];
}

function show(status) {
  put(who, h("bdi", {}, status.name));
  notice.show(status.notice);
  put(standing, standingOf(status));
  howItWorks.hidden = status.notice.phase === "published";
  uploading.hidden = status.notice.phase !== "open" || status.withdrawn;
  const dollars =
    status.dollars_left === null
      ? ""
      : ` You have $${status.dollars_left.toFixed(2)} left to spend on the model.`;
  put(left, `Uploads left for now: ${status.uploads_left}.${dollars}`);
  const fresh = status.uploads.map((upload) => card(upload, status));
  if (!fresh.length) fresh.push(h("p", {}, "None yet."));
  if (fresh.length !== list.children.length) return void put(list, fresh);
  // One that is the same stays, and with it whatever is selected there.
  for (const [place, element] of fresh.entries())
    if (!element.isEqualNode(list.children[place])) list.children[place].replaceWith(element);
}

put(
  document.body,
  masthead(title, who, h("a", { href: "../" }, "The leaderboard")),
  h(
    "main",
    { class: "single" },
    standing,
    notice.element,
    lost,
    aboutPanel(about),
    uploading,
    panel("Your uploads", list),
    panel(
      "Starter files",
      h(
        "div",
        { class: "report" },
        starters.map((name) => h("p", {}, h("a", { href: name }, name), `: ${STARTERS[name]}.`)),
      ),
    ),
    howItWorks,
    panel(
      "The rules of the game for each role",
      Object.entries(rules).map(([role, text], place) =>
        h("details", { open: place === 0 && "" }, h("summary", {}, role), h("pre", {}, text)),
      ),
    ),
  ),
);
const refresh = keepFetching("status.json", STATUS_SECONDS, show, (words) => put(lost, words));
