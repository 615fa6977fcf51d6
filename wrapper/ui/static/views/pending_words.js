// Lists the words that have not run yet, whoever sent them, and those that have come back.

import { call } from "../model/api.js";
import { answers } from "../model/roster.js";
import { arrange, el } from "../widgets/dom.js";
import { oneLine } from "../widgets/safe_text.js";

const BRIEF_MILLISECONDS = 600; // words that run within this time are never listed
const POLL_MILLISECONDS = 2000; // no event says that another caller has steered

export class Pending {
  #shown = null; // {session, outbox, timeline}
  #waiting = []; // as the session lists them
  #asOf = "";
  #asking = new AbortController();
  #items = new Map();

  constructor(container, composer) {
    this.container = container;
    this.composer = composer;
    setInterval(
      () => this.#shown?.session.state === "waiting" && !document.hidden && this.#ask(),
      POLL_MILLISECONDS,
    );
  }

  show(session, outbox, timeline) {
    if (session.name !== this.#shown?.session.name) this.#waiting = [];
    this.#shown = { session, outbox, timeline };
    const { name, state, turnId, turnsQueued } = session;
    const asOf = [name, state, turnId, turnsQueued, ...outbox.entries.map((entry) => entry.state)].join();
    if (asOf !== this.#asOf) this.#ask();
    this.#asOf = asOf;
    this.#draw();
  }

  async #ask() {
    const { session } = this.#shown;
    const { name, turnId, turnsQueued } = session;
    this.#asking.abort();
    const { signal } = (this.#asking = new AbortController());
    const get = (isWanted, route) =>
      isWanted && answers(session) && call("GET", name, route, { signal }).catch(() => null);
    const steers = (await get(turnId, `messages/${turnId}/steers`)) || [];
    const page = await get(turnsQueued, `messages?limit=${Math.min(200, turnsQueued + 20)}`);
    if (signal.aborted) return;
    const queued = page?.turns?.filter(({ state }) => state === "queued").reverse() ?? [];
    this.#waiting = [
      ...steers.map(({ id, text }) => ({ id, text, turnId, kind: "steer", state: "accepted" })),
      ...queued.map(({ turnId, text = "" }) => ({
        id: turnId,
        text,
        turnId,
        kind: "text",
        state: "accepted",
      })),
    ];
    this.#draw();
  }

  #draw() {
    const { outbox, timeline } = this.#shown;
    const isKnown = ({ id }) => outbox.entries.some((own) => own.id === id || own.turnId === id);
    const hasBegun = (entry) =>
      entry.state === "accepted" &&
      entry.kind !== "steer" &&
      (entry.hasBegun || timeline.turns.has(entry.turnId));
    const isBrief = ({ state, at }) => state === "sent" && Date.now() - at < BRIEF_MILLISECONDS;
    if (outbox.entries.some(isBrief)) setTimeout(() => this.#draw(), BRIEF_MILLISECONDS);
    const entries = [...this.#waiting.filter((entry) => !isKnown(entry)), ...outbox.entries];
    const items = entries
      .filter((entry) => !hasBegun(entry) && !isBrief(entry))
      .map((entry) => this.#item(entry));
    this.#items = new Map(items);
    arrange(this.container, [...this.#items.values()]);
  }

  /** Returns `[key, node]`. The node stays the same for as long as it says the same. */
  #item(entry) {
    const { session, outbox } = this.#shown;
    const [words, canCancel] = this.#standing(entry);
    const key = `${session.name} ${entry.id} ${words}`;
    const button = (label, action) =>
      el("button.acts", { type: "button", onclick: () => (this.composer.box.focus(), action()) }, label);
    const make = () =>
      el(
        `li.${entry.state}`,
        {},
        el("span.words", { title: entry.text.slice(0, 2000) }, oneLine(entry.text)),
        el("small", {}, words),
        canCancel && button("Cancel", () => this.#cancel(entry, outbox)),
        entry.state === "returned" && [
          button("Edit", () => this.composer.takeBack([entry])),
          button("Discard", () => outbox.remove(entry)),
        ],
      );
    return [key, this.#items.get(key) ?? make()];
  }

  /** How an entry stands, and whether it can be cancelled. */
  #standing({ id, kind, state, why, isInDoubt }) {
    const { name } = this.#shown.session;
    if (state === "returned") return [why];
    if (state === "held") return [`Not sent yet: waits for ${name} to answer`, true];
    if (state === "sent")
      return [isInDoubt ? `May have arrived. It runs once, when ${name} answers` : "Sending…"];
    if (kind !== "steer") return ["Queued", true];
    return this.#waiting.some((steer) => steer.id === id)
      ? ["Steer, waiting", true]
      : ["Steer, not read yet"];
  }

  async #cancel(entry, outbox) {
    const { id, kind, state, turnId } = entry;
    let turn = null;
    try {
      if (state !== "held") turn = await call("DELETE", outbox.name, cancelRoute(entry));
    } catch (error) {
      if (error.status !== 404) return this.composer.sayFailed(outbox.name, "cancelled", error);
    }
    this.#waiting = this.#waiting.filter((other) => other.id !== id && other.id !== turnId);
    if (kind !== "steer" && turn?.startedAt) {
      // If Claude turns out never to have read the words, the outbox gives them back as the turn ends.
      const fate = turn.completedAt ? "had already run" : "had just started, and is being interrupted";
      this.composer.say(outbox.name, `Too late to cancel: that message ${fate}.`);
    } else if (entry.text && entry.state !== "returned") {
      // The turn's end may have given one's own words back already.
      outbox.giveBack(entry, "Cancelled.");
    }
    this.#ask();
  }
}

function cancelRoute({ id, kind, turnId }) {
  return kind === "steer" ? `messages/${turnId}/steers/${id}` : `messages/${turnId}`;
}
