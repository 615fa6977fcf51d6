// A changed file's lines, with their numbers, syntax colours, and marks on the words that changed.

import { request } from "../model/api.js";
import { linesOf } from "../model/hunks.js";
import { codeNodes } from "./code.js";
import { el } from "./dom.js";

/** The lines that lie between two offsets in the section's text. A very long one is cut to fit. */
export function linesBetween(section, from, to) {
  section.lines ??= linesOf(section.text);
  const inside = section.lines.filter(({ start, text }) => start + text.length >= from && start <= to);
  return inside.flatMap((line) => {
    const { start, text } = line;
    if (start >= from && start + text.length <= to) return start === to && line.kind === "hunk" ? [] : line;
    const piece = text.slice(Math.max(from - start, 0), to - start);
    return piece ? { ...line, text: piece, changed: null, tokens: [["", piece]] } : [];
  });
}

/** Gives the lines their `tokens`. Returns a promise, unless they all have them. */
export function colour(lines, path) {
  const plain = lines.filter(({ kind, tokens }) => kind !== "hunk" && !tokens);
  if (!plain.length) return undefined;
  // Each version is read by itself, since a mixture of both is not valid code.
  const versions = ["added", "removed"].map((other) => plain.filter(({ kind }) => kind !== other));
  const codes = versions.map((version) => version.map(({ text }) => text).join("\n"));
  const body = JSON.stringify(codes.map((code) => [code.toWellFormed(), path]));
  return request("tokens", { method: "POST", body })
    .then((response) => response.json())
    .then((answers) => answers.forEach((tokens, at) => shareOut(tokens, versions[at])))
    .catch(() => {}); // the lines can be read without colours
}

function shareOut(tokens, lines) {
  const byLine = [[]];
  for (const [kind, text] of tokens) {
    text.split("\n").forEach((piece, at) => {
      if (at) byLine.push([]);
      byLine.at(-1).push([kind, piece]);
    });
  }
  lines.forEach((line, at) => (line.tokens = byLine[at]));
}

export function lineNode({ kind, text, tokens = [["", text]], changed, before = "", after = "" }) {
  const [from, to] = changed ?? [0, 0];
  const between = (start, end) => codeNodes(cut(tokens, start, end));
  const words = from < to && el("span.changed", {}, between(from, to));
  // The numbers come from the style sheet, so that they are no part of a selection or a match.
  const numbers = el("span.numbers");
  Object.assign(numbers.dataset, { before, after });
  return el(`div.line.${kind}`, {}, numbers, between(0, from), words, between(to, text.length));
}

function cut(tokens, from, to) {
  const pieces = [];
  let start = 0;
  for (const [kind, text] of tokens) {
    const piece = text.slice(Math.max(from - start, 0), Math.max(to - start, 0));
    if (piece) pieces.push([kind, piece]);
    start += text.length;
  }
  return pieces;
}
