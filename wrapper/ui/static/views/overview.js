// The head of the Changes view: which turns are shown, the totals, the commits, and the list of files.

import { joined, plural } from "../model/format.js";
import { el } from "../widgets/dom.js";
import { exactLine } from "../widgets/safe_text.js";

/** `review` has `turn` and `turns`, `isStale`, the files' `rows`, and `choose`, `refresh` and `goTo`. */
export function overviewNodes({ diff, problem }, review, fileLabel) {
  const controls = el("div.controls", {}, turnPicker(review), review.isStale && staleNotice(review));
  if (problem) return [controls, el("p.warning", {}, `No diff: ${problem}`)];
  const commits = diff.commits.map(({ id, subject }) =>
    el("li", {}, el("code", {}, id.slice(0, 7)), " ", exactLine(subject)),
  );
  const files = review.rows.map((row) =>
    el("li", {}, el("button", { onclick: () => review.goTo(row) }, fileLabel(row))),
  );
  return [
    controls,
    el("p.totals", {}, exactLine(totals(diff))),
    diff.truncated && el("p.warning", {}, "This is too large to show whole, so some files lack their lines."),
    commits.length && el("ul.commits", { ariaLabel: "Commits" }, commits),
    files.length > 1 && el("ul.contents", { ariaLabel: "Files" }, files),
  ];
}

function totals({ files, added, removed, base }) {
  const changed = files.length ? `${plural(files.length, "file")} changed` : "No file has changed";
  return joined(changed, files.length && `+${added} −${removed}`, base && `compared with ${base}`);
}

function turnPicker({ turn, turns, choose }) {
  const option = (value, label) => el("option", { value, selected: value === turn }, label);
  const options = turns.map(({ id, number }) => option(id, `Turn ${number || id.slice(0, 8)}`));
  const onchange = ({ target }) => choose(target.value);
  return el("select", { ariaLabel: "Turns to show", onchange }, option("", "All turns"), options.reverse());
}

function staleNotice({ refresh }) {
  return [
    el("span.warning", {}, "A turn is running, so this may be out of date."),
    el("button", { onclick: refresh }, "Refresh"),
  ];
}
