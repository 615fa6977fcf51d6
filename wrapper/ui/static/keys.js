// Single-key shortcuts, and the dialog that lists them. None of them approves anything.

import { $, el } from "./dom.js";

const IN_FIELDS = [
  ["Enter", "Send; fold or unfold a row; go to an older match"],
  ["Shift+Enter", "New line; go to a newer match"],
  ["Ctrl+Enter", "Steer the running turn"],
  ["Esc", "Leave a field"],
];

/** Each shortcut is `[key, description, action]`. */
export function bindKeys(shortcuts) {
  const dialog = $("#keys");
  const all = [...shortcuts, ["?", "This list", () => dialog.showModal()]];
  for (const [key, description] of [...all, ...IN_FIELDS]) {
    $("dl", dialog).append(el("dt", {}, el("kbd", {}, key)), el("dd", {}, description));
  }
  $("#help").onclick = () => dialog.showModal();

  addEventListener("keydown", (event) => {
    // AltGr, which some layouts need for brackets, is reported as Ctrl and Alt together.
    if (dialog.open || event.metaKey || (event.ctrlKey && !event.altKey) || event.isComposing) return;
    if (event.target.matches("textarea, input:not([type=radio], [type=checkbox])")) {
      if (event.key === "Escape") $("#timeline").focus();
      return;
    }
    const [, , action] = all.find(([key]) => key === event.key) ?? [];
    if (!action) return;
    event.preventDefault();
    action();
  });
}
