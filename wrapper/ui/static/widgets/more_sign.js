// A scrolling area that says when more follows. Phones draw no scroll bar, and a long text comes in parts.

import { $, el } from "./dom.js";

export function withMoreSign(area) {
  const isCut = () => area.scrollHeight - area.scrollTop - area.clientHeight > 2;
  const nextPart = () => $(".pager.unfinished [name=Next]", area);
  function onclick() {
    if (isCut()) return area.scrollBy(0, area.clientHeight * 0.8);
    const next = nextPart();
    next.click();
    area.scrollBy(0, next.getBoundingClientRect().top - area.getBoundingClientRect().top);
  }
  const sign = el("button.more", { type: "button", tabIndex: -1, hidden: true, onclick }, "↓ More follows");
  const update = () => (sign.hidden = !isCut() && !nextPart());
  const sizes = new ResizeObserver(update);
  for (const node of [area, ...area.children]) sizes.observe(node);
  area.addEventListener("scroll", update);
  area.addEventListener("click", update);
  return el("div.cut", {}, area, sign);
}
