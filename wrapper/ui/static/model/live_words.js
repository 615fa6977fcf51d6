// The words that a model is writing now. Each block is a row at the end, until its stored event replaces it.

import { change } from "./row.js";

const FIRST_INDEX = 1e12; // after every stored row

const keyOf = (event) => `${event.agent_id ?? ""} ${event.stream_type}`;

export class Live {
  #rows = new Map();
  #count = 0;

  get rows() {
    return [...this.#rows.values()];
  }

  add(delta, fields) {
    const key = keyOf(delta);
    if (delta.restart) {
      this.#rows.delete(key);
      return;
    }
    if (!this.#rows.has(key)) {
      const shape = delta.stream_type === "text" ? { kind: "answer" } : { kind: "aside", label: "Thinking" };
      const index = FIRST_INDEX + this.#count++;
      this.#rows.set(key, { ...shape, ...fields, isLive: true, text: "", version: 0, index });
    }
    const row = this.#rows.get(key);
    change(row, { text: row.text + delta.text });
  }

  /** Returns how the live row looked, so that the stored one can take over without a flicker. */
  handOver(event) {
    const row = this.#rows.get(keyOf(event));
    if (!row) return null;
    const next = row.text.startsWith(event.text) ? row.text.slice(event.text.length) : "";
    const { open, sections } = row;
    if (next.trim())
      change(row, { text: next, sections: null }); // the next block has begun already
    else this.#rows.delete(keyOf(event));
    return { open, sections };
  }

  clear() {
    this.#rows.clear();
  }
}
