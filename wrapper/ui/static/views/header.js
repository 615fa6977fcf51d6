// What is said about the chosen session, above and below its timeline.

import { GUESSED_PRICE, cost, joined, plural, standing, tokens, tokensInDetail } from "../model/format.js";
import { MODES } from "../model/vocabulary.js";
import { $, el, setText } from "../widgets/dom.js";
import { setLine } from "../widgets/safe_text.js";

export function drawHeader(session) {
  const [tone, words] = standing(session);
  setText($("#name"), session.name);
  setLine($("#state"), words);
  $("#state").className = `pill ${tone}`;
  setLine($("#folder"), joined(session.place, session.branch));
  $("#folder").title = session.folder ?? "";
  drawMode(session);
  drawSpending(session);
  drawAdvice(session);
}

function drawMode({ permissionMode = "" }) {
  const isKnown = Object.hasOwn(MODES, permissionMode);
  setLine($("#mode"), isKnown ? MODES[permissionMode] : permissionMode);
}

function drawSpending({ usage, turnsCompleted, costUsd, contextPercent, model, unknownPrice }) {
  setText($("#usage"), joined(turnsCompleted && plural(turnsCompleted, "turn"), tokens(usage)));
  $("#usage").title = tokensInDetail(usage);
  const doubt = unknownPrice ? GUESSED_PRICE : "";
  setText($("#cost"), cost(costUsd, unknownPrice));
  $("#cost").title = doubt;
  const share = `${unknownPrice ? "~" : ""}${Math.round(contextPercent)}% of context`;
  setText($("#context"), typeof contextPercent === "number" ? share : "");
  $("#context").title = joined(model, doubt);
}

function drawAdvice(session) {
  const [before, command = "", after = ""] = advice(session) ?? [];
  $("#advice").hidden = !before;
  if (before && $("#advice").textContent !== before + command + after) {
    $("#advice").replaceChildren(before, command && el("code", {}, command), after);
  }
}

/** `[words, a command, more words]`, if the session's state calls for any. */
function advice(session) {
  if (session.isRemoved) return ["This session has been removed."];
  return session.url ? adviceForRemote(session) : adviceForLocal(session);
}

function adviceForLocal({ name, state, activity }) {
  if (state === "dead") return ["Not running. ", `ccw start ${name}`, " starts it again."];
  if (state === "unresponsive") return [`${name} does not answer. What you send waits until it does.`];
  if (activity === "dialog")
    return ["Claude Code shows a dialog. Answer it with ", `ccw attach ${name}`, "."];
}

function adviceForRemote({ name, state, activity, url }) {
  if (state === "dead") return [`Not running. It comes back here when it answers at ${url} again.`];
  if (state === "unresponsive") return [`${name}: ${activity}. What you send waits until it answers.`];
  if (activity === "dialog")
    return ["Claude Code shows a dialog. Answer it with ", "ccw attach", " where the session runs."];
}
