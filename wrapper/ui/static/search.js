// Finds text in every loaded row, drawn or not, folded or not.

import { $, setText } from "./dom.js";

const TYPING_MILLISECONDS = 120;

export class Search {
  found = null; // the pattern
  current = null; // the row
  #rows = [];
  #matches = [];
  #checked = []; // the version of each row when it was last searched
  #verdicts = [];

  constructor(form, onMove) {
    this.form = form;
    this.input = $("input", form);
    this.onMove = onMove;
    this.input.oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.#start(), TYPING_MILLISECONDS);
    };
    this.input.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if (this.typing) this.#start();
      else this.#move(event.shiftKey ? 1 : -1);
    };
    form.elements.older.onclick = () => this.#move(-1);
    form.elements.newer.onclick = () => this.#move(1);
  }

  /** Takes in new and changed rows. */
  update(rows) {
    if (rows !== this.#rows) [this.#rows, this.#checked, this.current] = [rows, [], null];
    const { found } = this;
    this.#matches = !found
      ? []
      : rows.filter((row, index) => {
          if (this.#checked[index] !== row.version) {
            this.#checked[index] = row.version;
            const output = row.result?.full_content ?? row.result?.content;
            this.#verdicts[index] = holds([row.text, row.tool, row.input, output], found);
          }
          return this.#verdicts[index];
        });
    this.#report();
  }

  #start() {
    clearTimeout(this.typing);
    this.typing = 0;
    const query = this.input.value;
    this.found = query ? new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i") : null;
    [this.#checked, this.current] = [[], null];
    this.update(this.#rows);
    this.#move(-1);
  }

  #move(step) {
    const at = this.current ? this.#matches.indexOf(this.current) : step < 0 ? 0 : -1;
    this.current = this.#matches.at((at + step) % this.#matches.length) ?? null;
    this.#report();
    this.onMove();
  }

  #report() {
    const [place, count] = [this.#matches.indexOf(this.current) + 1, this.#matches.length];
    this.form.classList.toggle("active", Boolean(this.found));
    setText($("output", this.form), !this.found ? "" : count ? `${place} of ${count}` : "No match");
  }
}

function holds(value, found) {
  if (typeof value !== "object") return value !== undefined && found.test(value);
  return value !== null && Object.values(value).some((inner) => holds(inner, found));
}
