// The chosen session's pane. Only this session's events are streamed, and only while the tab is in view.

import { History } from "../model/history.js";
import { Outbox } from "../model/outbox.js";
import { answers, isRunning } from "../model/roster.js";
import { $ } from "../widgets/dom.js";
import { Approvals } from "./approvals.js";
import { drawCommentBar } from "./comment_bar.js";
import { Composer } from "./composer.js";
import { drawHeader } from "./header.js";
import { Pending } from "./pending_words.js";
import { Reader } from "./reader.js";

const KEPT_HISTORIES = 5;

export class SessionPane {
  session = null;
  #history = null;
  #histories = new Map(); // least recently shown first
  #outboxes = new Map();
  #streaming = { source: "" };
  #isDrawDue = false;

  constructor() {
    this.reader = new Reader(() => this.#drawComments());
    this.composer = new Composer($("#composer"), () => this.reader.followTimeline());
    this.approvals = new Approvals($("#approvals"), this.composer, () => $("#timeline").focus());
    this.pending = new Pending($("#pending"), this.composer);
  }

  /** Every session's words go on their way, whichever is shown. */
  watch(sessions) {
    for (const session of sessions) this.#outboxOf(session).watch(session);
  }

  show(session, linkIsUp) {
    this.session = session;
    $("#session").hidden = !session;
    if (!session) return;
    this.#history = this.#historyOf(session);
    this.#stream(linkIsUp && !document.hidden && session.state !== "connecting");
    drawHeader(session);
    this.#draw();
  }

  #outboxOf({ name }) {
    if (!this.#outboxes.has(name)) this.#outboxes.set(name, new Outbox(name, () => this.#drawSoon()));
    return this.#outboxes.get(name);
  }

  #historyOf({ name, lastSeq }) {
    const history = this.#histories.get(name) ?? new History(name);
    history.lastSeq = lastSeq ?? 0;
    this.#histories.delete(name);
    this.#histories.set(name, history);
    if (this.#histories.size > KEPT_HISTORIES) this.#histories.delete(this.#histories.keys().next().value);
    return history;
  }

  #stream(isWanted) {
    const { session } = this;
    const how = { answers: answers(session), isDead: !isRunning(session) };
    const source = isWanted ? [session.name, how.answers || [session.state, session.lastSeq]].join() : "";
    if (source === this.#streaming.source) return;
    this.#streaming.ending?.abort();
    this.#streaming = { source, ending: new AbortController() };
    if (!source) return;
    this.#history.follow(how, this.#streaming.ending.signal, (events) => {
      if (this.#history.isWhole && events.some((event) => event.approval_id)) this.approvals.refresh();
      this.#drawSoon();
    });
  }

  #drawSoon() {
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    queueMicrotask(() => {
      this.#isDrawDue = false;
      if (this.session) this.#draw();
    });
  }

  #draw() {
    const { session } = this;
    const { timeline, isWhole, problem } = this.#history;
    const outbox = this.#outboxOf(session);
    if (this.#streaming.source && (isWhole || problem)) outbox.reconcile(this.#history, !isRunning(session));
    this.reader.show(session, this.#history);
    this.composer.show(session, outbox);
    this.approvals.show(session, outbox, timeline);
    this.pending.show(session, outbox, timeline);
    this.#drawComments();
  }

  #drawComments() {
    drawCommentBar(this.reader.review, this.composer);
  }
}
