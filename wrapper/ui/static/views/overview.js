// The head of the Changes view: which turns are shown, the totals, the commits, and the list of files.

import { joined, plural } from "../model/format.js";
import { el } from "../widgets/dom.js";
import { exactLine } from "../widgets/safe_text.js";

export function overviewNodes({ diff, problem }, review, fileLabel) {
  const controls = el("div.controls", {}, turnPicker(review), review.isStale && staleNotice(review));
  if (problem) return [controls, el("p.warning", {}, `No diff: ${problem}`)];
  const commits = diff.commits.map(({ id, subject }) =>
    el("li", {}, el("code", {}, id.slice(0, 7)), " ", exactLine(subject)),
  );
  const files = review.rows
    .slice(1)
    .map((row) => el("li", {}, el("button", { onclick: () => review.goTo(row) }, fileLabel(row))));
  return [
    controls,
    el("p.totals", {}, exactLine(totals(diff))),
    checkResult(review),
    diff.truncated && el("p.warning", {}, "This is too large to show whole, so some files lack their lines."),
    commits.length && el("ul.commits", { ariaLabel: "Commits" }, commits),
    files.length && el("small", {}, "Click a line's number to comment on it in the message box."),
    files.length > 1 && el("ul.contents", { ariaLabel: "Files" }, files),
  ];
}

function totals({ files, added, removed, base }) {
  const changed = files.length ? `${plural(files.length, "file")} changed` : "No file has changed";
  return joined(changed, files.length && `+${added} −${removed}`, base && `compared with ${base}`);
}

const nameOf = ({ id, number }) => `Turn ${number || id.slice(0, 8)}`;

/** Of the turn that is shown, or else of the last that was checked. */
function checkResult({ turn, turns }) {
  const checked = turns.find(({ id }) => id === turn) ?? turns.findLast(({ check }) => check);
  if (!checked?.check) return null;
  const [tone, verb] = checked.check.passed ? ["success", "passed"] : ["failure", "failed"];
  return el(`p.verdict.${tone}`, {}, `${nameOf(checked)} ${verb} its check.`);
}

function turnPicker(review) {
  const { turn, turns, firstUnseen } = review;
  const labels = new Map([["", "All turns"]]);
  const chosenStart = turns.find(({ id }) => turn === `${id}..`);
  if (chosenStart) labels.set(turn, `${nameOf(chosenStart)} and later`);
  if (firstUnseen) labels.set(`${firstUnseen.id}..`, "Since you last looked");
  for (const each of turns.toReversed()) labels.set(each.id, nameOf(each));
  const options = [...labels].map(([value, label]) =>
    el("option", { value, selected: value === turn }, label),
  );
  const onchange = ({ target }) => review.choose(target.value);
  return el("select", { ariaLabel: "Turns to show", onchange }, options);
}

function staleNotice(review) {
  return [
    el("span.warning", {}, "A turn is running, so this may be out of date."),
    el("button", { onclick: () => review.refresh() }, "Refresh"),
  ];
}
