// A list of any length that keeps only the rows near the view in the DOM. Unseen rows have a guessed height.
// The rows' `index` rises, and may have holes.

import { arrange } from "./dom.js";

const GUESSED_HEIGHT = 40;
const MARGIN = 500; // pixels drawn above and below the view
const MAX_SELECTED_ROWS = 5000;

/** The last position for which this holds, or 0. */
function lastWhere(length, holds) {
  let [low, high] = [0, length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (holds(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

export class VirtualList {
  #rows = [];
  #offsets = [0]; // each row's top, and then the whole height
  #drawn = new Map(); // row -> {node, version}
  #scheduled = false;
  #scrollTop = 0;
  // Only the reader moves this. It outlasts a row that is too short for it for a while, as prose is until parsed.
  #place = null;
  following = true;

  constructor(scroller, view, onLayout) {
    this.scroller = scroller;
    this.content = scroller.firstElementChild;
    this.view = view;
    this.onLayout = onLayout;
    this.sizes = new ResizeObserver(() => this.schedule());
    this.sizes.observe(scroller);
    scroller.addEventListener("scroll", () => this.layout(), { passive: true });
    document.addEventListener("selectionchange", () => this.schedule());
    // The browser would glide there, and measuring rows on the way ends a glide early.
    scroller.addEventListener("keydown", (event) => {
      const pages = { PageUp: -0.9, PageDown: 0.9, Home: -1e6 }[event.key];
      if (event.target.matches(".body") || !(pages || event.key === "End")) return;
      event.preventDefault();
      if (pages) scroller.scrollTop = Math.max(0, scroller.scrollTop + pages * scroller.clientHeight);
      else this.toEnd();
    });
  }

  /** `{row, index, shift}`: the row that the reader is at, and how far its top is above the view. */
  get place() {
    return this.#place && { ...this.#place, row: this.#rows[this.#positionOf(this.#place)] };
  }

  get rowsInView() {
    const { scrollTop, clientHeight } = this.scroller;
    return this.#rows.slice(this.#positionAt(scrollTop), this.#positionAt(scrollTop + clientHeight) + 1);
  }

  /** `place` is `{index, shift}`, null for the end, or left out to stay. */
  show(rows, place) {
    this.#noteScroll();
    if (place === undefined) this.#followSuccessor();
    else {
      this.following = !place;
      this.#place = place;
    }
    this.#rows = rows;
    this.#offsets.length = rows.length + 1;
    this.#addUp(0);
    this.layout();
  }

  schedule() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.layout();
    });
  }

  redraw() {
    for (const drawn of this.#drawn.values()) drawn.isStale = true;
    this.schedule();
  }

  toEnd() {
    this.following = true;
    this.#scrollTop = this.scroller.scrollTop;
    this.schedule();
  }

  /** Returns the row's node, drawn but not necessarily in view. */
  draw(row) {
    this.#stopFollowing();
    if (!this.#drawn.has(row)) this.#place = { index: row.index, shift: -this.scroller.clientHeight / 3 };
    this.layout();
    this.#place = this.#measurePlace();
    return this.#drawn.get(row)?.node;
  }

  /** Has `update` show a row that a person folded or unfolded, and leaves it under their pointer. */
  refold(row, update) {
    this.#stopFollowing();
    // A heading that sticks to the top can be clicked from deep inside its row.
    if (this.#place?.index === row.index) this.#place.shift = Math.min(this.#place.shift, 0);
    this.#drawn.get(row).isStale = true;
    update();
    if (this.#atEnd()) this.toEnd();
  }

  /** Moves the focus by rows, starting from the last one in view. */
  step(count) {
    const focused = this.#rowHolding(document.activeElement);
    const lastInView = this.#positionAt(this.scroller.scrollTop + this.scroller.clientHeight - 1);
    const row = this.#rows[focused ? this.#positionOf(focused) + count : lastInView];
    const node = row && this.draw(row);
    (node?.querySelector(".summary, .fold") ?? node)?.focus();
  }

  /** The reader's row stays where it is on the screen, while guesses are replaced by measurements. */
  layout() {
    this.#noteScroll();
    const { clientHeight } = this.scroller;
    const offsets = this.#offsets;
    const anchor = this.#place ? this.#positionOf(this.#place) : 0;
    // Where the reader's row is not among these, the one before it stands in.
    const isExact = this.#place && this.#rows[anchor]?.index === this.#place.index;
    const shift = isExact ? this.#place.shift : 0;
    const end = () => offsets.at(-1) - clientHeight;
    const top = () => (this.following ? end() : Math.min(end(), offsets[anchor] + shift));

    let first = this.#positionAt(top() - MARGIN);
    let last = this.#positionAt(top() + clientHeight + MARGIN);
    // The reader's row may be far taller than its guessed height, and only drawing it tells.
    if (isExact && !this.following) first = Math.min(first, anchor);
    const ends = this.#selectionEnds();
    const [from, to] = [Math.min(first, ...ends), Math.max(last, ...ends)];
    if (!getSelection().isCollapsed && to - from < MAX_SELECTED_ROWS) [first, last] = [from, to];
    const shown = this.#rows.slice(first, last + 1);
    this.#mount(first, shown, ends);

    this.content.style.height = `${offsets.at(-1)}px`;
    let resized = false;
    for (const row of shown) {
      const { height } = this.#drawn.get(row).node.getBoundingClientRect();
      if (height && height !== row.height) [row.height, resized] = [height, true];
    }
    if (resized) this.#addUp(first);
    this.content.style.height = `${offsets.at(-1)}px`;
    this.content.style.paddingTop = `${offsets[first]}px`;
    if (Math.abs(top() - this.scroller.scrollTop) >= 1) this.scroller.scrollTop = top();
    this.#scrollTop = this.scroller.scrollTop;
    if (this.following || !isExact) this.#place = this.#measurePlace();
    this.onLayout();
  }

  #noteScroll() {
    const { scrollTop } = this.scroller;
    if (scrollTop === this.#scrollTop) return;
    // Only moving up leaves the end: the view also moves when rows or the window change size.
    this.following = this.#atEnd() || (this.following && scrollTop > this.#scrollTop);
    this.#scrollTop = scrollTop;
    this.#place = this.#measurePlace();
  }

  /** By the first row in view that is on the screen already, since the others' heights are guesses. */
  #measurePlace() {
    const inView = this.rowsInView;
    const row = inView.find((each) => this.#drawn.has(each)) ?? inView[0];
    if (!row) return null;
    return { index: row.index, shift: this.scroller.scrollTop - this.#offsets[this.#positionOf(row)] };
  }

  /** A row that is being read can give way to its `successor`, which has the same words. */
  #followSuccessor() {
    const row = this.place?.row;
    if (row?.successor) this.#place = { ...this.#place, index: row.successor.index };
  }

  #stopFollowing() {
    this.following = false;
    this.#scrollTop = this.scroller.scrollTop;
    this.#place = this.#measurePlace();
  }

  #atEnd() {
    const { scrollTop, clientHeight, scrollHeight } = this.scroller;
    return scrollHeight - scrollTop - clientHeight < 1;
  }

  /** The positions of the rows where the selection starts and ends. A selection dies with their nodes. */
  #selectionEnds() {
    const { anchorNode, focusNode } = getSelection();
    const rows = [anchorNode, focusNode].map((node) => this.#rowHolding(node));
    return rows.flatMap((row) =>
      row && this.#rows[this.#positionOf(row)] === row ? this.#positionOf(row) : [],
    );
  }

  #mount(first, shown, ends) {
    const before = this.#drawn;
    const focused = this.content.contains(document.activeElement) && document.activeElement;
    const selected = getSelection().isCollapsed ? [] : ends;
    const positions = [...new Set([...shown.map((_, step) => first + step), ...ends])].sort((a, b) => a - b);
    let heir = this.scroller;
    this.#drawn = new Map();
    for (const position of positions) {
      const row = this.#rows[position];
      let drawn = before.get(row);
      if (!drawn || drawn.isStale || (drawn.version !== row.version && !selected.includes(position))) {
        const hadFocus = focused && drawn?.node.contains(focused);
        drawn = { node: this.view(row), version: row.version };
        this.sizes.observe(drawn.node);
        if (hadFocus) heir = drawn.node.querySelector(".summary, .fold") ?? drawn.node;
      }
      // A click's row is kept far out of view, in case Shift and another click select from there.
      drawn.node.classList.toggle("parked", position < first || position >= first + shown.length);
      this.#drawn.set(row, drawn);
    }
    const nodes = [...this.#drawn.values()].map(({ node }) => node);
    arrange(this.content, nodes);
    for (const { node } of before.values()) if (!node.isConnected) this.sizes.unobserve(node);
    // A field that moved into its row's new node has lost the focus on the way.
    if (focused) (focused.isConnected ? focused : heir).focus({ preventScroll: true });
  }

  #addUp(from) {
    const [rows, offsets] = [this.#rows, this.#offsets];
    for (let i = from; i < rows.length; i++) offsets[i + 1] = offsets[i] + (rows[i].height ?? GUESSED_HEIGHT);
  }

  #rowHolding = (inner) => [...this.#drawn].find(([, { node }]) => node.contains(inner))?.[0];
  #positionAt = (y) => lastWhere(this.#rows.length, (position) => this.#offsets[position] <= y);
  #positionOf = ({ index }) =>
    lastWhere(this.#rows.length, (position) => this.#rows[position].index <= index);
}
