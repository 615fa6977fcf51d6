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

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const attachment = ({ media_type, bytes }) => `Attachment: ${media_type}, ${plural(bytes, "byte")}`;

export const dollars = (usd) => (usd > 0 ? `$${usd.toFixed(usd < 0.1 ? 4 : 2)}` : "");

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

const FAILURES = {
  interrupted: ["warning", "Interrupted"],
  cancelled: ["warning", "Cancelled"],
  api_error: ["failure", "Failed: API error"],
  not_delivered: ["failure", "Not delivered"],
};

/** The tone and the words for a turn's end. `failure` is its stop reason if it failed. */
export function ending(failure) {
  if (!failure) return ["success", "Done"];
  return FAILURES[failure] ?? ["failure", `Failed: ${failure.replaceAll("_", " ")}`];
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

/** The tone and the words for a session's state. One that is at rest after a failure says so. */
export const standing = (session) =>
  session.state === "ready" && session.lastFailure
    ? ending(session.lastFailure)
    : [session.state, activity(session)];

function activity(session) {
  const said = (session.state !== "unresponsive" && session.activity) || session.state;
  const [kind, detail] = said.split(": ");
  if (Object.hasOwn(ACTIVITIES, said)) return ACTIVITIES[said];
  if (kind === "approval") return ASKS[session.approvals?.[0]?.kind] ?? `Wants to use ${detail}`;
  if (kind === "tool") return `Running ${detail}`;
  if (kind === "subagents") return `Waiting for ${plural(Number(detail), "subagent")}`;
  return said[0].toUpperCase() + said.slice(1);
}
