// A person's comments on lines of one session's changes, from when they are begun until they are sent.

import { linesOf } from "./hunks.js";
import { keep, recall } from "./tab_storage.js";

const KEPT_CHARACTERS = 200; // of a line, which is enough to know it again

const isWritten = ({ text }) => text.trim() !== "";
const numberOf = (line) => line.after ?? line.before;
const wordsOf = (line) => line?.text.slice(0, KEPT_CHARACTERS);

export class Comments {
  #starts = new Map(); // where each comment's line starts in its file's hunks, if the shown diff has it

  /** Each of `all` has `path`, `isOnRemoved`, `number`, its line's `words` and `neighbours`, and `text`. */
  constructor(name, onChange) {
    this.name = name;
    this.onChange = onChange;
    this.all = recall(name, "comments", []);
  }

  get written() {
    return this.all.filter(isWritten);
  }

  onFile({ path }) {
    return this.all.filter((comment) => comment.path === path);
  }

  onLine(file, line) {
    return this.onFile(file).find((comment) => this.#starts.get(comment) === line.start);
  }

  hasLine(comment) {
    return this.#starts.has(comment);
  }

  /** Returns the comment on the line that has these numbers, which is a new one if it had none. */
  begin(file, { before, after }) {
    const isOnRemoved = !after;
    const number = Number(after || before);
    const lines = versionOf(file, isOnRemoved);
    const at = lines.findIndex((line) => (isOnRemoved ? line.before : line.after) === number);
    const existing = this.onLine(file, lines[at]);
    if (existing) return existing;
    const words = wordsOf(lines[at]);
    const comment = { path: file.path, isOnRemoved, number, words, neighbours: around(lines, at), text: "" };
    this.#starts.set(comment, lines[at].start);
    this.#set([...this.all, comment]);
    return comment;
  }

  write(comment, text) {
    comment.text = text;
    this.#set(this.all);
  }

  remove(comment) {
    this.#set(this.all.filter((other) => other !== comment));
  }

  clear() {
    this.#set([]);
  }

  /** Finds each comment's line in a new diff. Only a diff that `isCurrent` knows the line's number now. */
  follow(files, isCurrent) {
    this.#starts.clear();
    for (const file of files) {
      for (const comment of this.onFile(file)) {
        const line = findLine(comment, versionOf(file, comment.isOnRemoved));
        if (!line || this.onLine(file, line)) continue;
        this.#starts.set(comment, line.start);
        if (isCurrent) comment.number = numberOf(line);
      }
    }
    this.#set(this.all);
  }

  /** It quotes no line, since an agent's text must not pass for the person's. */
  asMessage() {
    const inOrder = this.written.toSorted((a, b) => a.path.localeCompare(b.path) || a.number - b.number);
    return inOrder.map((comment) => `${referenceTo(comment)}: ${comment.text.trim()}`).join("\n\n");
  }

  #set(all) {
    this.all = all;
    keep(this.name, "comments", all);
    this.onChange();
  }
}

export function referenceTo({ path, isOnRemoved, number }) {
  // A line break in a file's name would start a line of the message.
  const name = /^[\w.][\w./-]*$/.test(path) ? path : JSON.stringify(path);
  return isOnRemoved ? `${name}, removed line ${number}` : `${name}:${number}`;
}

/** The lines that the diff shows of the file's old or new version. */
function versionOf(file, isOld) {
  const kinds = ["context", isOld ? "removed" : "added"];
  return linesOf(file.text ?? "").filter(({ kind }) => kinds.includes(kind));
}

function around(lines, at) {
  return [lines[at - 1], lines[at + 1]].map((line) => wordsOf(line) ?? null);
}

/** A line such as `}` has many twins, so one that has moved must also have kept a neighbour. */
function findLine(comment, lines) {
  const candidates = [];
  lines.forEach((line, at) => {
    if (wordsOf(line) !== comment.words || (line.kind === "removed") !== comment.isOnRemoved) return;
    const kept = around(lines, at).filter((words, side) => words === comment.neighbours[side]).length;
    const distance = Math.abs(numberOf(line) - comment.number);
    if (kept || !distance) candidates.push({ line, kept, distance });
  });
  candidates.sort((a, b) => b.kept - a.kept || a.distance - b.distance);
  return candidates[0]?.line;
}
