// Wires the page together. The address holds the chosen session, so Back and reload work.

import { takeToken } from "./api.js";
import { $, setText } from "./dom.js";
import { bindKeys } from "./keys.js";
import { inOrder, needsAttention, watchRoster } from "./roster.js";
import { SessionPane } from "./session.js";
import { drawSidebar } from "./sidebar.js";

const THEME_KEY = "ccw-theme";
const LINK_PROBLEMS = {
  down: "The connection to ccw ui is lost. Reconnecting…",
  refused: "This page needs the link that ccw ui printed when it started.",
};

const pane = new SessionPane();
let sessions = [];
let link = "";

const chosen = () => new URLSearchParams(location.hash.slice(1)).get("session");

function draw() {
  takeToken();
  let session = sessions.find(({ name }) => name === chosen());
  if (!session && (session = sessions[0])) history.replaceState(null, "", `#session=${session.name}`);
  drawSidebar(sessions, session?.name);
  pane.show(session, link === "up");
  $("#welcome").hidden = link !== "up" || sessions.length > 0;
  $("#link").hidden = !LINK_PROBLEMS[link];
  setText($("#link"), LINK_PROBLEMS[link] ?? "");
}

function chooseNext(among, step) {
  const at = among.findIndex(({ name }) => name === chosen());
  if (among.length) location.hash = `session=${among.at((at + step) % among.length).name}`;
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem(THEME_KEY, (root.dataset.theme = next === system ? "" : next));
}

document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
$("#theme").onclick = switchTheme;
bindKeys([
  ["n", "Next session that needs you", () => chooseNext(sessions.filter(needsAttention), 1)],
  ["]", "Next session", () => chooseNext(sessions, 1)],
  ["[", "Previous session", () => chooseNext(sessions, -1)],
  ["a", "Go to the open request", () => pane.approvals.focus()],
  ["m", "Write a message", () => pane.composer.box.focus()],
  ["X", "Interrupt the running turn (Shift+X)", () => pane.composer.interrupt()],
  ["/", "Search", () => (pane.search.input.focus(), pane.search.input.select())],
  ["j", "Next row", () => pane.list.step(1)],
  ["k", "Previous row", () => pane.list.step(-1)],
  ["l", "Follow the latest", () => pane.list.toEnd()],
  ["t", "Light or dark", switchTheme],
]);

takeToken();
addEventListener("hashchange", draw);
document.addEventListener("visibilitychange", draw);
setInterval(() => drawSidebar(sessions, chosen()), 1000); // the waiting times
watchRoster((roster) => {
  [sessions, link] = [inOrder(roster.sessions), roster.link];
  draw();
});
