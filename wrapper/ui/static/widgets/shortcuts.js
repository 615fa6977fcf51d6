// Single-key shortcuts, and the dialog that lists them. None of them approves anything.

import { $, el, isTextField } from "./dom.js";

const TYPING_PAUSE_MILLISECONDS = 1000;
const IN_FIELDS = [
  ["Enter", "Send; fold or unfold a row; go to an older match"],
  ["Shift+Enter", "New line; go to a newer match"],
  ["Ctrl+Enter", "Steer the running turn"],
  ["Esc", "Leave a field; end a search"],
];

/** Each shortcut is `[key, description, action, {repeats}]`. Most act only once while their key is held. */
export function bindKeys(shortcuts, onEscape) {
  const dialog = $("#keys");
  const all = [...shortcuts, ["?", "This list", () => dialog.showModal()]];
  for (const [key, description] of [...all, ...IN_FIELDS]) {
    $("dl", dialog).append(el("dt", {}, el("kbd", {}, key)), el("dd", {}, description));
  }
  $("#help").onclick = () => dialog.showModal();

  let typedAt = -Infinity;
  addEventListener("keydown", (event) => {
    // AltGr, which some layouts need for brackets, is reported as Ctrl and Alt together.
    if (dialog.open || event.metaKey || (event.ctrlKey && !event.altKey) || event.isComposing) return;
    if (event.key === "Escape") {
      typedAt = -Infinity;
      if (!event.target.closest("footer")) onEscape();
      if (isTextField(event.target)) $("#timeline").focus();
    }
    if (isTextField(event.target) || event.key?.length !== 1) return;
    const [, , action, { repeats } = {}] = all.find(([key]) => key === event.key) ?? [];
    // A letter that is no shortcut shows that someone is writing, and believes that a field has the focus.
    if ((!action && event.key !== " ") || event.timeStamp - typedAt < TYPING_PAUSE_MILLISECONDS) {
      typedAt = event.timeStamp;
      if (event.key === " ") event.preventDefault(); // it would press the focused button
    } else if (action) {
      event.preventDefault();
      if (repeats || !event.repeat) action();
    }
  });
}
