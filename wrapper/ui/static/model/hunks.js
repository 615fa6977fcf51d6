// A file's hunks, as git writes them, as numbered lines that know which of their words changed.

const HEADING = /^@@ -(\d+)\S* \+(\d+)/;
const WORDS = /[\p{L}\p{N}_]+|\[REDACTED:[^\]]*\]|[^\0-\x7f]+|[^]/gu;
const KINDS = { "+": "added", "-": "removed", " ": "context" };

/**
 * Each line is `{kind, text, start, before, after, changed}`. `start` is where its text starts in `hunks`,
 * `before` and `after` are its numbers in the two versions, and `changed` is a range in its text.
 */
export function linesOf(hunks) {
  const lines = [];
  let start = 0;
  let before = 0;
  let after = 0;
  for (const raw of hunks.replace(/\n$/, "").split("\n")) {
    const kind = KINDS[raw[0]] ?? "hunk";
    const skipped = kind === "hunk" ? 0 : 1;
    const line = { kind, text: raw.slice(skipped).replace(/\r$/, ""), start: start + skipped };
    const heading = HEADING.exec(raw);
    if (heading) {
      before = Number(heading[1]);
      after = Number(heading[2]);
    }
    if (kind === "context" || kind === "removed") line.before = before++;
    if (kind === "context" || kind === "added") line.after = after++;
    lines.push(line);
    start += raw.length + 1;
  }
  markChangedWords(lines);
  return lines;
}

/** Only where as many lines are added as removed is it clear which became which. */
function markChangedWords(lines) {
  let removed = [];
  let added = [];
  for (const line of [...lines, { kind: "context" }]) {
    if (line.kind === "removed") removed.push(line);
    else if (line.kind === "added") added.push(line);
    else {
      if (removed.length === added.length) removed.forEach((old, at) => compare(old, added[at]));
      removed = [];
      added = [];
    }
  }
}

/** Marks what lies between the words that both lines start and end with. */
function compare(removed, added) {
  const oldWords = removed.text.match(WORDS) ?? [];
  const newWords = added.text.match(WORDS) ?? [];
  const head = sharedStart(oldWords, newWords);
  const tail = sharedStart(oldWords.slice(head.length).reverse(), newWords.slice(head.length).reverse());
  if (![...head, ...tail].join("").trim()) return; // the whole line is new, which its colour says
  for (const line of [removed, added])
    line.changed = [head.join("").length, line.text.length - tail.join("").length];
}

function sharedStart(ours, theirs) {
  const differsAt = ours.findIndex((word, at) => word !== theirs[at]);
  return differsAt < 0 ? ours : ours.slice(0, differsAt);
}
