// The box in which a comment on a line is written.

import { referenceTo } from "../model/comments.js";
import { $, el } from "../widgets/dom.js";
import { exactLine } from "../widgets/safe_text.js";

// A comment keeps its box when its file is drawn again, and so its caret.
const boxes = new WeakMap();

export function commentBox(comment, review) {
  if (!boxes.has(comment)) boxes.set(comment, newBox(comment, review));
  const box = boxes.get(comment);
  $("textarea", box).ariaLabel = `Comment on ${referenceTo(comment)}`;
  return box;
}

/** For a comment whose line has changed since, or is not in the turns that are shown. */
export function strayComment(comment, review) {
  return el(
    "div.stray",
    {},
    el("small", {}, exactLine(referenceTo(comment)), " is not in this diff. It was:"),
    el("code", {}, exactLine(comment.words)),
    commentBox(comment, review),
  );
}

function newBox(comment, review) {
  const field = el("textarea", {
    rows: 1,
    value: comment.text,
    placeholder: "Comment on this line",
    oninput: () => review.comments.write(comment, field.value),
    onkeydown({ key }) {
      if (key === "Escape" && !field.value) review.deleteComment(comment);
    },
  });
  // Its sign comes from the style sheet, so that it is no part of a selection or a match.
  const remove = el("button.icon", {
    ariaLabel: "Delete the comment",
    title: "Delete the comment",
    onclick: () => review.deleteComment(comment),
  });
  return el("div.comment", {}, field, remove);
}
