// One permission request, question or plan, as a form.

import { call } from "../model/api.js";
import { inputSections } from "../model/calls.js";
import { decision } from "../model/row.js";
import { FIELD } from "../model/vocabulary.js";
import { el, isTextField, setText } from "../widgets/dom.js";
import { onceInView } from "../widgets/in_view.js";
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
  #words;
  #wasInView = false;
  #sent = new Set(); // the decisions that may have reached the session
  state = "open"; // then "deciding" and "answered", or "closed" by anything but this form

  constructor(name, approval, onOutcome) {
    Object.assign(this, { name, approval, onOutcome });
    const { tool, input, kind: asked, rule, ruleEffect, saveEffect } = approval;
    const kind = asked === "question" && !hasOptions(input) ? "tool" : (asked ?? "tool");
    const words = WORDING[kind];
    const server = asked === "question" && input.server; // of MCP
    const title = server ? `${server} has a question` : (words.title ?? `Allow ${tool}?`);
    this.questions = kind === "question" && questionFields(input);
    this.#words = words;
    this.asker = el("span.asker");
    this.standing = el("small");
    this.problem = el("p.failure", { role: "alert" });
    this.note = el("input", { placeholder: words.hint, ariaLabel: words.hint, autocomplete: "off" });

    const request = el("div.request", {}, this.questions?.nodes ?? requestNodes(approval, kind));
    onceInView(request, () => {
      this.#wasInView = true;
      this.#enableButtons();
    });

    const button = (shape, label, choice) => {
      const properties = { type: "button", value: choice.decision, onclick: () => this.#decide(choice) };
      return el(`${shape}.acts`, properties, label);
    };
    this.node = el(
      "form.approval",
      { tabIndex: -1, ariaLabel: title, onkeydown: (event) => this.#key(event) },
      el("header", {}, el("h2", {}, exactLine(title)), this.asker, this.standing),
      warnings(approval).map((warning) => el("p.warning", {}, exact(warning))),
      withMoreSign(request),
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
          el("small", {}, exact(ruleEffect || "until Claude Code exits")),
        ),
      saveEffect &&
        el(
          "div.always",
          {},
          button("button", "Save for the repository", { decision: "allow", always: true, save: true }),
          el("small", {}, exact(saveEffect)),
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
    this.#enableButtons();
  }

  /** A card can be cut off by a small window or by other cards, with only its buttons showing. */
  #enableButtons() {
    for (const button of this.node.querySelectorAll(".acts")) {
      button.disabled = this.state === "closed" || (button.value === "allow" && !this.#wasInView);
    }
  }

  /** What came of the request, for someone who does not know whether their answer counted. */
  outcome(result) {
    const fate = `The request was ${decision({ result })}.`;
    const lost = [...this.#sent].filter((sent) => sent !== result.decision);
    const names = lost.map((sent) => (sent === "allow" ? this.#words.yes : this.#words.no));
    return names.length ? `${fate} Your “${names.join("” and “")}” came too late.` : fate;
  }

  #key(event) {
    if (event.key !== "Enter" || event.isComposing || event.target.tagName !== "INPUT") return;
    event.preventDefault();
    if (event.repeat) return;
    // A note goes with either answer, so Enter there cannot know which one is meant.
    const { yes, no } = this.#words;
    if (event.target === this.note)
      setText(this.problem, `Choose ${yes} or ${no}. The note goes with either.`);
    else if (this.questions) this.#decide({ decision: "allow" });
  }

  async #decide(choice) {
    if (this.state !== "open") return;
    this.state = "deciding";
    try {
      const answers = this.questions && choice.decision === "allow" ? this.questions.read() : undefined;
      const body = { ...choice, answers, message: this.note.value };
      this.#sent.add(choice.decision);
      await call("POST", this.name, `approvals/${this.approval.id}`, { body });
      this.state = "answered";
      this.onOutcome();
    } catch (error) {
      this.state = "open";
      if (error.status === 400) this.#sent.delete(choice.decision);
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
