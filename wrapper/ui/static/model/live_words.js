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
    change(row, { text: row.text + (delta.retry_text ?? delta.text) });
  }

  /** The stored row takes over from the live one, with its looks, so that nothing flickers or moves. */
  handOver(event, stored) {
    const key = keyOf(event);
    const live = this.#rows.get(key);
    if (!live) return;
    this.#rows.delete(key);
    live.successor = stored;
    const { open, sections, height, agent, turn } = live;
    Object.assign(stored, { open, sections, height });
    // The next block may have begun already.
    const next = live.text.startsWith(event.text) ? live.text.slice(event.text.length) : "";
    if (next.trim()) this.add({ ...event, text: next }, { agent, turn, seq: stored.seq + 1 });
  }

  clear() {
    this.#rows.clear();
  }
}
