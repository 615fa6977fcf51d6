// Wires the page together. The address holds the chosen session, so Back and reload work.

import { inAddress } from "./model/api.js";
import { inOrder, needsAttention, watchRoster } from "./model/roster.js";
import { notifyAbout, offerNotifications } from "./views/notifications.js";
import { SessionPane } from "./views/session_pane.js";
import { drawSidebar } from "./views/sidebar.js";
import { guardControls } from "./widgets/click_guard.js";
import { $, setText } from "./widgets/dom.js";
import { bindKeys } from "./widgets/shortcuts.js";

const THEME_KEY = "ccw-theme";
const LINK_PROBLEMS = {
  down: "The connection to ccw ui is lost. Reconnecting…",
  refused: "This page needs the link that ccw ui printed when it started.",
};

const pane = new SessionPane();
let sessions = [];
let link = "";

const chosen = () => inAddress("session");

/** The pane never changes to another session by itself: someone may be typing in it. */
function sessionToShow() {
  const session = sessions.find(({ name }) => name === chosen());
  if (session) return session;
  if (pane.session?.name === chosen()) return { name: chosen(), state: "dead", isRemoved: true };
  if (sessions.length) history.replaceState(null, "", `#session=${sessions[0].name}`);
  return sessions[0];
}

function draw() {
  const session = sessionToShow();
  drawSidebar(sessions, session?.name);
  pane.watch(session?.isRemoved ? [...sessions, session] : sessions);
  pane.show(session, link === "up");
  $("#welcome").hidden = link !== "up" || Boolean(session);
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
const { reader, composer } = pane;
const inPane = (action) => () => pane.session && action();
const shortcuts = [
  ["n", "Next session that needs you", () => chooseNext(sessions.filter(needsAttention), 1)],
  ["]", "Next session", () => chooseNext(sessions, 1)],
  ["[", "Previous session", () => chooseNext(sessions, -1)],
  ["a", "Go to the open request", () => pane.approvals.focus()],
  ["m", "Write a message", () => composer.box.focus()],
  ["X", "Interrupt the running turn (Shift+X)", inPane(() => composer.interrupt())],
  ["v", "Next view: everything, summaries, failures, changes", inPane(() => reader.nextView())],
  ["/", "Search", () => (reader.search.input.focus(), reader.search.input.select())],
  ["j", "Next row", () => reader.list.step(1), { repeats: true }],
  ["k", "Previous row", () => reader.list.step(-1), { repeats: true }],
  ["l", "Follow the latest", () => reader.list.toEnd()],
  ["t", "Light or dark", switchTheme],
];
bindKeys(shortcuts, () => reader.search.end());
guardControls();
offerNotifications();

addEventListener("hashchange", () => (inAddress("token") ? location.reload() : draw()));
document.addEventListener("visibilitychange", draw);
setInterval(() => drawSidebar(sessions, chosen()), 1000); // the waiting times
watchRoster((roster) => {
  [sessions, link] = [inOrder(roster.sessions), roster.link];
  draw();
  notifyAbout(sessions, chosen());
});
