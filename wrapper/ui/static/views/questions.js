// A question as form fields: its options, and always room for an answer in one's own words.

import { el } from "../widgets/dom.js";
import { plain } from "../widgets/safe_text.js";

export const hasOptions = ({ questions }) =>
  Array.isArray(questions) && questions.every((q) => Array.isArray(q?.options));

/** `read` returns the answers by question. It throws while one is missing, unless a form allows that. */
export function questionFields({ questions, requestedSchema }) {
  const fields = questions.map((question, index) => field(question, index, Boolean(requestedSchema)));
  return {
    nodes: fields.map(({ node }) => node),
    read: () => Object.fromEntries(fields.map(({ read }) => read())),
  };
}

function field({ question, header, description, required, options, multiSelect }, index, isForm) {
  const text = (shape, value) => value && el(shape, {}, plain(String(value)));
  const own = el("input.own", {
    placeholder: options.length ? "Something else…" : "Your answer",
    ariaLabel: "Your own answer",
    autocomplete: "off",
  });
  const boxes = options.map((option) =>
    el("input", { type: multiSelect ? "checkbox" : "radio", name: `question-${index}`, value: option.label }),
  );
  if (!multiSelect) {
    own.oninput = () => boxes.forEach((box) => (box.checked = false));
    for (const box of boxes) box.onchange = () => (own.value = "");
  }
  const choices = options.map(({ label, description, preview }, i) =>
    el(
      "label",
      {},
      boxes[i],
      el("span", {}, text("strong", label), text("small", description), text("pre", preview)),
    ),
  );

  function read() {
    const chosen = [...boxes.filter((box) => box.checked).map((box) => box.value), own.value.trim()];
    const answer = chosen.filter(Boolean).join(", ");
    if (answer || (isForm && !required)) return [question, answer];
    (boxes[0] ?? own).focus();
    throw new Error("Each question needs an answer.");
  }
  const legend = el(
    "legend",
    {},
    text("span.topic", header),
    text("span", question),
    required === false && el("span.optional", {}, " (optional)"),
    text("small", description),
  );
  return { node: el("fieldset", {}, legend, choices, own), read };
}
