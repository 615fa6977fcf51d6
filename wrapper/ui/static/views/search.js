// Finds text in every loaded row, drawn or not, folded or not.

import { uncoloured } from "../model/ansi.js";
import { answersInProse, resultText } from "../model/calls.js";
import { change } from "../model/row.js";
import { isInProse, sections } from "../model/row_sections.js";
import { FIELD } from "../model/vocabulary.js";
import { $, setText } from "../widgets/dom.js";
import { withoutMarkup } from "../widgets/markdown.js";
import { matchesIn, turnToMatch } from "../widgets/section.js";

const TYPING_MILLISECONDS = 120;

export class Search {
  found = null; // the pattern
  current = null; // the row
  match = null; // `{section, nth}` in that row, once it has been opened there
  #nth = 0; // which of the current row's matches
  #rows = [];
  #matching = [];
  #counts = new WeakMap(); // for each row, `{version, count}` as it was last searched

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
    if (rows !== this.#rows) {
      this.#rows = rows;
      this.current = this.match = null;
    }
    this.#matching = this.found ? rows.filter((row) => this.#countIn(row)) : [];
    this.#report();
  }

  /** Opens the current row at the part that holds the current match. */
  async expose() {
    const { current: row, found } = this;
    let nth = this.#nth;
    let match = null;
    for (const section of sections(row)) {
      const count = countOf(matchesIn(section, found));
      if (nth < count) {
        match = { section, nth: await turnToMatch(section, found, nth) };
        break;
      }
      nth -= count;
    }
    this.match = match;
    change(row, { open: true });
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
    this.#counts = new WeakMap();
    this.current = this.match = null;
    this.update(this.#rows);
    this.#move(-1);
  }

  #countIn(row) {
    if (this.#counts.get(row)?.version !== row.version)
      this.#counts.set(row, { version: row.version, count: countMatches(row, this.found) });
    return this.#counts.get(row).count;
  }

  #move(step) {
    const nth = this.#nth + step;
    if (this.current && nth >= 0 && nth < this.#countIn(this.current)) this.#nth = nth;
    else this.#moveToNextRow(step);
    this.#report();
    this.onMove();
  }

  #moveToNextRow(step) {
    const fromOutside = step < 0 ? 0 : -1;
    const at = this.current ? this.#matching.indexOf(this.current) : fromOutside;
    this.current = this.#matching.at((at + step) % this.#matching.length) ?? null;
    this.#nth = this.current && step < 0 ? this.#countIn(this.current) - 1 : 0;
  }

  #report() {
    let total = 0;
    let place = 0;
    for (const row of this.#matching) {
      if (row === this.current) place = total + this.#nth + 1;
      total += this.#countIn(row);
    }
    this.form.classList.toggle("active", Boolean(this.found));
    const tally = total ? `${place} of ${total}` : "No match";
    setText($("output", this.form), this.found ? tally : "");
  }
}

function countOf(iterator) {
  let count = 0;
  while (!iterator.next().done) count++;
  return count;
}

/** A row that matches only in its heading, or only as it was written, counts once. */
function countMatches(row, found) {
  if (row.isRepeated || !matches(row, found)) return 0;
  const counts = sections(row).map((section) => countOf(matchesIn(section, found)));
  return counts.reduce((sum, count) => sum + count, 0) || 1;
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
