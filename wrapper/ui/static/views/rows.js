// How each kind of row looks.

import { uncoloured } from "../model/ansi.js";
import { fileChange, gist, resultSection, within } from "../model/calls.js";
import { fateOf } from "../model/changes.js";
import {
  GUESSED_PRICE,
  clock,
  cost,
  elapsed,
  ending,
  joined,
  plural,
  tokens,
  tokensInDetail,
} from "../model/format.js";
import { change, progress } from "../model/row.js";
import { sections } from "../model/row_sections.js";
import { FIELD } from "../model/vocabulary.js";
import { $, el } from "../widgets/dom.js";
import { copyButton } from "../widgets/markdown.js";
import { exactLine, oneLine } from "../widgets/safe_text.js";
import { highlight, markAsCurrent } from "../widgets/search_marks.js";
import { sectionView } from "../widgets/section.js";
import { commentBox, strayComment } from "./comment_box.js";
import { overviewNodes } from "./overview.js";

const ORIGINS = { terminal: "typed at the terminal", agent: "started by the agent" };
const PREVIEW_CHARACTERS = { diff: 1200, todos: 1200 }; // a call's section up to this long needs no click
const FILE_PREVIEW_CHARACTERS = 6000;
const FILES_IN_A_SUMMARY = 12;

/** `context` has `folder`, `view`, `review`, `isFolded`, `redraw`, and the search's state. */
export function rowView(row, context) {
  const marks = [row.agent && "subagent", row.isLive && "live", row === context.current && "current"];
  const badge = row.heading && el("div.agent", {}, "Subagent · ", oneLine(row.heading));
  const content = el("div", {}, badge, VIEWS[row.kind](row, context));
  return el(`article.row.${row.kind}.${marks.filter(Boolean).join(".")}`, { tabIndex: -1 }, content);
}

function bodies(row, { found, match, underLine }) {
  return sections(row).map((section) => {
    const node = sectionView(section, found, underLine);
    if (section === match?.section) markAsCurrent($(".body", node), match.nth);
    if (section.kind === "code") node.prepend(copyButton(section.text));
    return node;
  });
}

/** A `preview` shows until the row is first folded or unfolded. */
function foldable(row, context, summary, preview) {
  const shown = row.open
    ? bodies(row, context)
    : row.open === undefined && preview && sectionView(preview, context.found, context.underLine);
  function onclick() {
    change(row, { open: !shown });
    context.redraw(row);
  }
  return [
    highlight(
      el("button.summary", { onclick, ariaExpanded: String(Boolean(shown)) }, summary),
      context.found,
    ),
    shown && shown.length !== 0 && el("div.details", {}, shown),
  ];
}

/** The section of a call that is worth seeing without a click, if any is. */
function previewOf(row, tone) {
  if (row.task?.status === "failed") return row.task.cause && resultSection(row);
  if (row.printed && row.result && !row.task) return resultSection(row); // it takes the place of those lines
  if (tone !== "success") return null;
  const [first, second] = sections(row);
  const isShort = first.text.length <= PREVIEW_CHARACTERS[first.kind];
  return isShort && second.kind !== "diff" && { ...first, label: "" };
}

const path = (text, classes = "") =>
  el(`span.path.${classes}`, {}, el("span", { dir: "ltr" }, exactLine(text)));

const counts = ({ added, removed, words }) => [
  added && el("span.count.success", {}, `+${added.toLocaleString("en")}`),
  removed && el("span.count.failure", {}, `−${removed.toLocaleString("en")}`),
  words && el("span.fate", {}, words),
];

/** Each file once, with the sum of its edits if all of them are known. */
function filesEdited({ calls }, folder) {
  const byPath = Map.groupBy(calls.map(fileChange).filter(Boolean), (edit) => edit.path);
  return [...byPath].map(([file, edits]) => {
    const sum = (field) => edits.reduce((total, edit) => total + edit[field], 0);
    const words = edits.find(({ words }) => words === "created" || words === "overwrote")?.words;
    return { path: within(folder, file), added: sum("added"), removed: sum("removed"), words };
  });
}

const fileLabel = (file) => [path(file.from ? `${file.from} → ${file.path}` : file.path), counts(file)];

/** Outside a repository, only the calls that edit a file are known, and not what commands did. */
function filesChanged(row, { folder, redraw }) {
  const changes = row.end.changes?.map((file) => ({ ...file, words: fateOf(file) }));
  const files = changes ?? filesEdited(row.turn, folder);
  const shown = files.slice(0, row.open ? Infinity : FILES_IN_A_SUMMARY);
  const items = shown.map((file) => el("li", {}, fileLabel(file)));
  function onclick() {
    change(row, { open: true });
    redraw(row);
  }
  const more = files.length - shown.length;
  if (more) items.push(el("li", {}, el("button", { onclick }, `and ${more} more`)));
  return items.length && el("ul.files", { ariaLabel: "Files changed" }, items);
}

