// Runs inside claude. It reports to ccw and obeys the answers; reports.py describes each report.
import { address, secret, shield, enforcing } from "./config.js";

const UNREACHABLE = "ccw cannot be reached, so its cost cap or shield cannot be kept";
const orders = { enforcing, wantsWords: false, notice: "", flushes: 0 }; // each answer to "watch" renews these
let readings = 0, openSteps = 0, hadSubagents = false, examinedModel = "";
const askedAs = new Map(); // from the model that a response names to the one that its request named
const lastInputs = new Map(); // for each agent, the last prompt or result that it was given
const responses = new Map(); // for each agent that is writing: its step, and the rows that ccw has not got yet

async function ask($, kind, fields) {
  const body = JSON.stringify({ kind, ...fields });
  const answer = await $.http.fetch(address, { method: "POST", headers: { Authorization: secret }, body });
  if (!answer.ok) throw new Error(`ccw answered ${answer.status}`);
  return JSON.parse(answer.text);
}

async function report($, kind, fields) {
  const [usage, listed, conversation, model] = await Promise.all(
    [$.session.usage(), hadSubagents ? $.agent.list() : [], $.session.id(), $.session.model()]);
  const agents = listed.map(({ id, cost, model }) => ({ id, cost, model }));
  const reading = { ...usage, number: ++readings, agents, conversation, model };
  if (model !== examinedModel && (orders.enforcing || usage.cost?.hasUnknownPrice)) {
    reading.isModelUnknown = await isModelUnknown($).catch(() => false);
    examinedModel = model;
  }
  return ask($, kind, { ...fields, reading });
}

// This is the only sign before anything is spent. It takes claude some 30 ms, and sends no request.
async function isModelUnknown($) {
  const { context } = await $.session.usage({ breakdown: "summary" });
  return context.breakdown?.autocompactSource === "unknown-model";
}

// The response waits for this, so that ccw knows it before the transcript has the tokens.
async function noteName($, asked, answered) {
  if (!answered || asked === (askedAs.get(answered) ?? answered)) return;
  askedAs.set(answered, asked);
  await ask($, "renamed", { asked, answered }).catch(() => {});
}

// ccw holds each "watch" until it wants the next reading. Their absence tells it that the mod is gone.
async function watch($) {
  for (;;) {
    const { notice, flushes } = orders;
    Object.assign(orders, await report($, "watch").catch(() => $.clock.sleep(250)));
    if (orders.notice !== notice) $.ui.status(orders.notice || undefined);
    // The API has no flush, but claude writes out its transcript before it looks for a subagent's.
    if (orders.flushes !== flushes) $.session.messages({ agentId: "a0000000000000000" }).catch(() => {});
  }
}

// A request waits for ccw's answer only while there is something to enforce.
async function refusal($, fields) {
  const answer = report($, "request", fields).catch(() => ({ refusal: UNREACHABLE }));
  return orders.enforcing && (await answer).refusal;
}

async function* relayStep($, e, next) {
  const { turnId, index, agentId } = e;
  hadSubagents ||= Boolean(agentId);
  // A report slows claude. With nothing to enforce, the hook before a step of the main agent's stands for it.
  const refused = (agentId || orders.enforcing) && await refusal($, { agentId });
  if (refused === UNREACHABLE) await $.turn.abort({ turnId }).catch(() => {}); // or it passes for an answer
  if (refused) return { turnId, index, answer: "", toolUses: [], stopReason: "end_turn", usage: null };
  const stream = next(e), step = { agentId, step: `${turnId}/${index}` };
  let unsent = [], relayed = false, intact = true, sending, result, position = 0;
  const send = () => unsent.length && intact &&
    ask($, "words", { ...step, pieces: unsent.splice(0) }).catch(() => { intact = false; });
  try {
    openSteps++;
    responses.set(agentId, { ...step, ...lastInputs.get(agentId), rows: [] });
    lastInputs.delete(agentId);
    for await (const chunk of stream) {
      position++;
      if (chunk.kind === "text" || chunk.kind === "thinking") {
        if (unsent[0]?.index !== chunk.index) unsent = []; // a reader who comes late gets only the open block
        unsent.push({ ...chunk, position });
        if ((relayed ||= orders.wantsWords)) sending = Promise.resolve(sending).then(send);
      } else {
        await sending; // so that a block's words reach ccw before claude records the block
      }
      if (chunk.kind === "stop") await noteName($, e.model, chunk.usage?.model);
      yield chunk;
    }
    return (result = await stream.result);
  } finally {
    openSteps--;
    responses.delete(agentId);
    report($, "response", { ...step, whole: intact && Boolean(result?.stopReason) }).catch(() => {});
  }
}

