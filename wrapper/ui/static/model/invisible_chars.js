// Finds the characters that hide or reorder text. `text/escaping.py` marks the same ones in a terminal.

const source = (...patterns) => patterns.map((pattern) => pattern.source).join("|");

const UNSEEN =
  /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\p{Default_Ignorable_Code_Point}\p{Cs}\u2028\u2029\ufff9-\ufffb\u{13430}-\u{1343f}]/u;
// After a backslash the return matters: a shell then runs the next line as a command of its own.
const RETURN = /\r(?!\n)|(?<=\\)\r/;
const LIKE_A_SPACE = /[^\P{Zs} ]|\u2800/u;

const SYMBOL = String.raw`[\xa9\xae\u203c\u2049\u2122-\u27bf\u2934-\u2b55\u3030\u303d\u3297\u3299\u{1f000}-\u{1faff}]`;
const JOINING = String.raw`[\u0620-\u109f\u1780-\u17b3\u17b6-\u17ff]`; // from Arabic to Myanmar, and Khmer
// The hidden characters that ordinary text needs, each with what it must follow.
const ORDINARY = [
  // The flags of England, Scotland and Wales.
  /\u{1f3f4}\u{e0067}\u{e0062}(?:\u{e0065}\u{e006e}\u{e0067}|\u{e0073}\u{e0063}\u{e0074}|\u{e0077}\u{e006c}\u{e0073})\u{e007f}/u,
  RegExp(String.raw`${SYMBOL}(?:\ufe0f?\u200d(?=${SYMBOL})|[\ufe0e\ufe0f])|[0-9#*]\ufe0f\u20e3`, "u"),
  RegExp(String.raw`${JOINING}[\u200b-\u200d](?=${JOINING})`, "u"),
  /[\u3400-\u9fff][\ufe00-\ufe02\u{e0100}-\u{e01ef}]|[\u1820-\u18aa][\u180b-\u180f]/u,
];
const DIRECTION_IN_PROSE =
  /[\u05d0-\u05f2\u0620-\u06d3][.,:;!?)"'\u060c\u061b\u061f]{0,3}[\u061c\u200e\u200f]/u;

const IN_PROSE = RegExp(`${source(DIRECTION_IN_PROSE, ...ORDINARY)}|(${source(UNSEEN, RETURN)})`, "gu");
const IN_EXACT = RegExp(`${source(...ORDINARY)}|(${source(UNSEEN, RETURN, LIKE_A_SPACE)})`, "gu");

/**
 * Like `split` with a group: every second piece is an unseen character. `exact` is for commands and paths,
 * where a no-break space or any direction mark would mislead too.
 */
export function splitAtUnseen(text, exact) {
  const pieces = [];
  let start = 0;
  for (const { 1: unseen, index } of text.matchAll(exact ? IN_EXACT : IN_PROSE)) {
    if (!unseen) continue;
    pieces.push(text.slice(start, index), unseen);
    start = index + unseen.length;
  }
  return [...pieces, text.slice(start)];
}

export const codeOf = (character) =>
  `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
