// The open permission requests, questions and plans of the chosen session, each as a form.

import { beforeRetry, get, post } from "./api.js";
import { inputSections } from "./calls.js";
import { arrange, el } from "./dom.js";
import { plural } from "./format.js";
import { hasOptions, questionFields } from "./questions.js";
import { sectionView } from "./section.js";
import { oneLine } from "./text.js";

const SHORT_REQUEST_LINES = 8;
const WORDING = {
  question: { title: "Claude has a question", yes: "Answer", no: "Decline", hint: "Why not? (optional)" },
  plan: { title: "Claude has a plan", yes: "Approve plan", no: "Keep planning", hint: "What should change?" },
  tool: { yes: "Allow", no: "Deny", hint: "Reason for denying (optional)" },
};

export class Approvals {
  #name = "";
  #cards = new Map(); // kept by id, so that a half-filled form survives a refresh
  #asked = 0;

  constructor(container, focusElsewhere) {
    this.container = container;
    this.focusElsewhere = focusElsewhere;
  }

  async refresh(name) {
    const ticket = ++this.#asked;
    if (name !== this.#name) this.#show([]);
    this.#name = name;
    while (name && ticket === this.#asked) {
      const open = await get(name, "approvals").catch(beforeRetry);
      if (open && ticket === this.#asked) return this.#show(open);
    }
  }

  focus() {
    this.container.firstElementChild?.focus();
  }

  #show(open) {
    const hadFocus = this.container.contains(document.activeElement);
    this.#cards = new Map(open.map((a) => [a.id, this.#cards.get(a.id) ?? this.#card(this.#name, a)]));
    arrange(this.container, [...this.#cards.values()]);
    if (!hadFocus || this.container.contains(document.activeElement)) return;
    if (open.length) this.focus();
    else this.focusElsewhere();
  }

  #card(name, { id, tool, input, kind: asked }) {
    const kind = asked === "question" && !hasOptions(input) ? "tool" : (asked ?? "tool");
    const words = WORDING[kind];
    const questions = kind === "question" && questionFields(input.questions);
    const shown = kind === "plan" ? { ...input } : input;
    if (kind === "plan") delete shown.planFilePath;
    const sections = questions ? [] : inputSections(shown);
    // Where scroll bars are hidden, nothing else would say that more follows below the fold.
    const lines = sections.reduce((sum, { text }) => sum + text.split("\n").length, 0);
    const length = lines > SHORT_REQUEST_LINES && el("small", {}, plural(lines, "line"));
    const problem = el("p.failure", { role: "alert" });
    const reason = el("input", { placeholder: words.hint, ariaLabel: words.hint, autocomplete: "off" });

    const decide = async (decision, event) => {
      // The second half of a double click could land on the next request.
      if (event.detail > 1 || event.repeat) return;
      try {
        const more =
          decision === "deny" ? { message: reason.value } : questions && { answers: questions.read() };
        await post(name, `approvals/${id}`, { decision, ...more });
        this.refresh(this.#name);
      } catch (error) {
        problem.textContent = error.message;
      }
    };
    const onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing || event.target.tagName !== "INPUT") return;
      event.preventDefault();
      decide(event.target === reason ? "deny" : "allow", event);
    };
    const button = (shape, decision, label) =>
      el(shape, { type: "button", onclick: (event) => decide(decision, event) }, label);

    return el(
      "form.approval",
      { tabIndex: -1, ariaLabel: words.title ?? `Allow ${tool}?`, onkeydown },
      el("h2", {}, words.title ?? ["Allow ", oneLine(tool), "?"], length),
      el("div.request", {}, questions ? questions.nodes : sections.map((s) => sectionView(s))),
      problem,
      el(
        "div.actions",
        {},
        button("button.primary", "allow", words.yes),
        button("button", "deny", words.no),
        reason,
      ),
    );
  }
}
