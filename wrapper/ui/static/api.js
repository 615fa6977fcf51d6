// Requests to `ccw ui`. The token travels in a header: a cookie would go to every port on this host.

const TOKEN_KEY = "ccw-token";
const RETRY_MILLISECONDS = 500;
const SILENCE_MILLISECONDS = 45000; // three missed heartbeats

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Moves the token out of the address. Storage belongs to this port alone. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", location.pathname);
}

async function request(path, options) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}`, ...options.headers };
  const response = await fetch(`api/${path}`, { ...options, headers, credentials: "omit" }).catch(() => {
    throw new Refused(0, "ccw ui cannot be reached");
  });
  if (!response.ok) throw new Refused(response.status, (await response.json()).error);
  return response;
}

export const get = async (name, route) => (await request(`sessions/${name}/${route}`, {})).json();

export async function post(name, route, body = {}, headers = {}) {
  const options = { method: "POST", body: JSON.stringify(body), headers };
  return (await request(`sessions/${name}/${route}`, options)).json();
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
