// Requests to `ccw ui`. The token travels in a header: a cookie would go to every port on this host.

const TOKEN_KEY = "ccw-token";
const RETRY_MILLISECONDS = 500;
const SILENCE_MILLISECONDS = 45000; // three missed heartbeats

class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
    this.mayHaveArrived = status === 0 || status === 504;
  }
}

export const inAddress = (key) => new URLSearchParams(location.hash.slice(1)).get(key);

/**
 * Moves a link's token from the address to the storage that all tabs of this port share, once it has proved
 * good. For an old link this never returns, so that its tab cannot disturb the others.
 */
export async function takeToken(onProblem) {
  const token = inAddress("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  for (;;) {
    try {
      await request("link", {}, token);
      return localStorage.setItem(TOKEN_KEY, token);
    } catch (error) {
      onProblem(error);
      await (error.status === 401 ? new Promise(() => {}) : beforeRetry());
    }
  }
}

function unreachable() {
  throw new Refused(0, "ccw ui cannot be reached");
}

export async function request(path, options = {}, token = localStorage.getItem(TOKEN_KEY)) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(token)}`, ...options.headers };
  const response = await fetch(`api/${path}`, { ...options, headers, credentials: "omit" }).catch(
    unreachable,
  );
  if (!response.ok) throw new Refused(response.status, (await response.json().catch(unreachable)).error);
  return response;
}

/** A call to one session's API. */
export async function call(method, name, route, { body, ...options } = {}) {
  const response = await request(`sessions/${name}/${route}`, {
    ...options,
    method,
    body: JSON.stringify(body),
  });
  return response.json().catch(unreachable);
}

/** Yields the data of server-sent events, a batch for each read. A line that is cut off is never yielded. */
export async function* stream(path, signal) {
  const ending = new AbortController();
  let watchdog;
  try {
    const response = await request(path, { signal: AbortSignal.any([signal, ending.signal]) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (;;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => ending.abort(), SILENCE_MILLISECONDS);
      const { value, done } = await reader.read();
      if (done || signal.aborted) return;
      const lines = value.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop();
      yield lines.filter((line) => line.startsWith("data: ")).map((line) => line.slice(6));
    }
  } finally {
    clearTimeout(watchdog);
    ending.abort();
  }
}

export const beforeRetry = () => new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
