// One session's events: loads them, follows them, and resumes with none lost or doubled.

import { beforeRetry, stream } from "./api.js";
import { Timeline } from "./timeline.js";

const LOADED_EVENTS = 200_000;
// Past either of these the page lets go of the older half.
const MAX_EVENTS = 2 * LOADED_EVENTS;
const MAX_CHARACTERS = 400_000_000;

export class History {
  constructor(name, lastSeq) {
    this.name = name;
    this.#startAfter(Math.max(0, lastSeq - LOADED_EVENTS));
  }

  #startAfter(seq) {
    this.timeline = new Timeline();
    this.first = seq;
    this.last = { seq };
    this.characters = 0;
    this.timeline.complete = !seq;
    if (seq) this.timeline.note("Earlier events are not loaded.");
  }

  async follow(signal, onEvents) {
    while (!signal.aborted) {
      try {
        await this.#read(signal, onEvents);
      } catch (error) {
        if (error.name === "SyntaxError") reportError(error); // all else is a lost connection
      }
      await beforeRetry();
    }
  }

  async #read(signal, onEvents) {
    // The last event is asked for again. If it differs, the name now belongs to another journal.
    const after = this.last.seq - (this.last.time ? 1 : 0);
    for await (const batch of stream(`sessions/${this.name}/events?after=${after}`, signal)) {
      const events = [];
      for (const line of batch) {
        const event = JSON.parse(line);
        if (event.action === "gap") {
          if (event.next_seq <= event.after_seq) this.#startAfter(0);
          const missing = event.next_seq - this.last.seq - 1;
          if (missing > 0 || !this.last.seq) this.timeline.gap(missing);
          if (missing > 0) this.last = { seq: event.next_seq - 1 };
        } else if (event.seq > this.last.seq) {
          this.timeline.add((this.last = event));
          this.characters += line.length;
          events.push(event);
        } else if (event.time !== this.last.time) {
          this.#startAfter(0);
          return this.timeline.gap(0);
        }
      }
      if (batch.length) onEvents(events);
      const count = this.last.seq - this.first;
      if (this.timeline.size > MAX_EVENTS || this.characters > MAX_CHARACTERS) {
        return this.#startAfter(this.last.seq - Math.min(LOADED_EVENTS, Math.floor(count / 2)));
      }
    }
  }
}
