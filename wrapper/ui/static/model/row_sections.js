// The blocks of text that a row is made of. They are made when first needed, and kept on the row.

import { coloured } from "./ansi.js";
import { inputSections, resultSection } from "./calls.js";

export const isInProse = (row) => (row.kind === "answer" && !row.isOutput) || row.label === "Thinking";

export function sections(row) {
  if (row.kind === "call") return callSections(row);
  const text = row.text ?? "";
  if (isInProse(row)) {
    // A live row keeps its section, whose last tree is shown until the next one comes.
    const [section = { kind: "prose" }] = row.sections ?? [];
    return (row.sections = [
      section.text === text ? section : Object.assign(section, { text, starts: null }),
    ]);
  }
  if (row.kind === "file") return (row.sections ??= text ? [{ kind: "hunks", text, path: row.path }] : []);
  const kind = row.isOutput ? "output" : "words";
  return (row.sections ??= [{ kind, ...(row.kind === "prompt" ? { text } : coloured(text)) }]);
}

function callSections(row) {
  const { input, result, approval } = row;
  row.sections ??= [
    ...inputSections(input, result?.change?.created),
    ...(result ? [resultSection(row)] : []),
  ];
  const { message, input: edited } = approval?.result ?? {};
  if (!(message || edited)) return row.sections;
  const ranAs = edited ? inputSections(edited).map((section) => ({ ...section, label: "Allowed as" })) : [];
  row.remarks ??= [
    ...ranAs,
    ...(message ? [{ kind: "words", label: "Said with the answer", text: message }] : []),
  ];
  return [...row.sections, ...row.remarks];
}
