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
      if (from < to) mark(node, from - start, to - start);
      if (index < start) break;
      matches.pop();
    }
    end = start;
  }
  return root;
}

function mark(node, from, to) {
  node.splitText(to);
  const inside = node.splitText(from);
  inside.replaceWith(el("mark", {}, inside.data));
}
