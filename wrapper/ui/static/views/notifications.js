// The browser's notifications, for when a session needs a person, ends a turn or dies.

import { ending, standing } from "../model/format.js";
import { isRunning, needsAttention } from "../model/roster.js";
import { $ } from "../widgets/dom.js";

const OFF_KEY = "ccw-quiet";

const known = new Map(); // each session as it was last seen

const isOn = () => window.Notification?.permission === "granted" && !localStorage.getItem(OFF_KEY);

export function offerNotifications() {
  const button = $("#bell");
  function draw() {
    button.ariaPressed = String(isOn());
    button.title =
      Notification.permission === "denied" ? "The browser blocks notifications" : "Notifications";
  }
  button.hidden = !window.Notification;
  if (button.hidden) return;
  button.onclick = async () => {
    localStorage.setItem(OFF_KEY, isOn() ? "yes" : "");
    if (Notification.permission === "default") await Notification.requestPermission();
    draw();
  };
  draw();
}

export function notifyAbout(sessions, chosen) {
  for (const session of sessions.filter(({ state }) => state !== "connecting")) {
    const { name } = session;
    const [what, words, body = ""] = (known.has(name) && news(known.get(name), session)) || [];
    known.set(name, session);
    if (!what || !isOn() || (name === chosen && document.hasFocus())) continue;
    // Each tab raises it, and the tag makes the browser show one.
    const notification = new Notification(`${name}: ${words}`, {
      body,
      tag: `${name} ${what}`,
      icon: "icon.svg",
    });
    notification.onclick = () => {
      location.hash = `session=${name}`;
      focus();
    };
  }
}

/** `[what, words, body]`, where `what` tells this piece of news from every other. */
function news(before, now) {
  const [, words] = standing(now);
  const asked = now.approvals?.find(({ id }) => !before.approvals?.some((earlier) => earlier.id === id));
  if (asked) return [asked.id, words, asked.summary];
  if (now.turnsCompleted > before.turnsCompleted) return [now.turnsCompleted, ending(now.lastFailure)[1]];
  const hasDied = !isRunning(now) && isRunning(before) && before.state !== "stopping";
  if (hasDied || (needsAttention(now) && now.state !== before.state))
    return [`${now.state} ${now.stateSince}`, words];
}
