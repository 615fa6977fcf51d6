// Marks a search's matches in drawn text, also where one runs across several elements.

import { el } from "./dom.js";

export function highlight(root, found) {
  if (!found) return root;
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  const matches = [...root.textContent.matchAll(RegExp(found, "gi"))];
  let end = root.textContent.length;
  // From the back, so that splitting a node leaves the offsets before it true.
  for (const node of nodes.reverse()) {
    const start = end - node.length;
    while (matches.length) {
      const { index, 0: words } = matches.at(-1);
      const [from, to] = [Math.max(index, start), Math.min(index + words.length, end)];
      if (from < to) mark(node, from - start, to - start, matches.length - 1);
      if (index < start) break;
      matches.pop();
    }
    end = start;
  }
  return root;
}

/** `nth` counts from 0. Where fewer are marked, as Markdown can hide one, the last stands in. */
export function markAsCurrent(root, nth) {
  const marks = [...root.querySelectorAll("mark")];
  const wanted = String(Math.min(nth, Number(marks.at(-1)?.dataset.nth)));
  for (const piece of marks) piece.classList.toggle("here", piece.dataset.nth === wanted);
}

function mark(node, from, to, nth) {
  node.splitText(to);
  const inside = node.splitText(from);
  const piece = el("mark", {}, inside.data);
  piece.dataset.nth = nth;
  inside.replaceWith(piece);
}
