// The chosen session's pane. Only this session's events are streamed, and only while the tab is in view.

import { Approvals } from "./approvals.js";
import { Composer } from "./composer.js";
import { $, el, setText } from "./dom.js";
import { activity, plural, tokens, tokensInDetail } from "./format.js";
import { History } from "./history.js";
import { isRunning } from "./roster.js";
import { expose, rowView } from "./rows.js";
import { Search } from "./search.js";
import { VirtualList } from "./virtual.js";

const KEPT_HISTORIES = 5;

export class SessionPane {
  #session = null;
  #histories = new Map(); // least recently shown first
  #streaming = null;
  #approvalsAsOf = "";

  constructor() {
    const scroller = $("#timeline");
    this.list = new VirtualList(
      scroller,
      (row) => this.#rowView(row),
      () => {
        $("#latest").hidden = this.list.following || scroller.scrollHeight <= scroller.clientHeight;
      },
    );
    this.search = new Search($("#search"), () => this.#showMatch());
    this.approvals = new Approvals($("#approvals"), () => scroller.focus());
    this.composer = new Composer($("#composer"), () => this.list.toEnd());
    $("#latest").onclick = () => {
      this.list.toEnd();
      scroller.focus();
    };
  }

  show(session, linkIsUp) {
    this.#session = session;
    $("#session").hidden = !session;
    const live = session && linkIsUp && isRunning(session) && !document.hidden;
    const history = session && this.#historyOf(session);
    this.#stream(live ? history : null);
    // Events prompt a refresh sooner. This one covers a change of session, a death and a hidden tab.
    const asOf = session && [session.name, session.stateSince, live].join();
    if (asOf !== this.#approvalsAsOf)
      this.approvals.refresh(session && isRunning(session) ? session.name : "");
    this.#approvalsAsOf = asOf;
    if (!session) return;
    this.#drawHeader(session);
    this.composer.show(session);
    this.#drawRows(history);
  }

  #historyOf({ name, lastSeq }) {
    const history = this.#histories.get(name) ?? new History(name, lastSeq ?? 0);
    this.#histories.delete(name);
    this.#histories.set(name, history);
    if (this.#histories.size > KEPT_HISTORIES) this.#histories.delete(this.#histories.keys().next().value);
    return history;
  }

  #stream(history) {
    if (history === (this.#streaming?.history ?? null)) return;
    this.#streaming?.ending.abort();
    this.#streaming = history && { history, ending: new AbortController() };
    history?.follow(this.#streaming.ending.signal, (events) => {
      if (events.some((event) => event.approval_id)) this.approvals.refresh(history.name);
      this.#drawRows(history);
    });
  }

  #drawRows({ timeline }) {
    this.list.show(timeline.rows);
    this.search.update(timeline.rows);
  }

  #drawHeader(session) {
    const { name, state, folder, usage, turnsCompleted } = session;
    setText($("#name"), name);
    setText($("#state"), activity(session));
    $("#state").className = `pill ${state}`;
    setText($("#folder"), session.place ?? "");
    $("#folder").title = folder ?? "";
    setText(
      $("#usage"),
      [turnsCompleted && plural(turnsCompleted, "turn"), tokens(usage)].filter(Boolean).join(" · "),
    );
    $("#usage").title = tokensInDetail(usage);

    const [before, command, after] = advice(session) ?? [];
    $("#advice").hidden = !before;
    if (before && $("#advice").textContent !== before + command + after) {
      $("#advice").replaceChildren(before, el("code", {}, command), after);
    }
  }

  #rowView(row) {
    const { found, current } = this.search;
    return rowView(row, {
      found,
      current,
      folder: this.#session?.folder,
      redraw: () => this.list.refold(row),
    });
  }

  #showMatch() {
    const { found, current } = this.search;
    this.list.redraw();
    if (!current) return;
    expose(current, found);
    const node = this.list.draw(current);
    ($(".section mark", node) ?? node).scrollIntoView({ block: "center" });
  }
}

function advice({ name, state, activity }) {
  if (state === "dead") return ["Not running. ", `ccw run --name ${name}`, " in its folder starts it again."];
  if (activity === "dialog")
    return ["Claude Code shows a dialog. Answer it with ", `ccw attach ${name}`, "."];
}
