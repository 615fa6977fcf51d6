// The session's diff as rows: an overview, and then one row for each file.

import { call } from "./api.js";

const LINK_MODE = "120000";
const SUBMODULE_MODE = "160000";
const STATUSES = { added: "created", deleted: "deleted", renamed: "renamed" };

/** `turn` is as `ccw diff --turn` takes it, or empty for all. The rows take over from the `earlier` ones. */
export async function loadChanges(name, turn, earlier, signal) {
  const query = new URLSearchParams({ format: "json", turn });
  const rows = await call("GET", name, `diff?${query}`, { signal }).then(
    (diff) => [{ kind: "overview", diff }, ...diff.files.map(fileRow)],
    (error) => [{ kind: "overview", problem: error.message }],
  );
  const byPath = new Map(earlier.map((row) => [row.path, row]));
  rows.forEach((row, index) => {
    Object.assign(row, { index, version: 0 });
    if (byPath.has(row.path) && !signal.aborted) takeOver(row, byPath.get(row.path));
  });
  return rows;
}

/** A file stays folded or unfolded, and the reader's place stays in it. */
function takeOver(row, earlier) {
  earlier.successor = row;
  row.open = earlier.open;
  row.height = earlier.height;
  if (row.text === earlier.text) row.sections = earlier.sections;
}

function fileRow(file) {
  const { path, added, removed, hunks } = file;
  return { kind: "file", path, from: file.from, added, removed, words: fateOf(file), text: hunks };
}

/** What there is to say of a file beside its counts. It takes a file of a diff or of a turn's end. */
export function fateOf(file) {
  const { status, binary, large, omitted, uncommitted, oldMode, newMode, hunks = "" } = file;
  const modes = [oldMode, newMode];
  const words = [
    STATUSES[status],
    modes.includes(LINK_MODE) && "link",
    modes.includes(SUBMODULE_MODE) && "submodule",
    oldMode && newMode && oldMode !== newMode && `mode ${oldMode} → ${newMode}`,
    binary && "binary",
    (large || omitted) && "too large to show",
    changesLineEndings(hunks) && "line endings changed",
    uncommitted && "uncommitted",
  ];
  return words.filter(Boolean).join(", ");
}

/** Whether some line is removed and added again with the other ending. */
function changesLineEndings(hunks) {
  if (!hunks.includes("\r\n")) return false;
  const lines = hunks.split("\n");
  const removed = new Set(lines.filter((line) => line[0] === "-").map((line) => line.slice(1)));
  const withOtherEnding = (text) => (text.endsWith("\r") ? text.slice(0, -1) : `${text}\r`);
  return lines.some((line) => line[0] === "+" && removed.has(withOtherEnding(line.slice(1))));
}
