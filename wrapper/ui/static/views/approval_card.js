// One permission request, question or plan, as a form.

import { call } from "../model/api.js";
import { inputSections } from "../model/calls.js";
import { FIELD } from "../model/vocabulary.js";
import { el, isTextField, setText } from "../widgets/dom.js";
import { withMoreSign } from "../widgets/more_sign.js";
import { exact, exactLine, setLine } from "../widgets/safe_text.js";
import { sectionView } from "../widgets/section.js";
import { hasOptions, questionFields } from "./questions.js";

const WORDING = {
  question: {
    title: "Claude has a question",
    yes: "Answer",
    no: "Decline",
    hint: "Why not? Or a note (optional)",
  },
  plan: { title: "Claude has a plan", yes: "Approve plan", no: "Keep planning", hint: "What should change?" },
  tool: { yes: "Allow", no: "Deny", hint: "Reason for denying, or a note (optional)" },
};

export class Card {
  state = "open"; // then "deciding" and "answered", or "closed" by anything but this form

  constructor(name, approval, onOutcome) {
    Object.assign(this, { name, approval, onOutcome });
    const { tool, input, kind: asked, rule } = approval;
    const kind = asked === "question" && !hasOptions(input) ? "tool" : (asked ?? "tool");
    const words = WORDING[kind];
    const server = asked === "question" && input.server; // of MCP
    const title = server ? `${server} has a question` : (words.title ?? `Allow ${tool}?`);
    this.questions = kind === "question" && questionFields(input);
    this.asker = el("span.asker");
    this.standing = el("small");
    this.problem = el("p.failure", { role: "alert" });
    this.note = el("input", { placeholder: words.hint, ariaLabel: words.hint, autocomplete: "off" });

    const button = (shape, label, decision) =>
      el(`${shape}.acts`, { type: "button", onclick: () => this.#decide(decision) }, label);
    this.node = el(
      "form.approval",
      { tabIndex: -1, ariaLabel: title, onkeydown: (event) => this.#key(event) },
      el("header", {}, el("h2", {}, exactLine(title)), this.asker, this.standing),
      warnings(approval).map((warning) => el("p.warning", {}, exact(warning))),
      withMoreSign(
        el("div.request", {}, this.questions ? this.questions.nodes : requestNodes(approval, kind)),
      ),
      this.problem,
      el(
        "div.actions",
        {},
        button("button.primary", words.yes, { decision: "allow" }),
        button("button", words.no, { decision: "deny" }),
        this.note,
      ),
      rule &&
        el(
          "div.always",
          {},
          button("button", "Always allow", { decision: "allow", always: true }),
          withMoreSign(el("div.rule", {}, el("div", {}, exact(rule)))),
        ),
    );
    this.node.onsubmit = (event) => event.preventDefault();
    this.fields = [...this.node.querySelectorAll("input")];
  }

  /** What each field holds: words, or whether it is ticked. */
  get values() {
    return this.fields.map((field) => (isTextField(field) ? field.value : field.checked));
  }

  set values(values) {
    values.forEach((value, at) => (this.fields[at][typeof value === "string" ? "value" : "checked"] = value));
  }

  get isTypedIn() {
    return this.node.contains(document.activeElement) && isTextField(document.activeElement);
  }

  describe(asker, others) {
    const isClosed = this.state === "closed";
    setLine(this.asker, asker ? `Subagent · ${asker}` : "");
    setText(this.standing, isClosed ? "This request has closed" : others ? `${others} more waiting` : "");
    this.node.classList.toggle("closed", isClosed);
    for (const button of this.node.querySelectorAll(".acts")) button.disabled = isClosed;
  }

  #key(event) {
    if (event.key !== "Enter" || event.isComposing || event.target.tagName !== "INPUT") return;
    event.preventDefault();
    if (!event.repeat) this.#decide({ decision: event.target === this.note ? "deny" : "allow" });
  }

  async #decide(decision) {
    if (this.state !== "open") return;
    this.state = "deciding";
    try {
      const answers = this.questions && decision.decision === "allow" ? this.questions.read() : undefined;
      const body = { ...decision, answers, message: this.note.value };
      await call("POST", this.name, `approvals/${this.approval.id}`, { body });
      this.state = "answered";
      this.onOutcome();
    } catch (error) {
      this.state = "open";
      setText(
        this.problem,
        error.mayHaveArrived ? `Your answer may yet arrive: ${error.message}.` : error.message,
      );
      this.onOutcome(error);
    }
  }
}

function requestNodes({ input, overwrites }, kind) {
  const shown = { ...input };
  if (kind === "plan") delete shown[FIELD.planPath];
  return inputSections(shown, !overwrites).map((section) => sectionView(section));
}

function warnings({ overwrites, secrets }) {
  return [
    overwrites && "This overwrites a file that exists.",
    secrets?.length && `This uses the real value of ${secrets.join(", ")}.`,
  ].filter(Boolean);
}
