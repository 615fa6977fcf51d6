// How each kind of timeline row looks.

import { gist, inputSections } from "./calls.js";
import { el } from "./dom.js";
import { clock, decision, elapsed, tokens, tokensInDetail } from "./format.js";
import { sectionView, turnToMatch } from "./section.js";
import { oneLine } from "./text.js";
import { attachment, change } from "./timeline.js";

const ORIGINS = { terminal: "typed at the terminal", agent: "started by the agent" };
const FAILURES = { interrupted: "Interrupted", api_error: "API error", not_delivered: "Not delivered" };
const SHORT_DIFF_CHARACTERS = 1200; // a diff up to this long shows without a click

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
  row.sections ??= inputSections(row.input);
  if (!row.result) return row.sections;
  const { full_content, content, attachments } = row.result;
  const text = [full_content ?? content, ...attachments.map(attachment)].filter(Boolean).join("\n");
  row.output ??= { kind: row.result.is_error ? "error" : "output", text: text || "No output" };
  return [...row.sections, row.output];
}

const bodies = (row, { found }) => sections(row).map((section) => sectionView(section, found));

/** A `preview` shows until the row is first folded or unfolded. */
function foldable(row, context, summary, preview) {
  const shown = row.open
    ? bodies(row, context)
    : row.open === undefined && preview && sectionView(preview, context.found);
  function onclick() {
    change(row, { open: !shown });
    context.redraw(row);
  }
  return [
    el("button.summary", { onclick, ariaExpanded: String(Boolean(shown)) }, summary),
    shown && el("div.details", {}, shown),
  ];
}

/** The tone of a call, and the words for it. */
function progress({ result, approval, abandoned, ts }) {
  const decided = approval?.result?.decision;
  if (approval && decided !== "allow")
    return [{ deny: "failure", withdrawn: "" }[decided] ?? "warning", decision(approval)];
  if (!result) return abandoned ? ["", "no result"] : ["running", "running"];
  if (result.is_error) return ["failure", "failed"];
  const took = Date.parse(result.ts) - Date.parse(ts);
  return ["success", approval ? decision(approval) : took >= 100 && elapsed(took)];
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
    return [
      el("p", {}, el(`strong.${tone}`, {}, verdict), facts),
      tone === "failure" && bodies(row, context),
    ];
  },

  aside(row, context) {
    const text = row.summary === "" ? "A note to the model" : (row.summary ?? row.text);
    const summary = [
      el("span.tool", {}, row.label),
      !row.open && el("span.gist", {}, oneLine(text, context.found)),
    ];
    return foldable(row, context, summary);
  },

  call(row, context) {
    const patch = sections(row).find((section) => section.kind === "diff");
    const [tone, words] = progress(row);
    const summary = [
      el(`span.dot.${tone}`),
      el("span.tool", {}, oneLine(row.tool || "Tool", context.found)),
      el("span.gist", {}, oneLine(gist(row, context.folder), context.found)),
      patch?.added && el("span.count.success", {}, `+${patch.added}`),
      patch?.removed && el("span.count.failure", {}, `−${patch.removed}`),
      sections(row).some(({ text }) => text.includes("[REDACTED:")) && el("span.masked", {}, "masked"),
      el(`span.status.${tone === "success" ? "" : tone}`, {}, words),
    ];
    const previews = patch?.text.length <= SHORT_DIFF_CHARACTERS && tone === "success";
    return foldable(row, context, summary, previews && { ...patch, label: "" });
  },

  note: (row, { found }) => el(`p.${row.tone}`, {}, oneLine(row.text, found)),
};
