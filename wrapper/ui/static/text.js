// Agent text as nodes. It gains emphasis and never behaviour: no links, images or markup.

import { el } from "./dom.js";

// Masks, and characters that would hide or reorder what a person is about to approve.
const SPECIAL =
  /(\[REDACTED:[^\]\n]{1,200}\]|\[code redacted\]|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff]|\r(?!\n|$))/;
const EMPHASIS = /(`[^`\n]+`|\*\*[^*\n]+\*\*|^#{1,6} .+$)/m;
const FENCE = /^ *```.*(?:\n|$)/m;
const TABLE = /(^\|.+\|\n\|[-:| ]+\|$(?:\n\|.+\|$)*)/m;
const LINE_CHARACTERS = 240;

/** `found` is the search's pattern, with one group around all of it. */
export function plain(text, found) {
  return text.split(SPECIAL).flatMap((piece, index) => {
    if (index % 2 === 0) return highlighted(piece, found);
    if (piece.length > 1) return el("span.masked", { title: "Masked by ccw" }, highlighted(piece, found));
    return el("span.unseen", {}, `U+${piece.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`);
  });
}

export const oneLine = (text, found) => plain(text.slice(0, LINE_CHARACTERS).replace(/\s+/g, " "), found);

function highlighted(text, found) {
  return found
    ? text.split(found).map((piece, index) => (index % 2 ? el("mark", {}, piece) : piece))
    : [text];
}

/** The little of Markdown that helps reading: fences, tables, code spans, bold and headings. */
export function prose(text, found, startsInFence) {
  return text.split(FENCE).flatMap((block, index) => {
    if (!block.trim()) return null;
    if (index % 2 !== Number(startsInFence)) return el("pre", {}, plain(block, found));
    return block.split(TABLE).map((piece, place) => {
      if (place % 2) return table(piece, found);
      return piece.trim() && el("p", {}, emphasised(piece.replace(/^\n+/, "").trimEnd(), found));
    });
  });
}

function table(text, found) {
  const [head, , ...body] = text.trimEnd().split("\n");
  const cells = (line) => line.slice(1, -1).split(/(?<!\\)\|/);
  const row = (tag, line) =>
    el(
      "tr",
      {},
      cells(line).map((cell) => el(tag, {}, emphasised(cell.trim(), found))),
    );
  return el(
    "div.table",
    {},
    el(
      "table",
      {},
      row("th", head),
      body.map((line) => row("td", line)),
    ),
  );
}

export const endsInFence = (text) => text.split(FENCE).length % 2 === 0;

function emphasised(text, found) {
  return text.split(EMPHASIS).flatMap((piece, index) => {
    if (index % 2 === 0) return plain(piece, found);
    if (piece[0] === "`") return el("code", {}, plain(piece.slice(1, -1), found));
    if (piece[0] === "*") return el("strong", {}, plain(piece.slice(2, -2), found));
    return el("strong.heading", {}, plain(piece.slice(piece.indexOf(" ") + 1), found));
  });
}
