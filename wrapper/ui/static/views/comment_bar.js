// Counts the comments that wait to be sent, and sends them as one message.

import { plural } from "../model/format.js";
import { $, setText } from "../widgets/dom.js";

export function drawCommentBar(review, composer) {
  const bar = $("#comments");
  const count = review.comments.written.length;
  bar.hidden = count === 0;
  setText($("span", bar), plural(count, "comment"));
  $("button", bar).onclick = () => {
    if (composer.sendBeside(review.comments.asMessage())) review.finish();
  };
}
