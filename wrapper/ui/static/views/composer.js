// The message box: send, queue, steer, run a slash command, interrupt. It is there in every state of a session.

import { call } from "../model/api.js";
import { isRunning } from "../model/roster.js";
import { keep, recall } from "../model/tab_storage.js";
import { HOLD_MILLISECONDS, hold } from "../widgets/click_guard.js";
import { $, setText } from "../widgets/dom.js";

const COMMAND = /^\/[a-z][\w:-]*(\s|$)/i;

export class Composer {
  #session = null;
  #outbox = null;
  #notices = new Map(); // for each session
  #refusedAsEnded = new Set(); // the sessions whose notice a restart makes untrue
  #turnReplacedAt = -Infinity;

  constructor(form, onSent) {
    this.form = form;
    this.box = $("textarea", form);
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
    this.box.oninput = () => this.#write(this.box.value);
    this.box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      if (event.repeat) return; // it would send words that have just come back
      if (!(event.ctrlKey || event.metaKey) || !this.#session.turnId) form.requestSubmit();
      else if (!this.#isTurnNew()) this.#send("steer");
    };
  }

  show(session, outbox) {
    const before = this.#session;
    [this.#session, this.#outbox] = [session, outbox];
    if (session.name !== before?.name) this.box.value = recall(session.name, "draft", "");
    if (isRunning(session) && this.#refusedAsEnded.delete(session.name)) this.#notices.delete(session.name);
    if (session.turnId !== before?.turnId) {
      for (const control of this.form.querySelectorAll(".acts")) hold(control);
      if (before?.turnId && before.name === session.name) this.#turnReplacedAt = performance.now();
    }
    // Words that come back must not mix with others that are being written.
    const returned = outbox.entries.filter(({ state, isShelved }) => state === "returned" && !isShelved);
    if (this.box.value) returned.forEach((entry) => outbox.shelve(entry));
    else if (returned.length) this.takeBack(returned);
    this.#draw();
  }

  takeBack(entries) {
    const texts = [this.box.value, ...entries.map(({ text }) => text)];
    this.#write(texts.filter(Boolean).join("\n\n"), entries.at(-1).why);
    entries.forEach((entry) => this.#outbox.remove(entry));
  }

  /** Sends a message that was written elsewhere, and leaves the draft alone. Returns whether it went. */
  sendBeside(text) {
    this.box.focus(); // the button that sends it is about to go
    if (this.#refusesAsEnded()) return false;
    this.#outbox.add("text", text);
    this.onSent();
    return true;
  }

  /** Ends the turn that is shown, and no other. */
  interrupt() {
    const { name, turnId } = this.#session;
    if (!turnId || this.#isTurnNew()) return;
    call("DELETE", name, `messages/${turnId}`).catch((error) => this.sayFailed(name, "interrupted", error));
  }

  sayFailed(name, done, { mayHaveArrived, message }) {
    this.say(name, `${mayHaveArrived ? "May yet be" : "Not"} ${done}: ${message}.`);
  }

  say(name, notice) {
    this.#notices.set(name, notice);
    this.#draw();
  }

  /** A key that is pressed just as one turn follows another was meant for the earlier one. */
  #isTurnNew() {
    const isNew = performance.now() - this.#turnReplacedAt < HOLD_MILLISECONDS;
    if (isNew) this.sayFailed(this.#session.name, "done", { message: "another turn has just begun" });
    return isNew;
  }

  #refusesAsEnded() {
    if (isRunning(this.#session)) return false;
    const { name } = this.#session;
    this.#refusedAsEnded.add(name);
    this.sayFailed(name, "sent", { message: `${name} is not running` });
    return true;
  }

  #send(kind) {
    const text = this.box.value;
    this.box.focus();
    if (!text.trim() || this.#refusesAsEnded()) return;
    this.#write("");
    this.#outbox.add(kind, text);
    this.onSent();
  }

  #write(text, notice = "") {
    if (this.box.value !== text) this.box.value = text;
    keep(this.#session.name, "draft", text);
    this.#notices.set(this.#session.name, notice);
    this.#draw();
  }

  #draw() {
    const { name, state, turnId, turnsQueued } = this.#session;
    const { send, steer, words, interrupt } = this.form.elements;
    const isCommand = COMMAND.test(this.box.value);
    this.box.placeholder = `Message ${name}`;
    this.box.rows = Math.min(8, this.box.value.split("\n", 8).length);
    // A button that does not apply keeps its place, so that no other slides under the pointer.
    interrupt.classList.toggle("absent", !turnId);
    steer.classList.toggle("absent", !turnId);
    words.hidden = !isCommand;
    send.disabled = !isRunning(this.#session);
    setText(send, isCommand ? "Run command" : state === "ready" || send.disabled ? "Send" : "Queue");
    setText($(".outcome", this.form), turnsQueued && !isCommand ? `${turnsQueued} queued` : "");
    setText($("#notice"), this.#notices.get(name) ?? "");
  }
}
