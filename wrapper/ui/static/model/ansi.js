// A program's output without its terminal codes, and the colours that they asked for.

// Control sequences, character sets and links. Any other escape stays, and is shown as one.
const CODE = /\x1b\[([\d;:?]*)([A-Za-z])|\x1b\([AB]|\x1b\]8;[^\x07\x1b\n]*(?:\x07|\x1b\\)/g;
const COLOURS = ["", "red", "green", "yellow", "blue", "magenta", "cyan", ""];

/** Each state of a progress bar gets its own line. */
const withoutReturns = (text) => text.replace(/\r+\n?/g, "\n");

export const uncoloured = (text) => withoutReturns(text.replace(CODE, ""));

/** `{text, colours}`, where each colour is `{start, classes}` and lasts until the next. */
export function coloured(output) {
  const raw = withoutReturns(output);
  const colours = [];
  const style = { colour: "", weight: "" };
  let dropped = 0;
  const text = raw.replace(CODE, (code, numbers, command, at) => {
    if (command === "m") {
      restyle(style, numbers.split(";"));
      colours.push({ start: at - dropped, classes: `${style.colour}.${style.weight}` });
    }
    dropped += code.length;
    return "";
  });
  return { text, colours };
}

/** Only bold and the six hues count: with backgrounds, black or white, output could hide its words. */
function restyle(style, numbers) {
  while (numbers.length) {
    const number = parseInt(numbers[0] || "0");
    const hasOperands = [38, 48, 58].includes(Number(numbers.shift()));
    const [depth, shade] = hasOperands ? numbers.splice(0, numbers[0] === "5" ? 2 : 4) : [];
    if (number === 0 || number === 22) style.weight = "";
    if (number === 0 || number === 39) style.colour = "";
    else if (number === 1) style.weight = "bold";
    else if (number === 38) style.colour = depth === "5" && shade < 16 ? COLOURS[shade % 8] : "";
    else if ((number >= 30 && number < 38) || (number >= 90 && number < 98))
      style.colour = COLOURS[number % 10];
  }
}
