// Numbers, times and states as people read them.

const clockFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const dateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

const TIME_UNITS = [
  ["d", "h", 86400, 3600],
  ["h", "m", 3600, 60],
  ["m", "s", 60, 1],
];

export const USAGE_FIELDS = {
  input_tokens: "input",
  output_tokens: "output",
  cache_creation_input_tokens: "cache write",
  cache_read_input_tokens: "cache read",
};

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const joined = (...parts) => parts.filter(Boolean).join(" · ");

export const attachment = ({ media_type, bytes }) => `Attachment: ${media_type}, ${plural(bytes, "byte")}`;

// The terminal has these four in `text/display.py`, and tests/text/formats.json holds both to the same examples.

export function count(number) {
  if (number < 1000) return String(number);
  if (number < 999_950) return `${rounded(number / 1e3, 1).toFixed(1)}k`;
  return `${rounded(number / 1e6, 1).toFixed(1)}M`;
}

export function dollars(amount) {
  const places = amount > 0 && amount < 0.01 ? 4 : 2;
  return `$${rounded(amount, places).toLocaleString("en", { minimumFractionDigits: places })}`;
}

export function duration(seconds) {
  const whole = Math.max(Math.floor(seconds), 0);
  for (const [large, small, size, part] of TIME_UNITS) {
    if (whole < size) continue;
    const rest = String(Math.floor((whole % size) / part)).padStart(2, "0");
    return `${Math.floor(whole / size)}${large}${rest}${small}`;
  }
  return `${whole}s`;
}

/** How long something took. A short time gets its tenths. */
export function elapsed(seconds) {
  return seconds < 10 ? `${rounded(Math.max(seconds, 0), 1).toFixed(1)}s` : duration(seconds);
}

const rounded = (number, places) => Math.floor(number * 10 ** places + 0.5) / 10 ** places;

export const GUESSED_PRICE = "Claude Code does not know this model, so this is its guess.";

/** Empty when nothing was spent, or nobody knows. */
export function cost(amount, isGuess) {
  if (!amount) return "";
  return isGuess ? `~${dollars(amount)}` : dollars(amount);
}

export function tokens(usage) {
  const total = Object.keys(USAGE_FIELDS).reduce((sum, field) => sum + (usage?.[field] ?? 0), 0);
  return total ? `${count(total)} tokens` : "";
}

export function tokensInDetail(usage) {
  const parts = Object.entries(USAGE_FIELDS).filter(([field]) => usage?.[field]);
  return parts.map(([field, name]) => `${count(usage[field])} ${name}`).join(" · ");
}

export function clock(time) {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return "";
  return (date.toDateString() === new Date().toDateString() ? clockFormat : dateFormat).format(date);
}

const FAILURES = {
  interrupted: ["warning", "Interrupted"],
  cancelled: ["warning", "Cancelled"],
  api_error: ["failure", "Failed: API error"],
  budget: ["failure", "Stopped at the cost cap"],
  timeout: ["failure", "Stopped at the time limit"],
  not_delivered: ["failure", "Not delivered"],
  unverified: ["failure", "Failed its check"],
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
  verifying: "Running the check",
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