// A call waits until ccw has the blocks that led to it, since claude may ask for approval before it records them.
async function relayRow($, e, next) {
  const kept = await next(e);
  const response = responses.get(e.agentId);
  if (e.door !== "response") {
    lastInputs.set(e.agentId, { follows: e.uuid, followsResult: e.door === "tool-result" });
  } else if (response && kept.message) {
    const { content } = kept.message;
    response.rows.push({ uuid: e.uuid, time: new Date().toISOString(), content });
    if (content.some((block) => block.type === "tool_use"))
      await ask($, "rows", { ...response, rows: response.rows.splice(0) }).catch(() => {});
  }
  return kept;
}

// The shield. ccw answers with the strings to replace, each by its path.
async function rewritten($, kind, fields, value) {
  const text = JSON.stringify(value, function (key, inner) { // images would pass the limit on a request's size
    const isMedia = key === "base64" || (key === "data" && (this.type === "base64" || this.mimeType));
    return isMedia && inner?.length > 4096 ? null : inner;
  });
  const { refusal, changes } = await ask($, kind, { ...fields, value: JSON.parse(text) });
  if (refusal) return { deny: refusal };
  const copy = changes.length ? JSON.parse(JSON.stringify(value)) : value;
  for (const [path, string] of changes) path.slice(0, -1).reduce((at, key) => at[key], copy)[path.at(-1)] = string;
  return copy;
}

const hide = ($, value, tool, call) => rewritten($, "hide", { tool, call }, value);
const WITHHELD = "ccw's shield could not check this for secrets, so it is withheld";
const saying = (row, content) => ({ ...row, message: { ...row.message, content } });
const withheld = (block) => block.type === "tool_result" ? { ...block, content: WITHHELD }
  : block.type === "text" ? { ...block, text: WITHHELD } : block;

async function shieldCall($, e, next) {
  const call = await rewritten($, "reveal", {}, e);
  if (call.deny) return call;
  const outcome = await next(call), hidden = await hide($, outcome, e.tool, e.tool_use_id);
  if (hidden === outcome) return outcome;
  if (hidden.isError || hidden.deny) return { deny: hidden.deny ?? hidden.text }; // a mod's only kind of error
  return { result: hidden.result, context: hidden.context };
}

// A request that was signed, as Bedrock's are, cannot be changed. claude would take a `deny` for a fault of the
// user's credentials and try again, so it is given an error that names the cause.
const isSigned = ({ init }) => Object.keys(init.headers ?? {}).some((name) => name.toLowerCase() === "x-amz-date");
const SIGNED = "ccw's shield did not send this request. It holds a secret that cannot be replaced before claude " +
  "signs it. Take the secret out of the system prompt, the agent's definition or the tool's schema. " +
  "If it is in an earlier message, begin a new conversation";
const badRequest = (message) => ({ status: 400, ok: false, headers: { "content-type": "application/json" },
  text: JSON.stringify({ message }) });

