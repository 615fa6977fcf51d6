// The message box: send, queue, steer, run a slash command, interrupt.

import { post } from "./api.js";
import { $, setText } from "./dom.js";
import { isRunning } from "./roster.js";

const COMMAND = /^\/[a-z][\w:-]*(\s|$)/i;

export class Composer {
  #session = null;
  #drafts = new Map();
  #attempt = null; // the last send that may have arrived, so that trying again cannot start a second turn
  #busy = false;

  constructor(form, onSent) {
    this.form = form;
    this.box = $("textarea", form);
    this.outcome = $(".outcome", form);
    this.onSent = onSent;
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#send(COMMAND.test(this.box.value) ? "command" : "text");
    };
    form.elements.words.onclick = () => this.#send("text");
    form.elements.steer.onclick = () => this.#send("steer");
    form.elements.interrupt.onclick = () => {
      this.interrupt();
      this.box.focus(); // the button is about to go
    };
    this.box.oninput = () => {
      this.#say("");
      this.#draw();
    };
    this.box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      if ((event.ctrlKey || event.metaKey) && this.#session.turnId) this.#send("steer");
      else form.requestSubmit();
    };
  }

  show(session) {
    if (session.name !== this.#session?.name) {
      this.#drafts.set(this.#session?.name, this.box.value);
      this.box.value = this.#drafts.get(session.name) ?? "";
      this.#say("");
    }
    this.#session = session;
    this.#draw();
  }

  interrupt() {
    post(this.#session.name, "interrupt").catch((error) => this.#say(`Not interrupted: ${error.message}`));
  }

  async #send(kind) {
    const [{ name }, text] = [this.#session, this.box.value];
    if (!text.trim() || this.#busy) return;
    const what = JSON.stringify([name, kind, text]);
    if (this.#attempt?.what !== what) this.#attempt = { what, key: crypto.randomUUID() };
    this.#busy = true;
    try {
      if (kind === "steer") await post(name, "steer", { text });
      else
        await post(name, "messages", { [kind]: text, queue: true }, { "Idempotency-Key": this.#attempt.key });
      this.#attempt = null;
      this.#drafts.delete(name);
      if (this.#session.name === name && this.box.value.startsWith(text)) {
        this.box.value = this.box.value.slice(text.length);
      }
      this.#say("");
      this.box.focus();
      this.onSent();
    } catch (error) {
      this.#say(`Not sent: ${error.message}`);
    }
    this.#busy = false;
    this.#draw();
  }

  #say(problem) {
    this.problem = problem;
    this.outcome.classList.toggle("failure", Boolean(problem));
    const queued = this.#session?.turnsQueued;
    setText(this.outcome, problem || (queued ? `${queued} queued` : ""));
  }

  #draw() {
    const { name, state, turnId } = this.#session;
    const { send, steer, words, interrupt } = this.form.elements;
    const isCommand = COMMAND.test(this.box.value);
    this.box.placeholder = `Message ${name}`;
    this.box.rows = Math.min(8, this.box.value.split("\n", 8).length);
    this.form.hidden = !isRunning(this.#session);
    interrupt.hidden = !turnId;
    steer.hidden = !turnId || !this.box.value;
    words.hidden = !isCommand;
    setText(send, isCommand ? "Run command" : state === "ready" ? "Send" : "Queue");
    this.#say(this.problem);
  }
}
