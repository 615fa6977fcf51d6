// What to show of a tool call: one line, and sections that together hold every field of its input.

import { diff } from "./diff.js";

const isText = (value) => typeof value === "string";

export function gist({ summary, input }, folder) {
  const text = summary ?? Object.values(input).find(isText) ?? ""; // 0.1.0 stored no summary
  return folder && text.startsWith(`${folder}/`) ? text.slice(folder.length + 1) : text;
}

/** Each is `{kind, label, text}`; a diff also has `added` and `removed`. */
export function inputSections(input) {
  const rest = { ...input };
  const sections = [];
  const take = (field) => {
    delete rest[field];
    return input[field];
  };
  const path = () => (isText(input.file_path) ? take("file_path") : "");
  if (isText(input.old_string) && isText(input.new_string)) {
    sections.push(diffSection(path(), take("old_string"), take("new_string")));
    if (input.replace_all === false) take("replace_all");
  } else if (isText(input.file_path) && isText(input.content)) {
    sections.push(diffSection(path(), "", take("content")));
  } else if (isText(input.plan)) {
    sections.push({ kind: "prose", text: take("plan") });
  } else if (isText(input.command)) {
    sections.push({
      kind: "code",
      label: isText(input.description) && take("description"),
      text: take("command"),
    });
  }
  const fields = Object.entries(rest).map(([k, v]) => `${k}: ${isText(v) ? v : JSON.stringify(v, null, 2)}`);
  if (fields.length) sections.push({ kind: "fields", text: fields.join("\n") });
  return sections;
}

function diffSection(label, before, after) {
  const lines = diff(before, after);
  const count = (mark) => lines.reduce((sum, line) => sum + (line[0] === mark), 0);
  return { kind: "diff", label, text: lines.join("\n"), added: count("+"), removed: count("-") };
}
