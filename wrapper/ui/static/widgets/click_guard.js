// A control with the class `acts` takes a click only once it has stood still, meaning the same, for a moment.

import { $ } from "./dom.js";

export const HOLD_MILLISECONDS = 700;

const places = new WeakMap();
const timers = new WeakMap();

const isHeld = (control) => control.ariaDisabled === "true";

/** For a control whose meaning has changed. Moves are noticed without this. */
export function hold(control) {
  control.ariaDisabled = "true";
  clearTimeout(timers.get(control));
  timers.set(
    control,
    setTimeout(() => (control.ariaDisabled = null), HOLD_MILLISECONDS),
  );
}

/** With `mayHaveScrolled`, a move that scrolling explains is the person's own doing. */
function holdThoseThatMoved(mayHaveScrolled) {
  for (const control of document.querySelectorAll(".acts")) {
    const { x, y } = control.getBoundingClientRect();
    const scrolled = control.closest("footer > *").scrollTop;
    const { visibility } = getComputedStyle(control);
    const before = places.get(control);
    const moved =
      before && Math.hypot(x - before.x, y - before.y + (mayHaveScrolled ? scrolled - before.scrolled : 0));
    if (visibility !== before?.visibility || moved > 2) hold(control);
    places.set(control, { x, y, scrolled, visibility });
  }
}

export function guardControls() {
  const footer = $("footer");
  const changes = { subtree: true, childList: true, attributeFilter: ["hidden", "class"] };
  const onChange = () => holdThoseThatMoved(false);
  new MutationObserver(onChange).observe(footer, changes);
  new ResizeObserver(onChange).observe(footer);
  footer.addEventListener("scroll", () => holdThoseThatMoved(true), true);
  addEventListener("resize", onChange);

  let pressedEarly = false;
  const on = (type, act) =>
    footer.addEventListener(type, (event) => event.target.matches(".acts") && act(event), true);
  on("pointerdown", ({ target }) => {
    holdThoseThatMoved(true);
    pressedEarly = isHeld(target);
  });
  on("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  on("click", (event) => {
    // The focus never lands on such a control by itself, so a key press there is meant.
    if (!event.detail && event.target === document.activeElement) return;
    if (event.detail > 1 || (event.detail && pressedEarly) || isHeld(event.target)) event.stopPropagation();
  });
}
