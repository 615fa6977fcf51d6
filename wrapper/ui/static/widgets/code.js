// Code with syntax colours. `ui/syntax.py` makes its tokens, each of which is `[kind, text]`.

import { el } from "./dom.js";
import { exact } from "./safe_text.js";

export const codeText = (tokens) => tokens.map(([, text]) => text).join("");

export const codeNodes = (tokens) =>
  tokens.flatMap(([kind, text]) => (kind ? el(`span.code-${kind}`, {}, exact(text)) : exact(text)));
