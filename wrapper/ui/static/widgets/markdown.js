// Markdown as nodes. `ccw ui` parses the texts that come into view, and answers with a tree for each.

import { request } from "../model/api.js";
import { codeNodes, codeText } from "./code.js";
import { el } from "./dom.js";
import { exact, plain } from "./safe_text.js";

export const PROSE_CHARACTERS = 60_000; // the most that `markdown.py` takes
const BATCH_CHARACTERS = 200_000;
const COPIED_MILLISECONDS = 1500;
const MAY_BE_MARKDOWN = /[\n\r`*_#>|[\\&~<]|^[\s\d+-]/;
const TAGS = new Set(
  "p h1 h2 h3 h4 h5 h6 ul ol li blockquote hr em strong s thead tbody tr th td".split(" "),
);

let batch = null;
let lastAnswer = Promise.resolve();

/** Gives the section a `tree`, or null if that fails. Returns a promise, unless there is nothing to wait for. */
export function parse(section) {
  if (!MAY_BE_MARKDOWN.test(section.text)) section.tree = [{ tag: "p", children: [section.text] }];
  else if (section.parsed !== section.text) return ask(section);
}

function ask(section) {
  if (!batch || batch.characters > BATCH_CHARACTERS) {
    const mine = (batch = { sections: new Set(), characters: 0 });
    lastAnswer = lastAnswer.then(() => {
      if (batch === mine) batch = null;
      return fetchTrees([...mine.sections]);
    });
  }
  if (!batch.sections.has(section)) batch.characters += section.text.length;
  batch.sections.add(section);
  return lastAnswer;
}

async function fetchTrees(sections) {
  const texts = sections.map(({ text }) => text.slice(0, PROSE_CHARACTERS).toWellFormed());
  const trees = await request("markdown", { method: "POST", body: JSON.stringify(texts) })
    .then((response) => response.json())
    .catch(() => null);
  sections.forEach((section, i) =>
    Object.assign(section, { tree: trees && trees[i], parsed: trees && texts[i] }),
  );
}

export const proseNodes = (tree = []) => tree.flatMap(node);

function node(item) {
  if (typeof item === "string") return plain(item);
  const { tag, children, text, tokens, info, start, align } = item;
  switch (tag) {
    case "pre":
      return el(
        "div.block",
        {},
        info && el("small", {}, exact(info)),
        copyButton(codeText(tokens)),
        el("pre", {}, codeNodes(tokens)),
      );
    case "code":
      return el("code", {}, exact(text));
    case "address":
      return el("span.address", {}, exact(text));
    case "table":
      return el("div.table", {}, el("table", {}, proseNodes(children)));
    default:
      return el(`${TAGS.has(tag) ? tag : "span"}.${align ?? ""}`, start && { start }, proseNodes(children));
  }
}

/** Its words come from the style sheet, so that they are no part of a selection or a match. */
export function copyButton(text, label = "Copy") {
  async function onclick() {
    button.dataset.outcome = await navigator.clipboard.writeText(text).then(
      () => "Copied",
      () => "Not copied",
    );
    setTimeout(() => delete button.dataset.outcome, COPIED_MILLISECONDS);
  }
  const button = el("button.copy", { type: "button", ariaLabel: label, title: label, onclick });
  return button;
}

const MARKUP = /(?<!`)(`+)(?!`)(.+?)\1(?!`)|\\([^\w\s])|\[([^\]\n]{0,500})\]\(|\*+|~~|\b_+|_+\b|^ *>+/gm;

/** Nearly the words that the tree would show. A search cannot wait for every text to be parsed. */
export const withoutMarkup = (text) =>
  text.replace(
    MARKUP,
    (_, ticks, code, escaped, link) => code ?? escaped ?? (link ? `${withoutMarkup(link)} (` : ""),
  );
