// The reading area: a view of the chosen session's rows, the search in them, and the place where one was.

import { loadChanges } from "../model/changes.js";
import { isFolded, outline } from "../model/row_filter.js";
import { keep, recall } from "../model/tab_storage.js";
import { $, setText } from "../widgets/dom.js";
import { VirtualList } from "../widgets/virtual_list.js";
import { expose, rowView } from "./rows.js";
import { Search } from "./search.js";

const NOTHING = {
  everything: "Nothing to show yet.",
  summaries: "Nothing to show yet.",
  failures: "Nothing has failed.",
};

export class Reader {
  #session = null;
  #history = null;
  #view = "";
  #changes = null; // {asOf, rows, ending}
  #source = null; // the timeline or the changes that the list shows
  #pinned = null;
  #scheduled = false;

  constructor() {
    this.scroller = $("#timeline");
    this.tabs = [...$("#views").children];
    this.list = new VirtualList(
      this.scroller,
      (row) => this.#rowView(row),
      () => this.#noteLayout(),
    );
    this.search = new Search($("#search"), () => this.#showMatch());
    for (const tab of this.tabs) tab.onclick = () => this.#choose(tab.name);
    $("#latest").onclick = () => {
      this.list.toEnd();
      this.scroller.focus();
    };
  }

  show(session, history) {
    const isOther = session.name !== this.#session?.name;
    [this.#session, this.#history] = [session, history];
    if (isOther) {
      [this.#view, this.#pinned] = [recall(session.name, "view", "everything"), null];
      this.#draw();
    } else if (!this.#scheduled) {
      this.#scheduled = true;
      requestAnimationFrame(() => this.#draw());
    }
  }

  nextView() {
    const at = this.tabs.findIndex(({ name }) => name === this.#view);
    this.#choose(this.tabs[(at + 1) % this.tabs.length].name);
  }

  #choose(view) {
    keep(this.#session.name, "view", (this.#view = view));
    for (const turn of this.#history.timeline.turns.values()) turn.folded = undefined;
    this.#pinned = null;
    if (this.#changes) this.#changes.asOf = "";
    this.list.redraw();
    this.#draw();
  }

  #draw() {
    this.#scheduled = false;
    const { timeline, wasWhole, isWhole, problem } = this.#history;
    const { rows, failures } = wasWhole
      ? outline(timeline, this.#view, this.#pinned)
      : { rows: [], failures: 0 };
    for (const tab of this.tabs) tab.ariaPressed = String(tab.name === this.#view);
    setText($("#views .count"), failures ? failures.toLocaleString("en") : "");

    if (this.#view === "changes") return this.#drawChanges();
    const source = wasWhole ? timeline : null;
    this.#list(source, rows, () => this.#keptPlace(timeline));
    this.search.update(source ? timeline.rows : rows);
    this.#say(
      problem ? `This may not be all: ${problem}.` : isWhole ? "" : "Loading…",
      rows.length || NOTHING[this.#view],
    );
  }

  #drawChanges() {
    const { name, turnsCompleted } = this.#session;
    const asOf = `${name} ${turnsCompleted}`;
    if (asOf !== this.#changes?.asOf) {
      this.#changes?.ending.abort();
      const rows = this.#changes?.name === name ? this.#changes.rows : [];
      const changes = (this.#changes = { name, asOf, rows, isLoading: true, ending: new AbortController() });
      loadChanges(name, changes.ending.signal).then((rows) => {
        Object.assign(changes, { rows, isLoading: false });
        this.#draw();
      });
    }
    const { rows, isLoading } = this.#changes;
    this.#list(rows.length ? `changes ${name}` : null, rows, () => ({ index: 0, shift: 0 }));
    this.search.update(rows);
    this.#say(isLoading ? "Loading…" : "", rows.length);
  }

  /** `start` gives the place to open at, and is asked only when the list showed something else before. */
  #list(source, rows, start) {
    const place = source === this.#source ? undefined : start();
    this.#source = source;
    this.list.show(rows, place);
  }

  #say(doubt, ifEmpty) {
    setText($("#doubt"), doubt);
    setText($("#nothing"), doubt || typeof ifEmpty !== "string" ? "" : ifEmpty);
  }

  /** A place is kept by its event's number, which outlasts the rows. */
  #keptPlace({ rows }) {
    const place = recall(this.#session.name, "place", null);
    const row = place && rows.find(({ seq }) => seq >= place.seq);
    return row ? { index: row.index, shift: place.shift } : null;
  }

  #noteLayout() {
    const { following, place } = this.list;
    const isTimeline = this.#source === this.#history?.timeline;
    $("#latest").hidden =
      !isTimeline || following || this.scroller.scrollHeight <= this.scroller.clientHeight;
    if (isTimeline)
      keep(this.#session.name, "place", following ? null : { seq: place?.row.seq, shift: place?.shift });
  }

  #rowView(row) {
    const { found, current } = this.search;
    return rowView(row, {
      found,
      current,
      folder: this.#session.folder,
      isFolded: (turn) => isFolded(turn, this.#view),
      redraw: () => this.list.refold(row, () => this.#draw()),
    });
  }

  async #showMatch() {
    const { found, current } = this.search;
    this.list.redraw();
    if (!current) return;
    await expose(current, found);
    if (current !== this.search.current) return;
    this.#pinned = current;
    this.#draw();
    const node = this.list.draw(current);
    ($(".section mark", node) ?? node).scrollIntoView({ block: "center" });
  }
}