/** One figure for a turn: its cost, or its tokens where the cost is unknown. */
function spending({ cost_usd: amount, unknown_price: isGuess, usage }) {
  const figure = cost(amount, isGuess) || tokens(usage);
  const title = joined(tokensInDetail(usage), isGuess && GUESSED_PRICE);
  return figure && el("span.spent", { title }, figure);
}

const VIEWS = {
  prompt: bodies,

  answer(row, context) {
    const canCopy = !row.isLive && !row.agent;
    return [bodies(row, context), canCopy && copyButton(row.text, "Copy the answer")];
  },

  turn(row, { view, isFolded, redraw }) {
    function onclick() {
      change(row, { folded: { ...row.folded, [view]: !isFolded(row) } });
      redraw(row);
    }
    const heading = el(
      "button.fold",
      { onclick, ariaExpanded: String(!isFolded(row)) },
      el("strong", {}, `Turn ${row.number}`),
      el("span", {}, joined(clock(row.time), ORIGINS[row.origin])),
    );
    return el("h2", {}, heading);
  },

  end(row, context) {
    const { state, stop_reason, duration_ms } = row.end;
    const [tone, verdict] = ending(state === "failed" && stop_reason);
    const failures = row.failures && el("span.failure", {}, plural(row.failures, "failure"));
    const took = el("span", {}, elapsed(duration_ms / 1000));
    return [
      row.turn && filesChanged(row, context),
      el("p", {}, el(`strong.${tone}`, {}, verdict), failures, spending(row.end), took),
      tone === "failure" && bodies(row, context),
    ];
  },

  aside(row, context) {
    const text = row.summary === "" ? "A note to the model" : (row.summary ?? row.text);
    const latest = row.isLive && text.trimEnd().split("\n").at(-1);
    const summary = [
      el(`span.tool.${row.tone ?? ""}`, {}, row.label),
      !row.open && el("span.gist", {}, oneLine(latest || uncoloured(text))),
    ];
    return foldable(row, context, summary);
  },

  call(row, context) {
    const [tone, words] = progress(row);
    const subject = row.errand ?? row.todo ?? within(context.folder, gist(row));
    const took = !row.task && tone === "success" && Date.parse(row.result.ts) - Date.parse(row.ts);
    const summary = [
      el(`span.dot.${tone}`),
      el("span.tool", {}, exactLine(row.tool || "Tool")),
      row.input[FIELD.path] ? path(subject, "gist") : el("span.gist", {}, exactLine(subject)),
      counts(fileChange(row) ?? {}),
      sections(row).some(({ text }) => text.includes("[REDACTED:")) && el("span.masked", {}, "masked"),
      el(`span.status.${tone === "success" ? "" : tone}`, {}, words || (took >= 100 && elapsed(took / 1000))),
    ];
    const isPrinting = tone === "running" && row.printed && row.open !== false;
    return [
      foldable(row, context, summary, previewOf(row, tone)),
      isPrinting && el("div.details.printed", {}, sectionView({ kind: "output", text: row.printed })),
    ];
  },

  overview: (row, { review }) => overviewNodes(row, review, fileLabel),

  file(row, context) {
    const { review } = context;
    const comments = review.comments.onFile(row);
    const strays = comments.filter((comment) => !review.comments.hasLine(comment));
    const previews = row.text && (row.text.length <= FILE_PREVIEW_CHARACTERS || comments.length);
    const tally = comments.length && el("span.status", {}, plural(comments.length, "comment"));
    const label = [fileLabel(row), tally];
    function underLine(line) {
      const comment = review.comments.onLine(row, line);
      return comment ? [commentBox(comment, review)] : [];
    }
    function onclick({ target }) {
      if (!target.matches(".line:not(.hunk) .numbers")) return;
      const comment = review.beginComment(row, target.dataset);
      $("textarea", commentBox(comment, review)).focus();
    }
    const [heading, lines] = foldable(row, { ...context, underLine }, label, previews && sections(row)[0]);
    const strayNodes = strays.map((comment) => strayComment(comment, review));
    return el("div", { onclick }, heading, strayNodes, lines);
  },

  note: (row, { found }) => highlight(el(`p.${row.tone}`, {}, oneLine(row.text)), found),
};
