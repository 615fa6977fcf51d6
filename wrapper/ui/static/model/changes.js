// The session's diff as rows: its commits, and then one row for each file.

import { request } from "./api.js";
import { count } from "./calls.js";
import { plural } from "./format.js";

const FATES = [
  [/^new file/m, "created"],
  [/^deleted file/m, "deleted"],
  [/^rename from/m, "renamed"],
  [/^Binary files/m, "binary"],
  [/^old mode/m, "mode changed"],
];

export async function loadChanges(name, signal) {
  const rows = await request(`sessions/${name}/diff`, { signal })
    .then(async (response) => rowsOf(await response.text()))
    .catch((error) => [{ kind: "note", tone: "warning", text: `No diff: ${error.message}` }]);
  return rows.map((row, index) => ({ ...row, index, version: 0 }));
}

function rowsOf(text) {
  // Not the `m` flag, for which a file's own U+2028 or carriage return would start a line too.
  const [commits, ...files] = `\n${text}`.split("\ndiff --git ");
  const lines = commits.split("\n").filter(Boolean);
  const total = files.length ? `${plural(files.length, "file")} changed` : "No file has changed";
  const notes = [`${total} since the session began.`, ...lines].map((text) => ({
    kind: "note",
    tone: "",
    text,
  }));
  return [...notes, ...files.map(fileRow)];
}

function fileRow(patch) {
  const at = patch.indexOf("\n@@");
  const [head, text] = at < 0 ? [patch, ""] : [patch.slice(0, at), patch.slice(at + 1).replace(/\n$/, "")];
  const [names] = head.split("\n");
  const [, from, to] = head.match(/^rename from (.*)\nrename to (.*)/m) ?? [];
  // Without a rename the line is `a/PATH b/PATH`, with quotes around each if the path is odd.
  const path = from ? `${from} → ${to}` : names.slice((names.length + 1) / 2).replace("b/", "");
  const words = FATES.flatMap(([pattern, fate]) => (pattern.test(head) ? fate : [])).join(", ");
  return {
    kind: "file",
    path,
    words,
    text: text.replace(/(?<=^|\n)@@ (.*?) @@/g, "@$1"),
    ...count(text.split("\n")),
  };
}
