// Agent text as nodes. Masks and unseen characters stand out, and nothing gains behaviour.

import { codeOf, splitAtUnseen } from "../model/invisible_chars.js";
import { el } from "./dom.js";

const MASK = /(\[REDACTED:[ -\\^-~]{1,200}\]|\[code redacted\])/;
const RIGHT_TO_LEFT_WORD =
  /([\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}\u200c\u200d]+)/u;
const LINE_CHARACTERS = 240;

const alternate = (pieces, even, odd) => pieces.flatMap((piece, index) => (index % 2 ? odd : even)(piece));
const masked = (mask) => el("span.masked", { title: "Masked by ccw" }, mask);
const unseen = (character) => el("span.unseen", {}, codeOf(character));
const withMasks = (text, rest) => alternate(text.split(MASK), rest, masked);

export const plain = (text) => alternate(splitAtUnseen(text), (piece) => withMasks(piece, String), unseen);

/** For commands, code and paths. A right-to-left word stays in its place, and cannot swap its neighbours. */
export function exact(text) {
  const inOrder = (piece) =>
    alternate(piece.split(RIGHT_TO_LEFT_WORD), String, (word) => el("bdi", {}, word));
  return alternate(splitAtUnseen(text, true), (piece) => withMasks(piece, inOrder), unseen);
}

function shortened(text, lineBreak) {
  const start = text
    .slice(0, LINE_CHARACTERS)
    .toWellFormed()
    .replace(/^\n+|\n+$/g, "");
  return start.replace(/(?:[ \t]*\r?\n)+/g, lineBreak).replace(/[ \t]+/g, " ");
}

export const oneLine = (text) => plain(shortened(text, " "));
export const exactLine = (text) => exact(shortened(text, " ↵ "));

/** Leaves an unchanged line alone, like `setText`. */
export function setLine(node, text) {
  if (node.dataset.text !== text) node.replaceChildren(...exactLine((node.dataset.text = text)));
}
