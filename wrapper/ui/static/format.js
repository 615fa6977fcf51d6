// Numbers, times and states as people read them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const clockFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const USAGE_FIELDS = {
  input_tokens: "input",
  output_tokens: "output",
  cache_creation_input_tokens: "cache write",
  cache_read_input_tokens: "cache read",
};

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function tokens(usage) {
  const total = Object.keys(USAGE_FIELDS).reduce((sum, field) => sum + (usage?.[field] ?? 0), 0);
  return total ? `${compact.format(total)} tokens` : "";
}

export function tokensInDetail(usage) {
  const parts = Object.entries(USAGE_FIELDS).filter(([field]) => usage?.[field]);
  return parts.map(([field, name]) => `${compact.format(usage[field])} ${name}`).join(" · ");
}

export function duration(milliseconds) {
  const seconds = Math.floor(Math.max(0, milliseconds) / 1000);
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
  return `${Math.floor(seconds / 86400)}d`;
}

export const elapsed = (milliseconds) =>
  milliseconds < 10000 ? `${(Math.max(0, milliseconds) / 1000).toFixed(1)}s` : duration(milliseconds);

export function clock(time) {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return "";
  return (date.toDateString() === new Date().toDateString() ? clockFormat : dateFormat).format(date);
}

export function decision({ result }) {
  if (!result) return "waits for you";
  if (result.decided_by === "timeout") return "not answered in time";
  const allow = result.kind === "question" ? "answered" : "allowed";
  return { allow, deny: "denied" }[result.decision] ?? result.decision;
}

const ACTIVITIES = {
  idle: "Ready",
  dead: "Not running",
  unresponsive: "Not answering",
  model: "Thinking",
  api_retry: "Retrying the API",
  dialog: "Waiting at a dialog",
};
const ASKS = { question: "Has a question", plan: "Has a plan to review" };

export function activity(session) {
  const said = session.activity || session.state;
  const [kind, detail] = said.split(": ");
  if (Object.hasOwn(ACTIVITIES, said)) return ACTIVITIES[said];
  if (kind === "approval") return ASKS[session.approvals?.[0]?.kind] ?? `Wants to use ${detail}`;
  if (kind === "tool") return `Running ${detail}`;
  if (kind === "subagents") return `Waiting for ${plural(Number(detail), "subagent")}`;
  return said[0].toUpperCase() + said.slice(1);
}
