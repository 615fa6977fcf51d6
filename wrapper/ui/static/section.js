// A block of text of any length, shown one part at a time so that the page stays small.

import { el } from "./dom.js";
import { plural } from "./format.js";
import { endsInFence, plain, prose } from "./text.js";

const PART_CHARACTERS = 12_000;
const PART_LINES = 300;
const DIFF_CLASSES = { "+": "added", "-": "removed" };

/** The section keeps its own `part`, so it looks the same when it scrolls back into view. */
export function sectionView(section, found) {
  section.starts ??= partStarts(section.text);
  const body = el("div.body");
  const place = el("span");
  const last = section.starts.length - 1;

  function show(part) {
    section.part = Math.max(0, Math.min(last, part));
    body.replaceChildren(...partNodes(section, found).filter(Boolean));
    body.scrollTop = 0;
    place.textContent = `Part ${section.part + 1} of ${last + 1} · ${plural(section.text.length, "character")}`;
  }
  const button = (name, part) => el("button", { type: "button", onclick: () => show(part()) }, name);

  show(section.part ?? 0);
  return el(
    `div.section.${section.kind}`,
    {},
    section.label && el("div.label", {}, plain(section.label.slice(0, 1000), found)),
    last &&
      el(
        "div.pager",
        {},
        place,
        button("First", () => 0),
        button("Previous", () => section.part - 1),
        button("Next", () => section.part + 1),
        button("Last", () => last),
      ),
    body,
  );
}

export function turnToMatch(section, found) {
  const at = section.text.search(found);
  section.starts ??= partStarts(section.text);
  if (at >= 0) section.part = section.starts.findLastIndex((start) => start <= at);
}

function partNodes({ kind, text, starts, part }, found) {
  const start = starts[part];
  const shown = text.slice(start, starts[part + 1]);
  if (kind === "prose") return prose(shown, found, endsInFence(text.slice(0, start)));
  if (kind !== "diff") return plain(shown, found);
  // A part can begin inside a very long line, which then keeps that line's mark.
  const lineStart = start && text.lastIndexOf("\n", start - 1) + 1;
  const lines = ((lineStart < start ? text[lineStart] : "") + shown).replace(/\n$/, "").split("\n");
  return lines.map((line) => el(`div.line.${DIFF_CLASSES[line[0]] ?? ""}`, {}, plain(line.slice(1), found)));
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
