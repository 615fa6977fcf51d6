// Tells when the start of an element has been on the screen, with room to read some of it.

import { el } from "./dom.js";

export function onceInView(node, onSeen) {
  // The marker lies over the first lines, and is clipped by whatever clips them.
  const marker = el("div.first-lines");
  node.prepend(marker);
  const observer = new IntersectionObserver(
    (entries) => {
      if (!entries.some(({ intersectionRatio }) => intersectionRatio >= 0.9)) return;
      observer.disconnect();
      marker.remove();
      onSeen();
    },
    { threshold: 0.9 },
  );
  observer.observe(marker);
}
