// The list of sessions, and the count of those that need a person, here and in the tab's title.

import { cost, duration, ending, joined, standing, tokens } from "../model/format.js";
import { isRunning, needsAttention } from "../model/roster.js";
import { $, arrange, el, setText, watchMouse } from "../widgets/dom.js";
import { setLine } from "../widgets/safe_text.js";

const links = new Map();
const seenTurns = new Map(); // how many turns had ended when the session was last in view
const nav = $("#sessions");
let redraw = () => {};
const isPointedAt = watchMouse(nav, () => redraw());

const hasNews = ({ name, turnsCompleted }) => turnsCompleted > seenTurns.get(name);

export function drawSidebar(sessions, chosen) {
  redraw = () => drawSidebar(sessions, chosen);
  for (const name of links.keys()) if (!sessions.some((session) => session.name === name)) links.delete(name);
  const nodes = sessions.map((session) => link(session, session.name === chosen));
  // Under the pointer the order holds still, or a click would open another session.
  arrange(nav, isPointedAt() ? [...new Set([...nav.children, ...nodes])] : nodes);

  const waiting = sessions.filter(needsAttention).map((session) => session.name);
  const needs = waiting.length === 1 ? "needs you" : "need you";
  const running = sessions.filter(isRunning).length;
  setText($("#tally"), waiting.length ? `${waiting.length} ${needs}` : running ? `${running} running` : "");
  $("#tally").className = waiting.length ? "pill waiting" : "";
  const news = sessions
    .filter(hasNews)
    .map(({ name, lastFailure }) => `${name} ${lastFailure ? "failed" : "finished"}`);
  const subject = waiting.length
    ? `(${waiting.length}) ${waiting.join(", ")} ${needs}`
    : news.join(", ") || chosen;
  document.title = subject ? `${subject} · ccw` : "ccw";
}

function link(session, isChosen) {
  const { name, turnsCompleted, stateSince, lastFailure } = session;
  if (!links.has(name)) {
    const parts = ["dot", "name", "news", "since", "activity", "tokens", "asks"].map((part) =>
      el(`span.${part}`),
    );
    links.set(name, el("a", { href: `#session=${name}` }, parts));
  }
  if ((isChosen && !document.hidden) || !(seenTurns.get(name) >= 0)) seenTurns.set(name, turnsCompleted);
  const node = links.get(name);
  const [tone, words] = standing(session);
  const lastTurn = !isRunning(session) && lastFailure && `Last turn: ${ending(lastFailure)[1]}`;
  const problem = session.state === "unresponsive" && session.url && session.activity;
  node.className = tone;
  if (isChosen && !node.ariaCurrent)
    queueMicrotask(() => node.scrollIntoView({ block: "nearest", inline: "nearest" }));
  node.ariaCurrent = isChosen ? "page" : null;
  setText($(".name", node), name);
  setText($(".news", node), hasNews(session) ? "new" : "");
  setText($(".since", node), stateSince ? duration((Date.now() - Date.parse(stateSince)) / 1000) : "");
  setLine($(".activity", node), words);
  setText($(".tokens", node), cost(session.costUsd, session.unknownPrice) || tokens(session.usage));
  setLine(
    $(".asks", node),
    session.approvals?.[0]?.summary || problem || lastTurn || joined(session.branch || session.place),
  );
  return node;
}
