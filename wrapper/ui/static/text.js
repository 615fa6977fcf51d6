// Agent text as nodes. It gains emphasis and never behaviour: no links, images or markup.

import { el } from "./dom.js";

// Masks, and characters that would hide or reorder what a person is about to approve.
const SPECIAL =
  /(\[REDACTED:[^\]\n]{1,200}\]|\[code redacted\]|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff]|\r(?!\n|$))/;
const EMPHASIS = /(`[^`\n]+`|\*\*[^*\n]+\*\*|^#{1,6} .+$)/m;
const FENCE = /^ *```.*(?:\n|$)/m;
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
  return found ? text.split(found).map((piece, index) => (index % 2 ? el("mark", {}, piece) : piece)) : [text];
}

/** The little of Markdown that helps reading: fences, code spans, bold and headings. */
export function prose(text, found, startsInFence) {
  return text.split(FENCE).map((block, index) => {
    if (!block.trim()) return null;
    if (index % 2 !== Number(startsInFence)) return el("pre", {}, plain(block, found));
    return el("p", {}, emphasised(block.replace(/^\n+/, "").trimEnd(), found));
  });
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
