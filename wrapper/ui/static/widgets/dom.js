// Builds elements. A string child is always a text node: nothing on this page parses markup.

export const $ = (selector, within = document) => within.querySelector(selector);

/** `el("button.primary", {onclick}, "Send")`. Empty children are left out. */
export function el(shape, properties, ...children) {
  const [tag, ...classes] = shape.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

/** Makes these the parent's children. Those that are in place stay put, and so keep focus and scroll. */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
  if (focused?.isConnected) focused.focus({ preventScroll: true });
}

/** Leaves equal text alone, so that a selection survives and a screen reader stays quiet. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const isTextField = (node) => node.matches("textarea, input:not([type=radio], [type=checkbox])");

/** Whether a mouse is over the node. `:hover` would not do, as it stays on after a touch. */
export function watchMouse(node, onLeave) {
  let isOver = false;
  node.addEventListener("pointerenter", ({ pointerType }) => (isOver = pointerType === "mouse"));
  node.addEventListener("pointerleave", () => {
    isOver = false;
    onLeave();
  });
  return () => isOver;
}
