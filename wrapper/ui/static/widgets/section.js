// A block of text of any length, shown one part at a time so that the page stays small.

import { plural } from "../model/format.js";
import { el } from "./dom.js";
import { colour, lineNode, linesBetween } from "./hunk_lines.js";
import { PROSE_CHARACTERS, parse, proseNodes, withoutMarkup } from "./markdown.js";
import { exact, plain } from "./safe_text.js";
import { highlight, markAsCurrent } from "./search_marks.js";

const PART_CHARACTERS = 12_000;
const PART_LINES = 300;
const DIFF_CLASSES = { "+": "added", "-": "removed" };

// Markdown cannot be cut into parts, so it is shown whole or else as it was written.
const isProse = ({ kind, text }) => kind === "prose" && text.length <= PROSE_CHARACTERS;

/**
 * The section keeps its own `part`, so it looks the same when it scrolls back into view.
 * `underLine` gives the nodes that follow a line of a changed file.
 */
export function sectionView(section, found, underLine) {
  const label = section.label && highlight(el("div.label", {}, exact(section.label)), found);
  const body = isProse(section) ? whole(section, found) : inParts(section, found, underLine);
  return el(`div.section.${section.kind}`, {}, label, body);
}

/** Where each match starts, in the words as they are shown. */
export function* matchesIn(section, found) {
  const shown = isProse(section) ? withoutMarkup(section.text) : section.text;
  for (const { index } of shown.matchAll(RegExp(found, "gi"))) yield index;
}

/** Makes the part that holds the section's `nth` match ready to be drawn. Returns the match's number there. */
export async function turnToMatch(section, found, nth) {
  if (isProse(section)) {
    await parse(section);
    return nth;
  }
  section.starts ??= partStarts(section.text);
  let part = 0;
  let beforePart = 0;
  let passed = 0;
  for (const start of matchesIn(section, found)) {
    while (start >= section.starts[part + 1]) {
      part++;
      beforePart = passed;
    }
    if (passed++ === nth) break;
  }
  section.part = part;
  return nth - beforePart;
}

/** A body that scrolls by itself is where it was when its row is drawn again. */
function keepScroll(body, section) {
  // It has no size until the list has put it on the page.
  const { scrollTop } = section;
  if (scrollTop) queueMicrotask(() => (body.scrollTop = scrollTop));
  body.onscroll = () => (section.scrollTop = body.scrollTop);
}

function whole(section, found) {
  const body = el("div.body");
  keepScroll(body, section);
  function fill() {
    // Until its tree comes, the text only holds the place.
    body.classList.toggle("unparsed", section.tree === undefined);
    body.replaceChildren(...(section.tree ? proseNodes(section.tree) : plain(section.text)));
    return highlight(body, found);
  }
  parse(section)?.then(() => body.isConnected && fill());
  return fill();
}

function inParts(section, found, underLine) {
  section.starts ??= partStarts(section.text);
  const last = section.starts.length - 1;
  const body = el("div.body");
  keepScroll(body, section);
  const place = el("span");
  const button = (name, part) => el("button", { type: "button", name, onclick: () => show(part()) }, name);
  const pager = el(
    "div.pager",
    {},
    place,
    button("First", () => 0),
    button("Previous", () => section.part - 1),
    button("Next", () => section.part + 1),
    button("Last", () => last),
  );

  function fill() {
    const current = body.querySelector("mark.here")?.dataset.nth;
    const focused = body.contains(document.activeElement) ? document.activeElement : null;
    body.replaceChildren(...partNodes(section, underLine));
    focused?.focus({ preventScroll: true });
    highlight(body, found);
    if (current) markAsCurrent(body, Number(current));
  }

  function show(part) {
    section.part = Math.max(0, Math.min(last, part));
    fill();
    body.scrollTop = 0;
    const colouring = section.kind === "hunks" ? colour(linesOfPart(section), section.path) : undefined;
    colouring?.then(() => body.isConnected && fill());
    place.textContent = `Part ${section.part + 1} of ${last + 1} · ${plural(section.text.length, "character")}`;
    pager.classList.toggle("unfinished", section.part < last);
  }

  show(section.part ?? 0);
  return [last && pager, body];
}

function linesOfPart(section) {
  const { text, starts, part } = section;
  return linesBetween(section, starts[part], starts[part + 1] ?? text.length);
}

function partNodes(section, underLine) {
  const { kind, text, colours, starts, part } = section;
  if (kind === "hunks") return linesOfPart(section).flatMap((line) => [lineNode(line), ...underLine(line)]);
  const [start, end = text.length] = starts.slice(part, part + 2);
  const shown = text.slice(start, end);
  if (colours?.length) return colouredNodes(text, colours, start, end);
  if (kind !== "diff") return kind === "code" || kind === "fields" ? exact(shown) : plain(shown);
  // A part can begin inside a very long line, which then keeps that line's mark.
  const lineStart = start && text.lastIndexOf("\n", start - 1) + 1;
  const lines = ((lineStart < start ? text[lineStart] : "") + shown).replace(/\r?\n$/, "").split(/\r?\n/);
  return lines.map((line) => el(`div.line.${DIFF_CLASSES[line[0]] ?? ""}`, {}, exact(line.slice(1))));
}

function colouredNodes(text, colours, start, end) {
  return [{ start: 0, classes: "" }, ...colours].flatMap((colour, index) => {
    const piece = text.slice(Math.max(start, colour.start), Math.min(end, colours[index]?.start ?? end));
    return piece ? el(`span.${colour.classes}`, {}, plain(piece)) : [];
  });
}

function partStarts(text) {
  const starts = [0];
  for (let start = 0; ; starts.push(start)) {
    const window = text.slice(start, start + PART_CHARACTERS);
    let lines = 0;
    let end = 0;
    for (let next; lines < PART_LINES && (next = window.indexOf("\n", end) + 1); lines++) end = next;
    if (lines < PART_LINES && start + window.length === text.length) return starts;
    start += end || window.lastIndexOf(" ") + 1 || window.length - /[\ud800-\udbff]$/.test(window);
    if (start === text.length) return starts;
  }
}
