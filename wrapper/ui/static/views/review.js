// The state of the Changes view for one session: which turns it shows, their rows, and the comments on them.

import { loadChanges } from "../model/changes.js";
import { Comments } from "../model/comments.js";
import { change } from "../model/row.js";
import { keep, recall } from "../model/tab_storage.js";

export class Review {
  rows = []; // the overview, and then the files
  isLoading = false;
  turns = []; // each is `{id, number, passed}`, where `passed` is its check's result, if it had one
  work = null; // whether the files as they are now can be merged
  isStale = false;
  #asOf = "";
  #overviewAsOf = "";
  #loading = new AbortController();
  #turnsSeenBefore = 0;

  constructor(name, { onChange, onComment, goTo }) {
    Object.assign(this, { name, onChange, goTo });
    this.comments = new Comments(name, onComment);
    this.open();
  }

  /** As `ccw diff --turn` takes it, or empty for all turns. */
  get turn() {
    return recall(this.name, "turn", "");
  }

  get showsOneTurn() {
    return this.turn !== "" && !this.turn.endsWith("..");
  }

  /** The first turn that had not ended when the person last looked, if they have looked. */
  get firstUnseen() {
    return this.#turnsSeenBefore ? this.turns[this.#turnsSeenBefore] : undefined;
  }

  /** The person has come to the view. */
  open() {
    this.#turnsSeenBefore = recall(this.name, "turns seen", 0);
    this.#asOf = "";
  }

  /** The comments have been sent, so the next look starts from here. */
  finish() {
    this.#turnsSeenBefore = recall(this.name, "turns seen", 0);
    this.comments.clear();
    this.rows.forEach((row) => change(row));
    this.onChange();
  }

  choose(turn) {
    keep(this.name, "turn", turn);
    this.refresh();
  }

  refresh() {
    this.#asOf = "";
    this.onChange();
  }

  beginComment(file, numbers) {
    const comment = this.comments.begin(file, numbers);
    this.#redraw(file.path);
    return comment;
  }

  deleteComment(comment) {
    this.comments.remove(comment);
    this.#redraw(comment.path);
  }

  update({ turnsCompleted, turnId, work }, { timeline, wasWhole }) {
    if (wasWhole) this.#noteTurns(timeline);
    this.work = work;
    this.isStale = Boolean(turnId) && (!this.showsOneTurn || this.turn === turnId);

    // The turns and the state of the work come apart from the diff.
    const overviewAsOf = JSON.stringify([this.turns, this.firstUnseen, work]);
    if (overviewAsOf !== this.#overviewAsOf) change(this.rows[0]);
    this.#overviewAsOf = overviewAsOf;

    // Between turns, a person can commit or edit. During one, the diff holds still to be read.
    const betweenTurns = turnId ? [] : [work?.commits, work?.uncommitted];
    const asOf = [turnsCompleted, turnId, betweenTurns].join();
    if (asOf !== this.#asOf) this.#load();
    this.#asOf = asOf;
  }

  #noteTurns(timeline) {
    const ran = [...timeline.turns].filter(([, turn]) => !turn.neverRan);
    this.turns = ran.map(([id, { number, end }]) => ({ id, number, passed: end?.verification?.passed }));
    const ended = ran.filter(([, turn]) => turn.end).length;
    keep(this.name, "turns seen", ended);
    // On a first visit, what comes while the person stays is what is new.
    if (!this.#turnsSeenBefore) this.#turnsSeenBefore = ended;
  }

  /** The overview has the comments on files that are not shown. */
  #redraw(path) {
    change(this.rows.find((row) => row.path === path) ?? this.rows[0]);
    this.onChange();
  }

  async #load() {
    this.#loading.abort();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    this.isLoading = true;
    const rows = await loadChanges(this.name, this.turn, this.rows, signal);
    if (signal.aborted) return;
    this.rows = rows;
    this.comments.follow(rows.slice(1), !this.showsOneTurn);
    this.isLoading = false;
    this.onChange();
  }
}
