// The head of the Changes view: which turns are shown, the totals, whether it can be merged, and the files.

import { joined, plural } from "../model/format.js";
import { el } from "../widgets/dom.js";
import { exactLine } from "../widgets/safe_text.js";
import { strayComment } from "./comment_box.js";

export function overviewNodes({ diff, problem }, review, fileLabel) {
  const controls = el("div.controls", {}, turnPicker(review), review.isStale && staleNotice(review));
  if (problem) return [controls, el("p.warning", {}, `No diff: ${problem}`), commentsWithNoFile(review)];
  const commits = diff.commits.map(({ id, subject }) =>
    el("li", {}, el("code", {}, id.slice(0, 7)), " ", exactLine(subject)),
  );
  const files = review.rows
    .slice(1)
    .map((row) => el("li", {}, el("button", { onclick: () => review.goTo(row) }, fileLabel(row))));
  return [
    controls,
    el("p.totals", {}, exactLine(totals(diff))),
    el("ul.standing", { ariaLabel: "Before you merge" }, standing(review)),
    diff.truncated && el("p.warning", {}, "This is too large to show whole, so some files lack their lines."),
    commits.length && el("ul.commits", { ariaLabel: "Commits" }, commits),
    files.length && el("small", {}, "Click a line's number to comment on it."),
    files.length > 1 && el("ul.contents", { ariaLabel: "Files" }, files),
    commentsWithNoFile(review),
  ];
}

function totals({ files, added, removed, base }) {
  const changed = files.length ? `${plural(files.length, "file")} changed` : "No file has changed";
  const lines = `+${added.toLocaleString("en")} −${removed.toLocaleString("en")}`;
  return joined(changed, files.length && lines, base && `compared with ${base}`);
}

function commentsWithNoFile(review) {
  const paths = new Set(review.rows.map(({ path }) => path));
  const strays = review.comments.all.filter(({ path }) => !paths.has(path));
  return strays.map((comment) => strayComment(comment, review));
}

const nameOf = ({ id, number }) => `Turn ${number || id.slice(0, 8)}`;

/** One turn has only its own check. The rest is about the files as they are now. */
function standing({ turn, turns, work, showsOneTurn }) {
  const checked = turns.filter(({ passed }) => passed !== undefined);
  if (showsOneTurn) return checkOfTurn(checked.find(({ id }) => id === turn));
  if (!work) return checkOfTurn(checked.at(-1));
  return [
    checkOfFiles(work, checked.at(-1)),
    conflictsWithBase(work),
    work.uncommitted && el("li.warning", {}, `${plural(work.uncommitted, "file")} not committed yet.`),
    work.stale && el("li", {}, "This is being looked at again."),
  ];
}

const verdict = (passed, words) => el(`li.verdict.${passed ? "success" : "failure"}`, {}, words);
const outcome = (passed) => (passed ? "passed" : "failed");

function checkOfTurn(turn) {
  return turn && verdict(turn.passed, `${nameOf(turn)} ${outcome(turn.passed)} its check.`);
}

function checkOfFiles({ verified }, lastChecked) {
  if (verified !== null) return verdict(verified, `The check ${outcome(verified)} on these files.`);
  if (!lastChecked) return null;
  const earlier = `${nameOf(lastChecked)} ${outcome(lastChecked.passed)} it`;
  return el("li.verdict.warning", {}, `The check has not run on the files as they are now. ${earlier}.`);
}

function conflictsWithBase({ base, conflicts }) {
  if (!base) return null;
  const name = exactLine(base);
  if (!conflicts) return el("li.conflicts.warning", {}, "Git cannot tell if this conflicts with ", name, ".");
  if (!conflicts.length) return el("li.conflicts.success", {}, "No conflicts with ", name, ".");
  const paths = conflicts.map((path) => [" ", el("code", {}, exactLine(path))]);
  return el("li.conflicts.failure", {}, "Conflicts with ", name, " in", paths);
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
