// Ties together what arrives apart: a call, its approval, its result, and the task that it left running.

import { gist, todoLine } from "./calls.js";
import { change } from "./row.js";
import { FIELD, TODO } from "./vocabulary.js";

const OUTPUT_LINES = 8;

const keyOf = (event) => `${event.agent_id ?? ""} ${event.tool_use_id}`;

export class CallTracker {
  #awaited = new Map(); // calls with no result. One can still come after a restart.
  #running = new Set(); // those of them that are not abandoned
  #approvals = new Map(); // undecided
  #decisions = new Map(); // by the id of their requests
  #unpaired = new Set();
  #tasks = new Map(); // subagents and background commands, by id
  #errands = []; // calls that may have started a subagent that has no name yet
  #errandNames = new Map(); // how often each was used in this turn
  #todos = new Map(); // the subjects of a to-do list's items, by id
  #outputs = new Map(); // the last lines of each running command. They can come before its call does.

  call(row, event) {
    row.printed = this.#outputs.get(keyOf(event))?.lines.join("\n");
    row.todo = todoLine(row, this.#todos);
    this.#awaited.set(keyOf(event), row);
    this.#running.add(row);
    const { [FIELD.prompt]: prompt, [FIELD.purpose]: description } = row.input;
    if (prompt && typeof description === "string") {
      const times = (this.#errandNames.get(description) ?? 0) + 1;
      this.#errandNames.set(description, times);
      row.errand = times > 1 ? `${description} (${times})` : description;
      this.#errands.push(row);
    }
    this.#pair();
  }

  output(event) {
    const earlier = this.#outputs.get(keyOf(event)) ?? { lines: [] };
    const kept = earlier.unfinished ? earlier.lines.slice(0, -1) : earlier.lines;
    const lines = [...kept, ...event.text.split("\n").slice(0, -1)].slice(-OUTPUT_LINES);
    this.#outputs.set(keyOf(event), { lines, unfinished: event.unfinished });
    const row = this.#awaited.get(keyOf(event)) ?? this.#tasks.get(event.task_id)?.call;
    change(row, { printed: lines.join("\n") });
  }

  forgetOutput() {
    this.#outputs.clear();
  }

  /** `orElse` makes a row for a result whose call is unknown. */
  result(event, orElse) {
    const row = this.#awaited.get(keyOf(event)) ?? orElse();
    this.#awaited.delete(keyOf(event));
    this.#running.delete(row);
    if (!event.task) this.#outputs.delete(keyOf(event));
    if (row.todo && !row.input[TODO.id])
      this.#todos.set(event.content.match(TODO.idInResult)?.[1], row.input[TODO.subject]);
    if (event.task || event.is_error) this.#errands = this.#errands.filter((errand) => errand !== row);
    const task = event.task && this.#task(event.task.id);
    if (task)
      Object.assign(task, {
        call: row,
        name: row.errand ?? task.name,
        status: task.status ?? event.task.status,
      });
    change(row, { result: event, task, sections: null });
  }

  /** Only a call's result names its subagent for sure. Until then the prompt has to tell. */
  agent({ agent_id, role, text }) {
    const agent = this.#task(agent_id);
    if (role === "user" && agent.name === agent_id) {
      const at = this.#errands.findIndex(({ input }) => input[FIELD.prompt] === text);
      if (at >= 0) agent.name = this.#errands.splice(at, 1)[0].errand;
    }
    return agent;
  }

  /** The name of the subagent that an open request is from, if it is from one. */
  askerOf(approvalId) {
    const id = this.#approvals.get(approvalId)?.agent_id;
    return id && this.#task(id).name;
  }

  /** A subagent can wake again, so each report replaces all of the last one. */
  report({ id, status, cause, exit_code: exitCode, output }) {
    const task = Object.assign(this.#task(id), { status, cause, exitCode, output });
    change(task.call, { sections: null });
    if (status !== "completed") this.#abandon((call) => call.agent === task);
  }

  request(event) {
    const approval = { ...event, input: null, subject: gist(event) };
    this.#approvals.set(event.approval_id, approval);
    this.#unpaired.add(approval);
    this.#pair();
  }

  decision(event) {
    const approval = this.#approvals.get(event.approval_id);
    this.#approvals.delete(event.approval_id);
    if (approval) approval.result = event;
    this.#decisions.set(event.approval_id, event);
    change(approval?.call);
  }

  /** The event that closed a request, if one has. */
  decisionOn(approvalId) {
    return this.#decisions.get(approvalId);
  }

  /** Returns the turn's approvals that belong to no known call. */
  endTurn({ turn_id, tasks = [] }) {
    this.#abandon((call) => call.turnId === turn_id);
    for (const report of tasks) this.report(report);
    const unpaired = [...this.#unpaired].filter((approval) => approval.turn_id === turn_id);
    for (const approval of unpaired) this.#unpaired.delete(approval);
    this.#errands = [];
    this.#errandNames.clear();
    return unpaired;
  }

  /** Claude Code has gone, and with it all that was under way. */
  halt() {
    this.#abandon(() => true);
    for (const { id, status } of this.#tasks.values()) {
      if (status === "running") this.report({ id, status: "lost" });
    }
  }

  #task(id) {
    if (!this.#tasks.has(id)) this.#tasks.set(id, { id, name: id });
    return this.#tasks.get(id);
  }

  #abandon(fits) {
    for (const call of this.#running)
      if (fits(call) && this.#running.delete(call)) change(call, { abandoned: true });
  }

  /** A request can come before or after its call's own event, and may not name it. */
  #pair() {
    for (const approval of this.#unpaired) {
      const { tool_use_id, tool, kind, subject } = approval; // only the request has a plan's text
      const looksAlike = (call) =>
        !call.approval && call.tool === tool && (kind === "plan" || gist(call) === subject);
      approval.call = tool_use_id ? this.#awaited.get(keyOf(approval)) : [...this.#running].find(looksAlike);
      if (approval.call && this.#unpaired.delete(approval)) change(approval.call, { approval });
    }
  }
}
