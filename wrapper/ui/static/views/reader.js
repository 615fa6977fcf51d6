// The reading area: a view of the chosen session's rows, the search in them, and the place where one was.

import { keepPlace, recallPlace } from "../model/bookmarks.js";
import { isFolded, outline } from "../model/row_filter.js";
import { keep, recall } from "../model/tab_storage.js";
import { $, setText } from "../widgets/dom.js";
import { VirtualList } from "../widgets/virtual_list.js";
import { Review } from "./review.js";
import { rowView } from "./rows.js";
import { Search } from "./search.js";

const NOTHING = {
  everything: "Nothing to show yet.",
  summaries: "Nothing to show yet.",
  failures: "Nothing has failed.",
};

export class Reader {
  review = null;
  #session = null;
  #history = null;
  #view = "";
  #shown = {}; // `{source, name, view}`, where `source` is the timeline or the changes that the list shows
  #pinned = null;
  #scheduled = false;

  /** `onComment` is called when the comments on changed lines change. */
  constructor(onComment) {
    this.onComment = onComment;
    this.scroller = $("#timeline");
    this.tabs = [...$("#views").children];
    this.list = new VirtualList(
      this.scroller,
      (row) => this.#rowView(row),
      () => this.#noteLayout(),
    );
    this.search = new Search($("#search"), () => this.#showMatch());
    // Scrolling and paging inside a row do not move the list, but are part of the place.
    this.scroller.addEventListener("scroll", () => this.list.schedule(), true);
    this.scroller.addEventListener("click", () => this.list.schedule());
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
      this.review = new Review(session.name, {
        onChange: () => this.#draw(),
        onComment: this.onComment,
        goTo: (row) => this.list.show(this.review.rows, { index: row.index, shift: 0 }),
      });
      [this.#view, this.#pinned] = [recall(session.name, "view", "everything"), null];
      this.#draw();
    } else if (!this.#scheduled) {
      this.#scheduled = true;
      requestAnimationFrame(() => this.#draw());
    }
  }

  /** Shows the end of the timeline. A person who reads the changes keeps their place. */
  followTimeline() {
    if (this.#view !== "changes") this.list.toEnd();
  }

  nextView() {
    const at = this.tabs.findIndex(({ name }) => name === this.#view);
    this.#choose(this.tabs[(at + 1) % this.tabs.length].name);
  }

  #choose(view) {
    keep(this.#session.name, "view", (this.#view = view));
    this.#pinned = null;
    if (view === "changes") this.review.open();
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
    this.#list(source, rows, null);
    this.search.update(source ? timeline.rows : rows);
    this.#say(
      problem ? `This may not be all: ${problem}.` : isWhole ? "" : "Loading…",
      rows.length || NOTHING[this.#view],
    );
  }

  #drawChanges() {
    const { name } = this.#session;
    this.review.update(this.#session, this.#history);
    const { rows, isLoading } = this.review;
    this.#list(rows.length ? `changes ${name}` : null, rows, { index: 0, shift: 0 });
    this.search.update(rows);
    this.#say(isLoading ? "Loading…" : "", rows.length);
  }

  /** `otherwise` is the place to open at in a view that has none kept. */
  #list(source, rows, otherwise) {
    const before = this.#shown;
    const { name } = this.#session;
    this.#shown = { source, name, view: this.#view };
    if (source === before.source && this.#view === before.view) return this.list.show(rows);
    const place = recallPlace(name, this.#view, rows);
    if (place !== undefined) return this.list.show(rows, place);
    // A new view of the same rows opens where the reader is.
    this.list.show(rows, source === before.source ? undefined : otherwise);
  }

  #say(doubt, ifEmpty) {
    setText($("#doubt"), doubt);
    setText($("#nothing"), doubt || typeof ifEmpty !== "string" ? "" : ifEmpty);
  }

  #noteLayout() {
    const { following } = this.list;
    const isTimeline = this.#shown.source === this.#history?.timeline;
    const fits = this.scroller.scrollHeight <= this.scroller.clientHeight;
    $("#latest").hidden = !isTimeline || following || fits;
    this.#keepPlace();
  }

  #keepPlace() {
    const { source, name, view } = this.#shown;
    if (source) keepPlace(name, view, this.list);
  }

  #rowView(row) {
    const { found, current, match } = this.search;
    return rowView(row, {
      found,
      current,
      match,
      view: this.#view,
      review: this.review,
      folder: this.#session.folder,
      isFolded: (turn) => isFolded(turn, this.#view),
      redraw: () => this.list.refold(row, () => this.#draw()),
    });
  }

  async #showMatch() {
    const { current } = this.search;
    this.list.redraw();
    if (!current) return;
    await this.search.expose();
    if (current !== this.search.current) return;
    this.#pinned = current;
    this.#draw();
    const node = this.list.draw(current);
    await Promise.resolve(); // A row that was just drawn first scrolls back to where it was.
    const mark = $("mark.here", node) ?? $("mark", node);
    (mark ?? node).scrollIntoView({ block: "center" });
  }
}
