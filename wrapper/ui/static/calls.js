// What to show of a tool call: one line, and sections that together hold every field of its input.

import { coloured } from "./ansi.js";
import { diff } from "./diff.js";
import { attachment, plural } from "./format.js";

const TICKS = { completed: "☑", in_progress: "▶", pending: "☐" };

const isText = (value) => typeof value === "string";
const isEdit = (edit) => isText(edit?.old_string) && isText(edit.new_string);
const isWrite = (input) => isText(input.file_path) && isText(input.content);
const isListOf = (value, fits) => Array.isArray(value) && value.length > 0 && value.every(fits);
const hasTodos = ({ todos }) =>
  isListOf(todos, (todo) => isText(todo?.content) && Object.hasOwn(TICKS, todo.status));
const editsIn = (input) => (isEdit(input) ? [input] : isListOf(input.edits, isEdit) ? input.edits : []);

export const within = (folder, path) =>
  folder && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;

export function gist({ summary, input }) {
  if (!hasTodos(input)) return summary ?? Object.values(input).find(isText) ?? ""; // 0.1.0 stored no summary
  const done = input.todos.filter(({ status }) => status === "completed").length;
  const current = input.todos.find(({ status }) => status === "in_progress");
  return `${done} of ${input.todos.length} done${current ? ` · ${current.content}` : ""}`;
}

/** For a call that adds or updates one item of a to-do list. `subjects` has the earlier ones, by id. */
export function todoLine({ tool, input }, subjects) {
  const { taskId, subject = subjects.get(taskId), status = taskId ? "" : "pending" } = input;
  if (!tool?.startsWith("Task")) return undefined;
  return isText(subject) && Object.hasOwn(TICKS, status) ? `${TICKS[status]} ${subject}` : undefined;
}

/** Each is `{kind, label, text}`. `creates` says that a file to be written is known to be new. */
export function inputSections(input, creates) {
  const rest = { ...input };
  const sections = [];
  const take = (field) => {
    delete rest[field];
    return input[field];
  };
  const edits = editsIn(input);
  if (edits.length) {
    const path = isText(input.file_path) ? take("file_path") : "";
    for (const { old_string, new_string, replace_all } of edits) {
      const label = replace_all ? `${path} · every occurrence` : path;
      sections.push({ kind: "diff", label, text: diff(old_string, new_string).join("\n") });
    }
    (isEdit(input) ? ["old_string", "new_string", "replace_all"] : ["edits"]).forEach(take);
  } else if (isWrite(input)) {
    const [label, text] = [take("file_path"), take("content")];
    sections.push(
      creates ? { kind: "diff", label, text: diff("", text).join("\n") } : { kind: "code", label, text },
    );
  } else if (isText(input.plan)) {
    sections.push({ kind: "prose", text: take("plan") });
  } else if (isText(input.command)) {
    sections.push({
      kind: "code",
      label: isText(input.description) && take("description"),
      text: take("command"),
    });
  } else if (hasTodos(input)) {
    const lines = take("todos").map(({ status, content }) => `${TICKS[status]} ${content}`);
    sections.push({ kind: "todos", text: lines.join("\n") });
  }
  if (Object.keys(rest).length) sections.push({ kind: "fields", text: outline(rest) });
  return sections;
}

/** Nested values, indented as in YAML. */
function outline(value) {
  if (isText(value)) return value;
  if (typeof value !== "object" || !Object.keys(value ?? {}).length) return JSON.stringify(value);
  const lines = Object.entries(value).map(([key, inner]) => {
    const text = outline(inner).replaceAll("\n", "\n  ");
    if (Array.isArray(value)) return `- ${text}`;
    return `${key}:${typeof inner === "object" && Object.keys(inner ?? {}).length ? "\n  " : " "}${text}`;
  });
  return lines.join("\n");
}

export const resultText = ({ content, full_content }) => full_content ?? content;

/** A call that takes a prompt is answered by a model, which writes Markdown. */
export const answersInProse = ({ input, result }) => isText(input.prompt) && !result.is_error;

export function resultSection(row) {
  const { result } = row;
  const text =
    [resultText(result), ...result.attachments.map(attachment)].filter(Boolean).join("\n") || "No output";
  if (answersInProse(row)) return { kind: "prose", text };
  return { kind: result.is_error ? "error" : "output", ...coloured(text) };
}

/** What a call did to a file, if it has changed one: `{path, added, removed, words}`. Unknown counts are absent. */
export function fileChange({ input, result }) {
  const [path, edits] = [input.file_path ?? input.notebook_path, editsIn(input)];
  if (!result || result.is_error || !isText(path)) return null;
  const { created, places, ...counts } = result.change ?? {};
  if (isWrite(input)) {
    if (created) return { path, ...count(diff("", input.content)), words: "created" };
    return { path, ...counts, words: result.change ? "overwrote" : "written" };
  }
  if (edits.some((edit) => edit.replace_all)) {
    return { path, ...counts, words: places ? plural(places, "place") : "every occurrence" };
  }
  if (edits.length)
    return { path, ...count(edits.flatMap((edit) => diff(edit.old_string, edit.new_string))), ...counts };
  return isText(input.new_source) ? { path } : null;
}

export function count(lines) {
  const marked = (mark) => lines.reduce((sum, line) => sum + (line[0] === mark), 0);
  return { added: marked("+"), removed: marked("-") };
}
