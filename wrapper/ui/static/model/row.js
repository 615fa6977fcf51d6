// A row is a plain object with a `kind`. One that changes gets a new `version`, and so is drawn again.

export function change(row, fields) {
  if (row) Object.assign(row, fields).version++;
}

const WAITING = ["warning", "waits for you"];
const DECIDERS = { terminal: " at the terminal", hook: " by a hook", policy: " by policy" };
const TASKS = {
  running: ["running", "in the background"],
  failed: ["failure", "failed"],
  ended: ["", "ended"],
  lost: ["warning", "cut off"],
};
const STOPS = { interrupted: "interrupted", budget: "stopped at the cost cap", timeout: "out of time" };

/** The tone of a call, and the words for it. */
export function progress({ result, approval, task, abandoned }) {
  const decided = approval?.result?.decision;
  if (decided === "deny") return ["failure", decision(approval)];
  if (approval && !decided && !result) return abandoned ? ["warning", "never answered"] : WAITING;
  if (approval && !decided && abandoned && result.is_error) return ["warning", "never answered"];
  if (decided === "withdrawn" && (result?.is_error ?? abandoned)) return ["", "withdrawn"];
  if (!result) return abandoned ? ["warning", "no result"] : ["running", "running"];
  if (result.stop_reason) return ["warning", STOPS[result.stop_reason] ?? "stopped"];
  if (result.is_error) return ["failure", "failed"];
  if (task?.exitCode) return ["failure", `failed with exit code ${task.exitCode}`];
  if (task && task.status !== "completed") return TASKS[task.status] ?? ["warning", "stopped"];
  return ["success", decided === "allow" ? decision(approval) : ""];
}

export function decision({ result }) {
  if (!result) return "never answered";
  if (result.decided_by === "timeout") return "not answered in time";
  const allow = result.kind === "question" ? "answered" : "allowed";
  return (
    ({ allow, deny: "denied" }[result.decision] ?? result.decision) + (DECIDERS[result.decided_by] ?? "")
  );
}

export function hasFailed(row) {
  if (row.kind === "end") return row.end.state === "failed";
  if (row.kind !== "call") return row.tone === "failure";
  if (row.result?.stop_reason) return false; // the turn's end stands for it
  const state = progress(row);
  return state !== WAITING && (state[0] === "failure" || state[0] === "warning");
}
