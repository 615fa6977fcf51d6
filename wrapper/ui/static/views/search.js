// Finds text in every loaded row, drawn or not, folded or not.

import { uncoloured } from "../model/ansi.js";
import { answersInProse, resultText } from "../model/calls.js";
import { FIELD } from "../model/vocabulary.js";
import { $, setText } from "../widgets/dom.js";
import { withoutMarkup } from "../widgets/markdown.js";
import { isInProse } from "./rows.js";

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
            this.#verdicts[index] = matches(row, found);
          }
          return this.#verdicts[index];
        });
    this.#report();
  }

  /** The place that was reached stays. */
  end() {
    if (!this.input.value) return;
    this.input.value = "";
    this.#start();
  }

  #start() {
    clearTimeout(this.typing);
    this.typing = 0;
    const query = this.input.value;
    const literal = query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    this.found = query.trim()
      ? RegExp(
          literal.replace(/\s+/g, (_, at) => (at ? "\\s+" : "\\s")),
          "i",
        )
      : null;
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

/** Both as it was written and as it is shown. */
function matches(row, found) {
  const { text = "", result, input } = row;
  const output = result && resultText(row);
  if (holds([text, row.tool, row.path, input, output], found)) return true;
  const prose = [isInProse(row) && text, input?.[FIELD.plan], result && answersInProse(row) && output];
  if (prose.some((markdown) => typeof markdown === "string" && found.test(withoutMarkup(markdown))))
    return true;
  return [text, output].some((raw) => raw?.includes("\x1b") && found.test(uncoloured(raw)));
}

function holds(value, found) {
  if (typeof value !== "object") return value !== undefined && found.test(value);
  return value !== null && Object.values(value).some((inner) => holds(inner, found));
}
