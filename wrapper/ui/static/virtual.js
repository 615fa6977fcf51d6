// A list of any length that keeps only the rows near the view in the DOM. Unseen rows have a guessed height.

import { arrange } from "./dom.js";

const GUESSED_HEIGHT = 40;
const MARGIN = 500; // pixels drawn above and below the view

export class VirtualList {
  #rows = [];
  #offsets = [0]; // each row's top, and then the whole height
  #drawn = new Map(); // row -> {node, version}
  #target = null; // the row to bring into view at the next layout
  #scheduled = false;
  #scrollTop = 0;
  following = true;

  constructor(scroller, view, onLayout) {
    this.scroller = scroller;
    this.content = scroller.firstElementChild;
    this.view = view;
    this.onLayout = onLayout;
    this.sizes = new ResizeObserver(() => this.schedule());
    this.sizes.observe(scroller);
    scroller.addEventListener("scroll", () => this.layout(), { passive: true });
    // The browser would glide there, and measuring rows on the way ends a glide early.
    scroller.addEventListener("keydown", (event) => {
      const pages = { PageUp: -0.9, PageDown: 0.9, Home: -1e6 }[event.key];
      if (event.target.matches(".body") || !(pages || event.key === "End")) return;
      event.preventDefault();
      if (pages) scroller.scrollTop = Math.max(0, scroller.scrollTop + pages * scroller.clientHeight);
      else this.toEnd();
    });
  }

  show(rows) {
    if (rows !== this.#rows) {
      this.#rows = rows;
      this.#offsets = [0];
      this.toEnd();
    }
    this.schedule();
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
    for (const drawn of this.#drawn.values()) drawn.version = -1;
    this.schedule();
  }

  toEnd() {
    this.following = true;
    this.#scrollTop = this.scroller.scrollTop;
    this.schedule();
  }

  /** Returns the row's node, drawn but not necessarily in view. */
  draw(row) {
    this.following = false;
    this.#scrollTop = this.scroller.scrollTop;
    if (!this.#drawn.has(row)) this.#target = row;
    this.layout();
    return this.#drawn.get(row)?.node;
  }

  /** Redraws a row that a person folded or unfolded, leaving it under their pointer. */
  refold(row) {
    this.draw(row);
    if (this.#atEnd()) this.toEnd();
  }

  /** Moves the focus by rows, starting from the last one in view. */
  step(count) {
    const [focused] = [...this.#drawn].find(([, { node }]) => node.contains(document.activeElement)) ?? [];
    const lastInView = this.#indexAt(this.scroller.scrollTop + this.scroller.clientHeight - 1);
    const row = this.#rows[focused ? focused.index + count : lastInView];
    const node = row && this.draw(row);
    (node?.querySelector(".summary") ?? node)?.focus();
  }

  layout() {
    const { scrollTop, clientHeight } = this.scroller;
    const rows = this.#rows;
    if (scrollTop !== this.#scrollTop) {
      // Only moving up leaves the end: the view also moves when rows or the window change size.
      this.following = this.#atEnd() || (this.following && scrollTop > this.#scrollTop);
    }
    this.#addUp(this.#offsets.length - 1);

    // The anchor keeps its place on the screen while guesses are replaced by measurements.
    const anchor = this.#target?.index ?? this.#anchorAt(scrollTop, clientHeight);
    const shift = this.#target ? -clientHeight / 3 : scrollTop - this.#offsets[anchor];
    const top = () => (this.following ? this.#offsets.at(-1) - clientHeight : this.#offsets[anchor] + shift);
    this.#target = null;

    const first = this.#indexAt(top() - MARGIN);
    const shown = rows.slice(first, this.#indexAt(top() + clientHeight + MARGIN) + 1);
    this.#mount(shown);
    this.content.style.height = `${this.#offsets.at(-1)}px`;
    let resized = false;
    for (const row of shown) {
      const { height } = this.#drawn.get(row).node.getBoundingClientRect();
      if (height && height !== row.height) [row.height, resized] = [height, true];
    }
    if (resized) this.#addUp(first);
    this.content.style.height = `${this.#offsets.at(-1)}px`;
    this.content.style.paddingTop = `${this.#offsets[first]}px`;
    if (Math.abs(top() - this.scroller.scrollTop) >= 1) this.scroller.scrollTop = top();
    this.#scrollTop = this.scroller.scrollTop;
    this.onLayout();
  }

  #atEnd() {
    const { scrollTop, clientHeight, scrollHeight } = this.scroller;
    return scrollHeight - scrollTop - clientHeight < 1;
  }

  #mount(shown) {
    const before = this.#drawn;
    const focused = this.content.contains(document.activeElement) && document.activeElement;
    let heir = this.scroller;
    this.#drawn = new Map();
    for (const row of shown) {
      let drawn = before.get(row);
      if (drawn?.version !== row.version) {
        const hadFocus = focused && drawn?.node.contains(focused);
        drawn = { node: this.view(row), version: row.version };
        this.sizes.observe(drawn.node);
        if (hadFocus) heir = drawn.node.querySelector(".summary") ?? drawn.node;
      }
      this.#drawn.set(row, drawn);
    }
    arrange(
      this.content,
      shown.map((row) => this.#drawn.get(row).node),
    );
    for (const { node } of before.values()) if (!node.isConnected) this.sizes.unobserve(node);
    if (focused && !focused.isConnected) heir.focus({ preventScroll: true });
  }

  /** The first row in view that is on the screen already, if any is. */
  #anchorAt(scrollTop, height) {
    const first = this.#indexAt(scrollTop);
    const inView = this.#rows.slice(first, this.#indexAt(scrollTop + height) + 1);
    return inView.find((row) => this.#drawn.has(row))?.index ?? first;
  }

  #addUp(from) {
    const [rows, offsets] = [this.#rows, this.#offsets];
    for (let i = from; i < rows.length; i++) offsets[i + 1] = offsets[i] + (rows[i].height ?? GUESSED_HEIGHT);
  }

  #indexAt(y) {
    let [low, high] = [0, this.#rows.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.#offsets[middle] <= y) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
