// Turns events into rows. No DOM. Rows are only ever appended; one that changes gets a new `version`.

import { gist } from "./calls.js";
import { USAGE_FIELDS, decision, plural } from "./format.js";

export class Timeline {
  rows = [];
  size = 0; // in events
  complete = true; // whether it starts at the session's first event and has no hole
  #turns = new Map();
  #calls = new Map(); // those with no result yet
  #approvals = new Map();
  #errands = new Map(); // a subagent's prompt -> what its caller called it
  #agents = new Map();

  note(text, tone = "") {
    this.#push({ kind: "note", text, tone });
  }

  gap(missing) {
    this.complete &&= !missing;
    const cause = missing
      ? `${plural(missing, "event")} no longer in the journal`
      : "the journal was replaced";
    this.note(`History is missing: ${cause}.`, "warning");
  }

  add(event) {
    this.size++;
    switch (event.action) {
      case "agent_stream":
        return this.#addFromTranscript(event);
      case "turn_start": {
        const number = this.complete ? this.#turns.size + 1 : "";
        const row = { kind: "turn", number, time: event.time, origin: event.origin, usage: {} };
        return this.#turns.set(event.turn_id, this.#push(row));
      }
      case "turn_end":
        return this.#endTurn(event);
      case "approval_request":
        this.#approvals.set(event.approval_id, { tool: event.tool, kind: event.kind, subject: gist(event) });
        return this.#pairApprovals();
      case "approval_result": {
        const approval = this.#approvals.get(event.approval_id);
        if (approval) approval.result = event;
        return change(approval?.call);
      }
      case "claude_exit":
        if (event.expected) return this.note("Claude Code exited.");
        return this.note(`Claude Code exited unexpectedly, with status ${event.exit_code}.`, "failure");
      case "stall":
        return this.note(`No progress for ${event.quiet_seconds} seconds (${event.activity}).`, "warning");
    }
  }

  #addFromTranscript(event) {
    const turn = this.#turns.get(event.turn_id);
    const agent = event.agent_id && this.#agent(event);
    const push = (row) => this.#push({ ...row, agent });
    switch (event.stream_type) {
      case "text":
        if (event.role !== "user") {
          if (turn && !agent) turn.answered = true;
          return push({ kind: "answer", text: event.text });
        }
        if (agent) return push({ kind: "aside", label: "Instructions", text: event.text });
        return push(event.injected ? notice(event) : { kind: "prompt", text: event.text });
      case "thinking":
        return event.text && push({ kind: "aside", label: "Thinking", text: event.text });
      case "tool_use": {
        const { tool, input, summary } = event;
        const row = push({ kind: "call", tool, input, summary, ts: event.ts });
        if (input.prompt && input.description) this.#errands.set(input.prompt, String(input.description));
        this.#calls.set(event.tool_use_id, row);
        return this.#pairApprovals();
      }
      case "tool_result": {
        const row = this.#calls.get(event.tool_use_id) ?? push({ kind: "call", tool: event.tool, input: {} });
        this.#calls.delete(event.tool_use_id);
        return change(row, { result: event });
      }
      case "message_end":
        if (!turn || turn.end) return;
        for (const field in USAGE_FIELDS) turn.usage[field] = (turn.usage[field] ?? 0) + event.usage[field];
        return change(turn);
      case "image":
      case "document":
        return push({ kind: "note", text: attachment(event), tone: "" });
      case "raw":
        return push({ kind: "aside", label: "Unreadable", text: `${event.parse_error}\n${event.raw_line}` });
      default:
        return event.text && push(notice(event));
    }
  }

  /** A request names no call, and can come before or after the call's own event. */
  #pairApprovals() {
    for (const approval of this.#approvals.values()) {
      const { tool, kind, subject } = approval; // only the request has a plan's text
      const fits = (call) => !call.approval && call.tool === tool && (kind === "plan" || gist(call) === subject);
      approval.call ??= [...this.#calls.values()].find(fits);
      if (approval.call && !approval.call.approval) change(approval.call, { approval });
    }
  }

  #endTurn(end) {
    const turn = this.#turns.get(end.turn_id);
    for (const { call, tool, result } of this.#approvals.values()) {
      if (!call) this.#push({ kind: "note", text: `${tool}: ${decision({ result })}`, tone: "" });
    }
    this.#approvals.clear();
    // A command, or a session that streams no transcript, has its answer only here.
    if (end.final_text && !turn?.answered) this.#push({ kind: "answer", text: end.final_text });
    for (const call of this.#calls.values()) change(call, { abandoned: true });
    this.#calls.clear();
    change(turn, { end, usage: end.usage ?? {} });
    this.#push({ kind: "end", end, text: end.error });
  }

  #agent(event) {
    if (!this.#agents.has(event.agent_id)) {
      this.#agents.set(event.agent_id, { name: this.#errands.get(event.text) ?? event.agent_id });
    }
    return this.#agents.get(event.agent_id);
  }

  #push(row) {
    row.version = 0;
    row.index = this.rows.length;
    row.introducesAgent = Boolean(row.agent) && this.rows.at(-1)?.agent !== row.agent;
    this.rows.push(row);
    return row;
  }
}

const notice = ({ text, summary }) => ({ kind: "aside", label: "Claude Code", text, summary });

export function change(row, fields) {
  if (row) Object.assign(row, fields).version++;
}

export const attachment = ({ media_type, bytes }) => `Attachment: ${media_type}, ${plural(bytes, "byte")}`;
