// Turns events into rows. No DOM. Rows are only ever appended.

import { CallTracker } from "./call_tracker.js";
import { attachment, plural } from "./format.js";
import { Live } from "./live_words.js";
import { change, decision } from "./row.js";
import { FIELD, RECORD, RETRY_OPENING } from "./vocabulary.js";

const CHECK = "Check";

export class Timeline {
  rows = [];
  turns = new Map(); // each turn's first row, by its id
  calls = new CallTracker();
  live = new Live();
  size = 0; // in events
  complete = true; // whether it starts at the session's first event and has no hole
  #seq = 0;
  #openTurn = null;

  note(text, tone = "") {
    this.#push({ kind: "note", text, tone, turn: this.#openTurn });
  }

  gap(missing) {
    this.complete &&= !missing;
    const cause = missing
      ? `${plural(missing, "event")} no longer in the journal`
      : "the journal was replaced";
    this.note(`History is missing: ${cause}.`, "warning");
    this.#openTurn = null; // its end may be among them
  }

  addDelta(delta) {
    const agent = delta.agent_id && this.calls.agent(delta);
    this.live.add(delta, { agent, turn: this.turns.get(delta.turn_id), seq: this.#seq + 1 });
  }

  add(event) {
    this.size++;
    this.#seq = event.seq;
    switch (event.action) {
      case "agent_stream":
        return this.#addFromTranscript(event);
      case "turn_start":
        return this.#startTurn(event);
      case "turn_end":
        return this.#endTurn(event);
      case "verify_start":
        return this.#startCheck(event);
      case "verify_end":
        return this.#endCheck(event);
      case "approval_request":
        return this.calls.request(event);
      case "approval_result":
        return this.calls.decision(event);
      case "session_state":
        return ["booting", "dead"].includes(event.state) && this.#halt();
      case "claude_exit":
        this.#halt();
        if (event.expected) return this.note("Claude Code exited.");
        return this.note(`Claude Code exited unexpectedly, with status ${event.exit_code}.`, "failure");
      case "transcript_gap":
        return this.note(`${event.msg}: ${event.cause}`, "failure");
      case "stall":
        return this.note(`No progress for ${event.quiet_seconds} seconds (${event.activity}).`, "warning");
    }
  }

  /** The session is dead, and these are all its events. A killed one had no time to say so. */
  close() {
    this.#halt();
    if (this.#openTurn) this.note("The session ended in the middle of this turn.", "failure");
    this.#openTurn = null;
  }

  #halt() {
    this.calls.halt();
    this.live.clear();
  }

  #addFromTranscript(event) {
    const { turn_id: turnId, text } = event;
    const turn = this.turns.get(turnId);
    const agent = event.agent_id && this.calls.agent(event);
    const push = (row) => this.#push(Object.assign(row, { agent, turn }));
    switch (event.stream_type) {
      case "text":
        if (event.role === "user") return this.#addUserText(event, { agent, turn });
        return this.#addAssistantText(event, { agent, turn });
      case "thinking":
        if (text) this.live.handOver(event, push({ kind: "aside", label: "Thinking", text }));
        return;
      case "tool_use": {
        const { tool, input, summary, ts } = event;
        const row = push({ kind: "call", tool, input, summary, ts, turnId });
        turn?.calls.push(row);
        return this.calls.call(row, event);
      }
      case "tool_result":
        return this.calls.result(event, () => push({ kind: "call", tool: event.tool, input: {} }));
      case "message_end":
        if (turn && event.usage.output_tokens) turn.hasModelSpoken = true;
        return;
      case "image":
      case "document":
        return push({ kind: "note", text: attachment(event), tone: "" });
      case "raw":
        return push({ kind: "aside", label: "Unreadable", text: `${event.parse_error}\n${event.raw_line}` });
      default:
        return text && push(notice(event));
    }
  }

  #addAssistantText(event, { agent, turn }) {
    const { text, injected } = event;
    if (injected) {
      // Claude Code writes an API error in the model's name.
      const row = this.#push({ kind: "aside", label: "Claude Code", tone: "warning", text, agent, turn });
      if (turn && !agent) turn.lastWarning = row;
      return;
    }
    const row = this.#push({ kind: "answer", text, agent, turn });
    this.live.handOver(event, row);
    if (turn && !agent) turn.answers.push(row);
  }

