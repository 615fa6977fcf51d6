// The list of sessions, and the count of those that need a person, here and in the tab's title.

import { $, arrange, el, setText } from "./dom.js";
import { activity, duration, tokens } from "./format.js";
import { isRunning, needsAttention } from "./roster.js";

const links = new Map();
const seenTurns = new Map(); // how many turns had ended when the session was last in view

const hasNews = ({ name, turnsCompleted }) => turnsCompleted > seenTurns.get(name);

export function drawSidebar(sessions, chosen) {
  for (const name of links.keys()) if (!sessions.some((session) => session.name === name)) links.delete(name);
  arrange(
    $("#sessions"),
    sessions.map((session) => link(session, session.name === chosen)),
  );
  const waiting = sessions.filter(needsAttention).map((session) => session.name);
  const needs = waiting.length === 1 ? "needs you" : "need you";
  const running = sessions.filter(isRunning).length;
  setText($("#tally"), waiting.length ? `${waiting.length} ${needs}` : running ? `${running} running` : "");
  $("#tally").className = waiting.length ? "pill waiting" : "";
  const finished = sessions.filter(hasNews).map((session) => session.name);
  let subject = finished.length ? `${finished.join(", ")} finished` : chosen;
  if (waiting.length) subject = `(${waiting.length}) ${waiting.join(", ")} ${needs}`;
  document.title = subject ? `${subject} · ccw` : "ccw";
}

function link(session, isChosen) {
  const { name, turnsCompleted, stateSince } = session;
  if (!links.has(name)) {
    const parts = ["dot", "name", "news", "since", "activity", "tokens", "asks"].map((part) =>
      el(`span.${part}`),
    );
    links.set(name, el("a", { href: `#session=${name}` }, parts));
  }
  if ((isChosen && !document.hidden) || !(seenTurns.get(name) >= 0)) seenTurns.set(name, turnsCompleted);
  const node = links.get(name);
  node.className = session.state;
  node.ariaCurrent = isChosen ? "page" : null;
  setText($(".name", node), name);
  setText($(".news", node), hasNews(session) ? "new" : "");
  setText($(".since", node), stateSince ? duration(Date.now() - Date.parse(stateSince)) : "");
  setText($(".activity", node), activity(session));
  setText($(".tokens", node), tokens(session.usage));
  setText($(".asks", node), session.approvals?.[0]?.summary ?? "");
  return node;
}
