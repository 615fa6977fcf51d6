// A person's words for one session, from when they leave the message box until they have run or come back.
//
//   held -> sent -> accepted -> gone, once the model has them
//   any of these -> returned, with `why`

import { beforeRetry, call } from "./api.js";
import { answers, isRunning } from "./roster.js";
import { keep, recall } from "./tab_storage.js";

const MASK = /\[(?:REDACTED:[^\]]*|code redacted)\]/;

export class Outbox {
  #session = null;
  #isSending = false;

  /** Each entry has `id`, `kind` ("text", "command" or "steer"), `text`, `state`, and in time a `turnId`. */
  constructor(name, onChange) {
    this.name = name;
    this.onChange = onChange;
    this.entries = recall(name, "outbox", []);
  }

  /** Words wait while the session does not answer. They never wait for its next run. */
  watch(session) {
    this.#session = session;
    if (!isRunning(session))
      for (const entry of this.entries) if (!entry.isLate) this.#set(entry, { isLate: true });
    this.#sendAll();
  }

  add(kind, text) {
    const isRetry = (entry) => entry.isInDoubt && entry.state === "sent" && entry.text === text;
    if (this.entries.some(isRetry)) return;
    const { turnId, lastSeq: afterSeq } = this.#session;
    const entry = { id: crypto.randomUUID(), kind, text, state: "held", afterSeq, at: Date.now() };
    this.entries.push(entry);
    this.#set(entry, kind === "steer" ? { turnId } : {});
    this.#sendAll();
  }

  giveBack(words, why) {
    const entry = this.entries.find(({ id }) => id === words.id) ?? {
      id: crypto.randomUUID(),
      text: words.text,
    };
    if (!this.entries.includes(entry)) this.entries.push(entry);
    this.#set(entry, { state: "returned", why });
  }

  /** For returned words that could not go straight to the message box. */
  shelve(entry) {
    this.#set(entry, { isShelved: true });
  }

  remove(entry) {
    this.entries = this.entries.filter((other) => other !== entry);
    this.#set();
  }

  /** Judges each entry by what the session's events show. The history must be as whole as it will get. */
  reconcile({ timeline, isWhole }, hasEnded) {
    for (const entry of this.entries.filter(({ state }) => state !== "returned")) {
      const turn = timeline.turns.get(entry.turnId);
      const isAccepted = entry.state === "accepted";
      if (hasArrived(entry, timeline, turn) && (isAccepted || entry.isLate)) this.remove(entry);
      else if (turn?.end && isAccepted)
        this.giveBack(entry, "The turn ended before Claude read these words.");
      else if (hasEnded || (entry.isLate && !isAccepted)) {
        const isSure = entry.state === "held" || (isAccepted && !turn && isWhole);
        this.giveBack(
          entry,
          `${this.name} ended ${isSure ? "before it ran" : "with no sign that it read"} these words.`,
        );
      }
    }
  }

  #set(entry, fields) {
    if (entry) Object.assign(entry, fields);
    keep(this.name, "outbox", this.entries);
    this.onChange();
  }

  /** One at a time, which keeps their order. */
  async #sendAll() {
    if (this.#isSending) return;
    this.#isSending = true;
    const isDue = ({ state, isLate }) => (state === "held" || state === "sent") && !isLate;
    for (let entry; answers(this.#session) && (entry = this.entries.find(isDue));) await this.#send(entry);
    this.#isSending = false;
  }

  /** The entry's id makes it safe to send again, and that is how a doubt is cleared up. */
  async #send(entry) {
    const { id, kind, text } = entry;
    this.#set(entry, { state: "sent" });
    try {
      const { turnId, state } = await (kind === "steer"
        ? call("PUT", this.name, `messages/${entry.turnId}/steers/${id}`, { body: { text } })
        : call("POST", this.name, "messages", {
            body: { [kind]: text, queue: true },
            headers: { "Idempotency-Key": id },
          }));
      if (entry.state === "sent")
        this.#set(entry, { state: "accepted", turnId, hasBegun: state === "running" });
    } catch (error) {
      if (entry.state !== "sent") return;
      // An earlier try may have arrived, and only the session's own answer can rule that out.
      const isRuledOut = [400, 409, 413].includes(error.status) || !(entry.isInDoubt || error.mayHaveArrived);
      if (isRuledOut) return this.giveBack(entry, `Not sent: ${error.message}.`);
      this.#set(entry, { isInDoubt: true });
      await beforeRetry();
    }
  }
}

function hasArrived({ kind, text, state, afterSeq }, { rows }, turn) {
  if (state === "accepted" && turn?.end?.state === "complete") return true;
  if (kind !== "steer" && turn) return turn.wasPrompted || turn.hasModelSpoken;
  if (state === "held" || (kind !== "steer" && state === "accepted")) return false;
  const later = rows.slice(rows.findLastIndex(({ seq }) => seq <= afterSeq) + 1);
  return later.some(
    (row) => row.kind === "prompt" && !row.isFirst === (kind === "steer") && quotes(row.text, text),
  );
}

/** Whether a prompt, as the events show it, holds these words. It may be masked, or joined with others. */
function quotes(prompt, words) {
  const pieces = prompt.split(MASK).map((piece) => piece.trim());
  if (pieces.length > 1) return pieces.every((piece) => words.includes(piece));
  return `\n${prompt.trim().replace(/^\\\//, "/")}\n`.includes(`\n${words.trim()}\n`);
}
