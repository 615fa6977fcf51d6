// The reader's place in each view of a session, in a form that outlasts the rows, and so a reload.

import { change } from "./row.js";
import { sections } from "./row_sections.js";
import { keep, recall } from "./tab_storage.js";

const MAX_FOLDS = 200; // that are remembered of rows out of view

const keyOf = (view) => `place in ${view}`;

/** A row of the timeline is known by its event's number, and a changed file by its path. */
const nameOf = ({ kind, seq, path }) => ({ kind, seq, path });

const isSameRow = (one, other) => ["kind", "seq", "path"].every((field) => one[field] === other[field]);
const isFold = ({ open, folded }) => open !== undefined || folded !== undefined;

function rowNamed({ kind, seq, path }, rows) {
  if (seq === undefined) return rows.find((row) => row.kind === kind && row.path === path);
  // Live words have the number of the next event, and are stored under that one or a later one.
  return rows.find((row) => row.seq >= seq && row.kind === kind);
}

/** What a person has unfolded, paged to or scrolled inside a row. The place means little without it. */
function looksOf(row) {
  const parts = (row.sections ?? []).map(({ part, scrollTop }) => ({ part, scrollTop }));
  return { ...nameOf(row), open: row.open, folded: row.folded, parts };
}

function restoreLooks(looks, rows) {
  const row = rowNamed(looks, rows);
  if (!row) return;
  const own = looks.parts.length ? sections(row) : [];
  own.forEach((section, at) => Object.assign(section, looks.parts[at]));
  change(row, { open: looks.open, folded: looks.folded });
}

export function keepPlace(name, view, list) {
  const { following, place, rowsInView } = list;
  const at = place?.row && !following ? { ...nameOf(place.row), shift: place.shift } : null;
  const inView = rowsInView.map(looksOf);
  const earlier = recall(name, keyOf(view))?.looks ?? [];
  const folds = earlier.filter((looks) => isFold(looks) && !inView.some((each) => isSameRow(each, looks)));
  keep(name, keyOf(view), { at, looks: [...folds.slice(-MAX_FOLDS), ...inView] });
}

/** As `VirtualList.show` takes it. It is undefined for a view that has not been opened before. */
export function recallPlace(name, view, rows) {
  const kept = recall(name, keyOf(view));
  if (!kept) return undefined;
  for (const looks of kept.looks) restoreLooks(looks, rows);
  const row = kept.at && rowNamed(kept.at, rows);
  return row ? { index: row.index, shift: kept.at.shift } : null;
}