  #addUserText(event, { agent, turn }) {
    const { text, injected, tasks = [] } = event;
    for (const report of tasks) this.calls.report(report);
    // This note blames a user, whatever stopped the turn. The turn's end has the true cause.
    if (turn && text.startsWith(RECORD.interrupted)) return;
    if (injected) return this.#push({ ...notice(event), agent, turn });
    if (agent) return this.#push({ kind: "aside", label: "Instructions", text, agent, turn });
    if (turn?.wasPrompted && text.startsWith(RETRY_OPENING)) {
      const summary = "The failure goes back to the model";
      return this.#push({ kind: "aside", label: "ccw", summary, text, turn });
    }
    this.#push({ kind: "prompt", text, isFirst: !turn?.wasPrompted, turn });
    if (turn) turn.wasPrompted = true;
  }

  /** A run of the check is shown as a call is. */
  #startCheck(event) {
    const { command, time: ts, turn_id: turnId } = event;
    const input = command ? { [FIELD.command]: command } : {};
    const turn = this.turns.get(turnId);
    const row = this.#push({ kind: "call", tool: CHECK, input, summary: command, ts, turnId, turn });
    this.calls.call(row, event);
  }

  #endCheck(event) {
    const { tool_use_id, passed, text, msg, time: ts } = event;
    const content = passed ? text : `${text.trimEnd()}\n\n${msg}`.trimStart();
    const result = { tool_use_id, ts, content, is_error: !passed, attachments: [] };
    const turn = this.turns.get(event.turn_id);
    this.calls.result(result, () => this.#push({ kind: "call", tool: CHECK, input: {}, turn }));
  }

  #startTurn({ turn_id, time, origin }) {
    const number = this.complete ? this.turns.size + 1 : "";
    const turn = { kind: "turn", number, time, origin, calls: [], answers: [] };
    this.turns.set(turn_id, (turn.turn = turn));
    // A queued turn that is cancelled starts and ends while another runs, and must not seem to own its rows.
    if (this.#openTurn) turn.neverRan = true;
    else this.#openTurn = this.#push(turn);
  }

  #endTurn(end) {
    const turn = this.turns.get(end.turn_id);
    const { final_text: text, stop_reason: reason } = end;
    if (turn?.neverRan) {
      turn.end = end;
      return this.note(`A queued message never ran: ${end.error}.`);
    }
    if (reason === "crashed" || reason === "shutdown") this.#halt();
    for (const approval of this.calls.endTurn(end)) this.note(`${approval.tool}: ${decision(approval)}`);
    // A command, or a session that streams no transcript, has its answer only here.
    if (text && !turn?.answers.length) {
      const row = this.#push({ kind: "answer", text, isOutput: reason === "command", turn });
      turn?.answers.push(row);
    }
    for (const row of turn?.answers ?? []) row.concludes = text.includes(row.text.trim());
    if (turn?.lastWarning?.text.trim() === end.error.trim()) turn.lastWarning.isRepeated = true;
    change(turn, { end });
    this.#push({ kind: "end", end, text: end.error, turn });
    this.#openTurn = null;
    this.live.clear();
  }

  #push(row) {
    row.version = 0;
    row.index = this.rows.length;
    row.seq = this.#seq;
    this.rows.push(row);
    return row;
  }
}

function notice({ text, summary, subtype }) {
  return {
    kind: "aside",
    label: "Claude Code",
    text,
    summary,
    tone: subtype === RECORD.apiError ? "failure" : "",
  };
}
