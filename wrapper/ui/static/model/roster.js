// The live list of sessions. A browser allows six connections to a host, so one tab listens for all tabs.

import { beforeRetry, stream, takeToken } from "./api.js";

const SHARED_NAME = "ccw-roster";

const linkAfter = (error) => (error.status === 401 ? "refused" : "down");

/** Calls back with `{sessions, link}`, where `link` is "up", "down" or "refused". */
export async function watchRoster(onChange) {
  await takeToken((error) => onChange({ sessions: [], link: linkAfter(error) }));
  const tabs = new BroadcastChannel(SHARED_NAME);
  let latest = { sessions: [], link: "" };
  let leading = false;

  function publish(change) {
    latest = { ...latest, ...change };
    tabs.postMessage(latest);
    onChange(latest);
  }

  tabs.onmessage = ({ data }) => {
    if (data !== "hello") onChange((latest = data));
    else if (leading && latest.link) tabs.postMessage(latest);
  };
  tabs.postMessage("hello");

  navigator.locks.request(SHARED_NAME, async () => {
    leading = true;
    for (;;) {
      let link = "down";
      try {
        for await (const batch of stream("sessions", new AbortController().signal)) {
          if (batch.length) publish({ sessions: JSON.parse(batch.at(-1)), link: "up" });
        }
      } catch (error) {
        link = linkAfter(error);
      }
      if (link !== latest.link) publish({ link });
      await beforeRetry();
    }
  });
}

export const needsAttention = (session) => ["waiting", "unresponsive"].includes(session.state);
export const isRunning = (session) => session.state !== "dead";
export const answers = (session) => !["dead", "unresponsive", "connecting"].includes(session.state);

/** Those that need a person, longest wait first; then by name, so that the list holds still. */
export function inOrder(sessions) {
  const key = (s) => (needsAttention(s) ? `0 ${s.stateSince ?? ""}` : isRunning(s) ? "1" : "2");
  return sessions.toSorted(
    (a, b) => key(a).localeCompare(key(b)) || a.name.localeCompare(b.name, "en", { numeric: true }),
  );
}
