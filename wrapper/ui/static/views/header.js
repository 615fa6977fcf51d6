// What is said about the chosen session, above and below its timeline.

import { dollars, joined, plural, standing, tokens, tokensInDetail } from "../model/format.js";
import { $, el, setText } from "../widgets/dom.js";
import { setLine } from "../widgets/safe_text.js";

export function drawHeader(session) {
  const { name, folder, place, branch, usage, turnsCompleted, costUsd, contextPercent, model } = session;
  const [tone, words] = standing(session);
  setText($("#name"), name);
  setLine($("#state"), words);
  $("#state").className = `pill ${tone}`;
  setLine($("#folder"), joined(place, branch));
  $("#folder").title = folder ?? "";
  setText($("#usage"), joined(turnsCompleted && plural(turnsCompleted, "turn"), tokens(usage)));
  $("#usage").title = tokensInDetail(usage);
  setText($("#cost"), dollars(costUsd));
  setText(
    $("#context"),
    typeof contextPercent === "number" ? `${Math.round(contextPercent)}% of context` : "",
  );
  $("#context").title = model ?? "";

  const [before, command = "", after = ""] = advice(session) ?? [];
  $("#advice").hidden = !before;
  if (before && $("#advice").textContent !== before + command + after) {
    $("#advice").replaceChildren(before, command && el("code", {}, command), after);
  }
}

function advice({ name, state, activity, isRemoved, url }) {
  if (isRemoved) return ["This session has been removed."];
  if (state === "dead") return ["Not running. ", `ccw start ${name}`, " starts it again."];
  if (state === "unresponsive" && url) return [`${name}: ${activity}. What you send waits until it answers.`];
  if (activity === "dialog" && url)
    return ["Claude Code shows a dialog. Answer it with ", "ccw attach", " where the session runs."];
  if (state === "unresponsive") return [`${name} does not answer. What you send waits until it does.`];
  if (activity === "dialog")
    return ["Claude Code shows a dialog. Answer it with ", `ccw attach ${name}`, "."];
}
