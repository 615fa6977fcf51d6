// Ties together what arrives apart: a call, its approval, its result, and the task that it left running.

import { gist, todoLine } from "./calls.js";
import { change } from "./row.js";
import { FIELD, TODO } from "./vocabulary.js";

const keyOf = (event) => `${event.agent_id ?? ""} ${event.tool_use_id}`;

export class Work {
  #awaited = new Map(); // calls with no result. One can still come after a restart.
  #running = new Set(); // those of them that are not abandoned
  #approvals = new Map(); // undecided
  #unpaired = new Set();
  #tasks = new Map(); // subagents and background commands, by id
  #errands = []; // calls that may have started a subagent that has no name yet
  #errandNames = new Map(); // how often each was used in this turn
  #todos = new Map(); // the subjects of a to-do list's items, by id

  call(row, event) {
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

  /** `orElse` makes a row for a result whose call is unknown. */
  result(event, orElse) {
    const row = this.#awaited.get(keyOf(event)) ?? orElse();
    this.#awaited.delete(keyOf(event));
    this.#running.delete(row);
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

  report({ id, status }) {
    const task = this.#task(id);
    task.status = status;
    change(task.call);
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
    change(approval?.call);
  }

  /** Returns the turn's approvals that belong to no known call. */
  endTurn({ turn_id, state, stop_reason, background_tasks }) {
    this.#abandon((call) => call.turnId === turn_id);
    for (const { id, call } of this.#runningTasks()) {
      // An interrupt stops the turn's subagents, and lets commands go on. Only an answer lists what is left.
      const isUnlisted = stop_reason === "end_turn" && !background_tasks.some((task) => task.id === id);
      if (!call.errand && isUnlisted) this.report({ id, status: "ended" });
      if (call.errand && call.turnId === turn_id && state === "failed") this.report({ id, status: "killed" });
    }
    const unpaired = [...this.#unpaired].filter((approval) => approval.turn_id === turn_id);
    for (const approval of unpaired) this.#unpaired.delete(approval);
    this.#errands = [];
    this.#errandNames.clear();
    return unpaired;
  }

  /** Claude Code has gone, and with it all that was under way. */
  halt() {
    this.#abandon(() => true);
    for (const { id } of this.#runningTasks()) this.report({ id, status: "lost" });
  }

  #runningTasks = () => [...this.#tasks.values()].filter(({ status }) => status === "running");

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
