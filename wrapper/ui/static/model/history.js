// One session's events: loads them, follows them, and resumes with none lost or doubled.

import { beforeRetry, stream } from "./api.js";
import { Timeline } from "./timeline.js";

const LOADED_EVENTS = 200_000;
// Past either of these the page lets go of the older half.
const MAX_EVENTS = 2 * LOADED_EVENTS;
const MAX_CHARACTERS = 400_000_000;

export class History {
  wasWhole = false; // until then, the rows are not worth drawing
  isWhole = false; // whether it has caught up with the session since it was last asked to
  problem = ""; // why the journal of a session that does not answer could not be read
  lastSeq = 0; // as the roster has it

  constructor(name) {
    this.name = name;
    this.#startAfter(0);
  }

  #startAfter(seq) {
    this.timeline = new Timeline();
    this.first = seq;
    this.last = { seq };
    this.characters = 0;
    this.timeline.complete = !seq;
    if (seq) this.timeline.note("Earlier events are not loaded.");
  }

  /** Follows a session that answers. Otherwise it reads the journal, and returns at its end. */
  async follow({ answers, isDead }, signal, onEvents) {
    if (this.lastSeq - this.last.seq > LOADED_EVENTS) this.#startAfter(this.lastSeq - LOADED_EVENTS);
    [this.isWhole, this.problem] = [false, ""];
    const wanted = this.lastSeq;
    const hasAll = () => this.last.seq >= Math.min(wanted, this.lastSeq);
    const report = (events) => {
      if (answers && hasAll()) this.isWhole = this.wasWhole = true;
      onEvents(events);
    };
    report([]);
    while (!signal.aborted) {
      try {
        const ended = await this.#read(answers ? "events?deltas=true&output=true&" : "history?", signal, report);
        if (ended && !answers && !signal.aborted) return this.#finish(hasAll(), isDead, onEvents);
      } catch (error) {
        if (signal.aborted) return;
        if (error.name === "SyntaxError") reportError(error); // all else is a lost connection
        if (!answers && error.status) {
          [this.problem, this.wasWhole] = [error.message, true];
          return onEvents([]);
        }
      }
      await beforeRetry();
    }
  }

  #finish(hasAll, isDead, onEvents) {
    [this.wasWhole, this.isWhole, this.problem] = [
      true,
      hasAll,
      hasAll ? "" : "reading the journal broke off",
    ];
    if (hasAll && isDead) this.timeline.close();
    onEvents([]);
  }

  /** Returns whether the stream ended, as opposed to having to start again elsewhere. */
  async #read(route, signal, onEvents) {
    this.timeline.live.clear(); // the words that came in between are lost
    this.timeline.calls.forgetOutput(); // the last lines of each running command come again
    // The last event is asked for again. If it differs, the name now belongs to another journal.
    const after = this.last.seq - (this.last.time ? 1 : 0);
    for await (const batch of stream(`sessions/${this.name}/${route}after=${after}`, signal)) {
      const events = [];
      for (const line of batch) {
        const event = JSON.parse(line);
        if (event.action === "delta") this.timeline.addDelta(event);
        else if (event.action === "output") this.timeline.calls.output(event);
        else if (event.action === "gap") this.#skip(event);
        else if (event.seq > this.last.seq) {
          this.timeline.add((this.last = event));
          this.characters += line.length;
          events.push(event);
        } else if (event.time !== this.last.time) {
          this.#startAfter(0);
          this.timeline.gap(0);
          return false;
        }
      }
      if (batch.length) onEvents(events);
      if (this.timeline.size > MAX_EVENTS || this.characters > MAX_CHARACTERS) {
        const half = Math.floor((this.last.seq - this.first) / 2);
        this.#startAfter(this.last.seq - Math.min(LOADED_EVENTS, half));
        return false;
      }
    }
    return true;
  }

  #skip({ after_seq, next_seq }) {
    if (next_seq <= after_seq) this.#startAfter(0);
    const missing = next_seq - this.last.seq - 1;
    if (missing > 0 || !this.last.seq) this.timeline.gap(missing);
    if (missing > 0) this.last = { seq: next_seq - 1 };
  }
}