// The last line of defence, for what no other hook sees, such as a subagent's system prompt.
async function shieldRequest($, e, next) {
  const body = JSON.parse(e.init.body), told = body.messages?.filter(({ role }) => role !== "assistant");
  const shown = { system: body.system, tools: body.tools, told }, hidden = await hide($, shown);
  if (hidden === shown) return next(e);
  if (isSigned(e)) return { value: badRequest(SIGNED) };
  const messages = body.messages?.map((message) => message.role === "assistant" ? message : hidden.told.shift());
  const safe = { ...body, system: hidden.system, tools: hidden.tools, messages };
  return next({ ...e, init: { ...e.init, body: JSON.stringify(safe) } });
}

export function register(on) {
  on("session.start", async ($, e, next) => (await report($, "start").catch(() => {}), watch($), next(e)));
  on("session.end", async ($, e, next) => (await report($, "end").catch(() => {}), next(e)));
  on("turn.step", relayStep);
  on("session.append", { door: /^(prompt|tool-result|response)$/ }, relayRow);
  on("telemetry.log", { to: "collector", event: "tool_decision" }, ($, e, next) => {
    const { decision, source, tool_use_id: call } = e.attributes;
    if (decision === "accept" && source !== "config") ask($, "allowed", { call, source }).catch(() => {});
    return next(e);
  });
  // Not for the web tools: a hook here changes how claude runs them.
  on("tool.run", { tool: /^(?!Web(Fetch|Search)$)/ }, async ($, e, next) => {
    const outcome = await next(e);
    if (outcome.deny !== undefined && !next.trace.some(({ tier }) => tier === "core"))
      await ask($, "refused", { call: e.tool_use_id, tool: e.tool, agentId: e.agentId }).catch(() => {});
    return outcome;
  });
  // Side calls and retries raise no turn.step. With nothing to enforce, an open step's readings cover them.
  // The mod's own reports are left out, as each would cost claude one more trip to the mod's thread.
  on("http.fetch", { url: /^(?!http:\/\/127\.0\.0\.1:\d+\/ccw-mod$)/ }, async ($, e, next) => {
    if (next.origin.plugin !== "engine" || (openSteps && !orders.enforcing)) return next(e);
    const deny = await refusal($, { url: e.url });
    if (deny) return { deny };
    return shield && e.init?.body ? shieldRequest($, e, next) : next(e);
  }).catch(($, e, next) => next.called || !orders.enforcing ? next(e) : { deny: WITHHELD });
  if (!shield) return;
  on("classic.SessionStart", async ($, e, next) => (await ask($, "trusted"), next(e)));
  on("tool.call", shieldCall).catch(() => ({ deny: WITHHELD }));
  // These two come before a signature. If they fail, `shieldRequest` still sees the text.
  on("prompt.compose", async ($, e, next) => hide($, await next(e)));
  on("tool.describe", async ($, e, next) => hide($, await next(e)));
  on("prompt.submit", async ($, e, next) => next(e.command ? e : { ...e, ...await hide($, { text: e.text }) }))
    .catch(($, e, next) => next.called ? next(e) : { drop: WITHHELD });
  on("command.run", async ($, e, next) => next({ ...e, ...await hide($, { args: e.args }) }))
    .catch(($, e, next) => next.called ? next(e) : { text: WITHHELD });
  // Of a file that the model already holds, claude sends nothing, but would record the whole unchecked.
  on("prompt.mention", async ($, e, next) => {
    const attached = await next(e);
    return attached.type === "already_read_file" ? { deny: "the model already has it" } : attached;
  }).catch(() => ({ deny: WITHHELD }));
  // A CLAUDE.md is recorded with the comments that its text here lacks, unless that text is changed.
  on("prompt.attachment", async ($, e, next) => {
    const { text } = await hide($, await next(e));
    return { text: text && e.type === "nested_memory" ? `${text}\n` : text };
  }).catch(() => ({ text: WITHHELD }));
  on("session.append", async ($, e, next) => next(e.door === "response" ? e : saying(e, await hide($, e.message.content))))
    .catch(($, e, next) => next(saying(e, e.message.content.map(withheld))));
}
