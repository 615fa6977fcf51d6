// The chosen session's open requests. The oldest is lowest and new ones stack on top, so that none moves.

import { beforeRetry, call } from "../model/api.js";
import { answers, isRunning } from "../model/roster.js";
import { keep, recall } from "../model/tab_storage.js";
import { arrange, watchMouse } from "../widgets/dom.js";
import { Card } from "./approval_card.js";

export class Approvals {
  #shown = null; // {session, outbox, timeline}
  #cards = [];
  #open = null; // the ids that the session last listed
  #inDoubt = new Set(); // cards with an answer that may or may not have been the one that counted
  #asOf = "";
  #asking = new AbortController();

  constructor(container, composer, focusElsewhere) {
    this.container = container;
    this.composer = composer;
    this.focusElsewhere = focusElsewhere;
    this.isPointedAt = watchMouse(container, () => this.#draw());
    container.addEventListener("focusout", () => setTimeout(() => this.#draw()));
    container.addEventListener("input", () => this.#keepForms());
  }

  show(session, outbox, timeline) {
    if (session.name !== this.#shown?.session.name) [this.#cards, this.#open] = [[], null];
    this.#shown = { session, outbox, timeline };
    // Events prompt a refresh sooner. This one covers a change of session, a death and a hidden tab.
    const asOf = [
      session.name,
      session.state,
      session.stateSince,
      session.approvals?.map(({ id }) => id),
    ].join();
    if (asOf !== this.#asOf) this.refresh();
    this.#asOf = asOf;
    this.#draw();
  }

  async refresh() {
    const { session } = this.#shown;
    this.#asking.abort();
    const { signal } = (this.#asking = new AbortController());
    if (!isRunning(session)) return this.#take([]);
    while (answers(session) && !signal.aborted) {
      const open = await call("GET", session.name, "approvals", { signal }).catch(beforeRetry);
      if (open && !signal.aborted) return this.#take(open);
    }
  }

  focus() {
    this.#cards.find(({ state }) => state !== "closed")?.node.focus();
  }

  #take(open) {
    const { name } = this.#shown.session;
    const forms = recall(name, "forms", {});
    this.#open = open.map(({ id }) => id);
    for (const approval of open.filter(({ id }) => !this.#cards.some((card) => card.approval.id === id))) {
      const card = new Card(name, approval, (error) => this.#answered(card, error));
      card.values = forms[approval.id] ?? [];
      this.#cards.push(card);
    }
    this.#draw();
  }

  #answered(card, error) {
    const { name, state, approval } = card;
    if (error?.mayHaveArrived || error?.status === 409) this.#inDoubt.add(card);
    // The card is about to go, and with it what it says.
    if (error?.status === 404) this.composer.sayFailed(name, "answered", error);
    if (state === "answered") keep(name, "forms", { ...recall(name, "forms", {}), [approval.id]: undefined });
    this.refresh();
    this.#draw();
  }

  #keepForms() {
    const filled = Object.fromEntries(this.#cards.map((card) => [card.approval.id, card.values]));
    keep(this.#shown.session.name, "forms", filled);
  }

  #draw() {
    if (!this.#shown) return;
    const hadFocus = this.container.contains(document.activeElement);
    for (const card of this.#cards) {
      if (card.state === "open" && this.#hasClosed(card.approval)) card.state = "closed";
    }
    this.#settleDoubts();
    this.#cards = this.#cards.filter((card, at) => this.#stays(card, this.#cards.slice(at + 1)));
    const waiting = this.#cards.filter(({ state }) => state !== "closed").length;
    for (const card of this.#cards)
      card.describe(this.#shown.timeline.calls.askerOf(card.approval.id), waiting - 1);
    const nodes = this.#cards.map(({ node }) => node);
    arrange(this.container, nodes);
    if (this.#open) this.#giveBackOrphanedWords();
    if (!hadFocus || this.container.contains(document.activeElement)) return;
    if (waiting) this.focus();
    else this.focusElsewhere();
  }

  /** A session that has stopped answering lists nothing, but its last events can still tell. */
  #hasClosed({ id }) {
    return !this.#open.includes(id) || Boolean(this.#shown.timeline.calls.decisionOn(id));
  }

  /** Says which answer counted, once the session's events show it. */
  #settleDoubts() {
    const { session, timeline } = this.#shown;
    for (const card of this.#inDoubt) {
      const result = card.name === session.name && timeline.calls.decisionOn(card.approval.id);
      if (!result) continue;
      this.#inDoubt.delete(card);
      this.composer.say(card.name, card.outcome(result));
    }
  }

  /** A closed card stays while someone writes in it, or while its going would move another under the pointer. */
  #stays(card, above) {
    if (card.state !== "closed") return card.state !== "answered";
    return card.isTypedIn || (this.isPointedAt() && above.some(({ state }) => state !== "closed"));
  }

  #giveBackOrphanedWords() {
    const { session, outbox } = this.#shown;
    const forms = { ...recall(session.name, "forms", {}) };
    for (const [id, values = []] of Object.entries(forms)) {
      if (this.#cards.some((card) => card.approval.id === id)) continue;
      delete forms[id];
      keep(session.name, "forms", forms);
      const text = values.filter((value) => typeof value === "string" && value.trim()).join("\n");
      if (text) outbox.giveBack({ text }, "The request has closed. You had written these words in it.");
    }
  }
}
