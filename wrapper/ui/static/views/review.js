// The state of the Changes view for one session: which turns it shows, and the rows that were loaded for them.

import { loadChanges } from "../model/changes.js";
import { change } from "../model/row.js";
import { keep, recall } from "../model/tab_storage.js";

export class Review {
  rows = []; // the overview, and then the files
  isLoading = false;
  turns = []; // each is `{id, number, check}`
  isStale = false;
  #asOf = "";
  #loading = new AbortController();
  #turnsSeenBefore = 0;

  constructor(name, onChange, goTo) {
    Object.assign(this, { name, onChange, goTo });
    this.open();
  }

  /** As `ccw diff --turn` takes it, or empty for all turns. */
  get turn() {
    return recall(this.name, "turn", "");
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

  choose(turn) {
    keep(this.name, "turn", turn);
    this.refresh();
  }

  refresh() {
    this.#asOf = "";
    this.onChange();
  }

  update({ turnsCompleted, turnId }, timeline) {
    const ran = [...timeline.turns].filter(([, turn]) => !turn.neverRan);
    // The overview lists the turns, which can load later than the diff.
    const turns = ran.map(([id, { number, end }]) => ({ id, number, check: end?.verification }));
    const hasNews = turns.length !== this.turns.length || turns.at(-1)?.check !== this.turns.at(-1)?.check;
    if (hasNews) change(this.rows[0]);
    this.turns = turns;
    if (ran.length) keep(this.name, "turns seen", ran.filter(([, turn]) => turn.end).length);

    const showsOneEndedTurn = this.turn && this.turn !== turnId && !this.turn.endsWith("..");
    this.isStale = Boolean(turnId) && !showsOneEndedTurn;
    const asOf = [turnsCompleted, turnId].join();
    if (asOf !== this.#asOf) this.#load();
    this.#asOf = asOf;
  }

  async #load() {
    this.#loading.abort();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    this.isLoading = true;
    const rows = await loadChanges(this.name, this.turn, this.rows, signal);
    if (signal.aborted) return;
    this.rows = rows;
    this.isLoading = false;
    this.onChange();
  }
}
