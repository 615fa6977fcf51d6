// Chooses the rows that a view shows: everything, each turn folded to its summary, or only failures.

import { change, hasFailed } from "./row.js";

const FAILURES_IN_A_SUMMARY = 3;

/** A turn that a person folds or unfolds stays so in that view alone. */
export const isFolded = (turn, view) => turn.folded?.[view] ?? view === "summaries";

/** Returns `{rows, failures}`. `pinned` is a row that is shown in any case, as a search has found it. */
export function outline(timeline, view, pinned) {
  const all = timeline.rows.concat(timeline.live.rows);
  const failed = new Set(all.filter(hasFailed));
  const byTurn = Map.groupBy(failed, (row) => row.turn);

  function isShown(row) {
    const { turn, kind } = row;
    if (row.isRepeated) return false; // by the end of its turn
    if (row === pinned) return true;
    if (view === "failures") return failed.has(row) || (row === turn && byTurn.has(turn));
    if (!isFolded(turn ?? {}, view) || ["turn", "prompt", "end"].includes(kind)) return true;
    if (kind === "answer")
      return !row.agent && (!turn || row.isLive || row.concludes || row === turn.answers.at(-1));
    if (kind === "note") return Boolean(row.tone);
    return failed.has(row) && byTurn.get(turn).slice(-FAILURES_IN_A_SUMMARY).includes(row);
  }

  const rows = all.filter(isShown);
  const update = (row, field, value) => row[field] !== value && change(row, { [field]: value });
  rows.forEach((row, at) => {
    if (row.agent) update(row, "heading", rows[at - 1]?.agent === row.agent ? "" : row.agent.name);
    if (row.kind === "end" && row.turn)
      update(row, "failures", (byTurn.get(row.turn)?.length ?? 0) - failed.has(row));
  });
  return { rows, failures: failed.size };
}
