// What to show of a tool call: one line, and sections that together hold every field of its input.

import { coloured } from "./ansi.js";
import { attachment, plural } from "./format.js";
import { diff } from "./line_diff.js";
import { FIELD, TODO } from "./vocabulary.js";

const TICKS = { [TODO.done]: "☑", [TODO.begun]: "▶", [TODO.open]: "☐" };
const LAUNCHES = {
  running: "It runs in the background.",
  completed: "It ran in the background, and completed.",
  failed: "It failed.",
  lost: "Claude Code exited before it ended.",
};

const isText = (value) => typeof value === "string";
const isEdit = (edit) => isText(edit?.[FIELD.before]) && isText(edit[FIELD.after]);
const isWrite = (input) => isText(input[FIELD.path]) && isText(input[FIELD.content]);
const isListOf = (value, fits) => Array.isArray(value) && value.length > 0 && value.every(fits);
const hasTodos = (input) =>
  isListOf(input[TODO.list], (todo) => isText(todo?.[TODO.text]) && Object.hasOwn(TICKS, todo[TODO.status]));
const editsIn = (input) =>
  isEdit(input) ? [input] : isListOf(input[FIELD.edits], isEdit) ? input[FIELD.edits] : [];
const diffOf = (edit) => diff(edit[FIELD.before], edit[FIELD.after]);

export const within = (folder, path) =>
  folder && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;

export function gist({ summary, input }) {
  if (!hasTodos(input)) return summary ?? "";
  const todos = input[TODO.list];
  const done = todos.filter((todo) => todo[TODO.status] === TODO.done).length;
  const current = todos.find((todo) => todo[TODO.status] === TODO.begun);
  return `${done} of ${todos.length} done${current ? ` · ${current[TODO.text]}` : ""}`;
}

/** For a call that adds or updates one item of a to-do list. `subjects` has the earlier ones, by id. */
export function todoLine({ tool, input }, subjects) {
  if (!tool?.startsWith(TODO.toolPrefix)) return undefined;
  const subject = input[TODO.subject] ?? subjects.get(input[TODO.id]);
  const status = input[TODO.status] ?? (input[TODO.id] ? "" : TODO.open);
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
    const path = isText(input[FIELD.path]) ? take(FIELD.path) : "";
    for (const edit of edits) {
      const label = edit[FIELD.everywhere] ? `${path} · every occurrence` : path;
      sections.push({ kind: "diff", label, text: diffOf(edit).join("\n") });
    }
    (isEdit(input) ? [FIELD.before, FIELD.after, FIELD.everywhere] : [FIELD.edits]).forEach(take);
  } else if (isWrite(input)) {
    const [label, text] = [take(FIELD.path), take(FIELD.content)];
    sections.push(
      creates ? { kind: "diff", label, text: diff("", text).join("\n") } : { kind: "code", label, text },
    );
  } else if (isText(input[FIELD.plan])) {
    sections.push({ kind: "prose", text: take(FIELD.plan) });
  } else if (isText(input[FIELD.command])) {
    sections.push({
      kind: "code",
      label: isText(input[FIELD.purpose]) && take(FIELD.purpose),
      text: take(FIELD.command),
    });
  } else if (hasTodos(input)) {
    const lines = take(TODO.list).map((todo) => `${TICKS[todo[TODO.status]]} ${todo[TODO.text]}`);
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

/** What came of a call. Where the model was told something else, this is what a person needs to know. */
export function resultText({ result, task }) {
  if (task?.cause) return [task.cause, task.output].filter(Boolean).join("\n\n");
  if (result.stop_reason) return `${result.summary}. The call may have run in part.`;
  // The result of launching a subagent holds only instructions for the model.
  if (result.task?.status === "running" && result.summary) return LAUNCHES[task.status] ?? "It was stopped.";
  return result.full_content ?? result.content;
}

const hasFailed = ({ result, task }) => result.is_error || task?.status === "failed";

/** A call that takes a prompt is answered by a model, which writes Markdown. */
export const answersInProse = (row) => isText(row.input[FIELD.prompt]) && !hasFailed(row);

export function resultSection(row) {
  const lines = [resultText(row), ...row.result.attachments.map(attachment)];
  const text = lines.filter(Boolean).join("\n") || "No output";
  if (answersInProse(row)) return { kind: "prose", text };
  return { kind: hasFailed(row) ? "error" : "output", ...coloured(text) };
}

/** What a call did to a file, if it has changed one: `{path, added, removed, words}`. Unknown counts are absent. */
export function fileChange({ input, result }) {
  const [path, edits] = [input[FIELD.path] ?? input[FIELD.notebook], editsIn(input)];
  if (!result || result.is_error || !isText(path)) return null;
  const { created, places, ...counts } = result.change ?? {};
  if (isWrite(input)) {
    if (created) return { path, ...count(diff("", input[FIELD.content])), words: "created" };
    return { path, ...counts, words: result.change ? "overwrote" : "written" };
  }
  if (edits.some((edit) => edit[FIELD.everywhere])) {
    return { path, ...counts, words: places ? plural(places, "place") : "every occurrence" };
  }
  if (edits.length) return { path, ...count(edits.flatMap(diffOf)), ...counts };
  return isText(input[FIELD.cell]) ? { path } : null;
}

export function count(lines) {
  const marked = (mark) => lines.reduce((sum, line) => sum + (line[0] === mark), 0);
  return { added: marked("+"), removed: marked("-") };
}
