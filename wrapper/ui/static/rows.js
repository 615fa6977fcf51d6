// How each kind of timeline row looks.

import { gist, inputSections } from "./calls.js";
import { el } from "./dom.js";
import { clock, elapsed, tokens, tokensInDetail } from "./format.js";
import { sectionView, turnToMatch } from "./section.js";
import { oneLine } from "./text.js";
import { attachment, change } from "./timeline.js";

const ORIGINS = { terminal: "typed at the terminal", agent: "started by the agent" };
const DECISIONS = { allow: "allowed", deny: "denied", withdrawn: "withdrawn" };
const SUBJECTS = new Map([
  ["AskUserQuestion", "Question"],
  ["ExitPlanMode", "Plan"],
]);
const FAILURES = { interrupted: "Interrupted", api_error: "API error", not_delivered: "Not delivered" };
const SHORT_DIFF_CHARACTERS = 1200; // a diff up to this long starts open

/** `context` has the session's `folder`, the search's `found` and `current`, and `redraw`. */
export function rowView(row, context) {
  const classes = `${row.kind}.${row.agent ? "subagent" : ""}.${row === context.current ? "current" : ""}`;
  const badge = row.introducesAgent && el("div.agent", {}, "Subagent · ", oneLine(row.agent.name));
  return el(`article.row.${classes}`, { tabIndex: -1 }, el("div", {}, badge, VIEWS[row.kind](row, context)));
}

/** Opens the row at the part that holds a match. */
export function expose(row, found) {
  for (const section of sections(row)) turnToMatch(section, found);
  change(row, { open: true });
}

function sections(row) {
  if (row.kind !== "call") {
    return (row.sections ??= [{ kind: row.kind === "answer" ? "prose" : "words", text: row.text ?? "" }]);
  }
  row.sections ??= inputSections(row.tool, row.input);
  if (!row.result) return row.sections;
  const text = [row.result.content, ...row.result.attachments.map(attachment)].filter(Boolean).join("\n");
  row.output ??= { kind: row.result.is_error ? "error" : "output", text: text || "No output" };
  return [...row.sections, row.output];
}

const bodies = (row, { found }) => sections(row).map((section) => sectionView(section, found));

function foldable(row, context, open, ...summary) {
  function onclick() {
    change(row, { open: !open });
    context.redraw(row);
  }
  return [
    el("button.summary", { onclick, ariaExpanded: String(open) }, summary),
    open && el("div.details", {}, bodies(row, context)),
  ];
}

const VIEWS = {
  prompt: bodies,
  answer: bodies,

  turn: (row) =>
    el(
      "h2",
      {},
      el("strong", {}, `Turn ${row.number}`),
      el("span", {}, [clock(row.time), ORIGINS[row.origin]].filter(Boolean).join(" · ")),
      el("span.tokens", { title: tokensInDetail(row.usage) }, tokens(row.usage)),
    ),

  end(row, context) {
    const { state, stop_reason: reason, duration_ms, usage } = row.end;
    const failed = state === "failed";
    const tone = !failed ? "success" : reason === "interrupted" ? "warning" : "failure";
    const facts = [elapsed(duration_ms), tokensInDetail(usage)].filter(Boolean).join(" · ");
    const verdict = failed ? (FAILURES[reason] ?? `Failed: ${reason}`) : "Done";
    return [el("p", {}, el(`strong.${tone}`, {}, verdict), facts), tone === "failure" && bodies(row, context)];
  },

  aside: (row, context) =>
    foldable(
      row,
      context,
      Boolean(row.open),
      el("span.tool", {}, row.label),
      !row.open && el("span.gist", {}, oneLine(row.text, context.found)),
    ),

  call(row, context) {
    const { result } = row;
    const patch = sections(row).find((section) => section.kind === "diff");
    const [status, sign] = result
      ? result.is_error
        ? ["failure", "failed"]
        : ["success", ""]
      : row.abandoned
        ? ["", "no result"]
        : ["running", "running"];
    const took = result && Date.parse(result.ts) - Date.parse(row.ts);
    return foldable(
      row,
      context,
      row.open ?? patch?.text.length <= SHORT_DIFF_CHARACTERS,
      el(`span.dot.${status}`),
      el("span.tool", {}, oneLine(row.tool || "Tool", context.found)),
      el("span.gist", {}, oneLine(gist(row.input, context.folder), context.found)),
      patch?.added && el("span.count.success", {}, `+${patch.added}`),
      patch?.removed && el("span.count.failure", {}, `−${patch.removed}`),
      el(`span.status.${sign && status}`, {}, sign || (took >= 100 && elapsed(took))),
    );
  },

  decision({ tool, result }) {
    const answered = tool === "AskUserQuestion" && result?.decision === "allow";
    const said = answered ? "answered" : (DECISIONS[result?.decision] ?? "waits for you");
    const tone = { allow: "success", deny: "failure", withdrawn: "" }[result?.decision] ?? "warning";
    const late = result?.decided_by === "timeout" && ": nobody answered in time";
    return el("p", {}, oneLine(SUBJECTS.get(tool) ?? tool), " ", el(`strong.${tone}`, {}, said), late);
  },

  note: (row, { found }) => el(`p.${row.tone}`, {}, oneLine(row.text, found)),
};
