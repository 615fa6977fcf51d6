// A line diff. Each line of the result starts with "+", "-" or a space.

const MAX_CELLS = 1_000_000; // past this, the changed middle shows as removed and added whole

const linesOf = (text) => (text ? text.split("\n") : []);

export function diff(before, after) {
  // A final newline is worth a line only when it is what changed.
  const ended = [before, after].every((text) => !text || text.endsWith("\n"));
  const [a, b] = [before, after].map((text) => linesOf(ended ? text.slice(0, -1) : text));
  let start = 0;
  let end = 0;
  const shorter = Math.min(a.length, b.length);
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  const middle = align(a.slice(start, a.length - end), b.slice(start, b.length - end));
  return marked(" ", a.slice(0, start)).concat(middle, marked(" ", a.slice(a.length - end)));
}

const marked = (mark, lines) => lines.map((line) => mark + line);

/** By longest common subsequence. */
function align(a, b) {
  const lines = [];
  let i = 0;
  let j = 0;
  if (a.length && b.length && a.length * b.length <= MAX_CELLS) {
    const width = b.length + 1;
    const common = new Uint16Array((a.length + 1) * width);
    for (let y = a.length - 1; y >= 0; y--) {
      for (let x = b.length - 1; x >= 0; x--) {
        const at = y * width + x;
        common[at] =
          a[y] === b[x] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
      }
    }
    while (i < a.length && j < b.length) {
      if (a[i] === b[j]) {
        lines.push(` ${a[i++]}`);
        j++;
      } else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) lines.push(`-${a[i++]}`);
      else lines.push(`+${b[j++]}`);
    }
  }
  return lines.concat(marked("-", a.slice(i)), marked("+", b.slice(j)));
}
