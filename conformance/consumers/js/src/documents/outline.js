// js-yaml builds every event before it returns, and wants each line of a [list] or a "text" indented
// further than people indent it. One pass over the punctuation prepares a text for both.
import { onLine } from "../../contracts/runtime/errors.js";
import { endOfQuoted } from "../../contracts/runtime/json.js";
import {
  badSyntax,
  lineAt,
  MAX_DEPTH,
  MAX_NODES,
  tooDeep,
  tooManyNodes,
} from "../../contracts/runtime/tree.js";

const PROPERTY = /!<[^> \t\n]*>?|[&!*][^ \t\n,[\]{}]*/y;
// Each matches one character, so that `lastIndex` tells its place and no match need be built.
const END_OF_BLOCK_TEXT = /:(?=[ \t\n])|[ \t](?=#)|\n/g;
const END_OF_FLOW_TEXT = /:(?=[ \t\n,[\]{}])|[ \t\n](?=#)|[,[\]{}]/g;

/** `text`, which ends in an LF, with one more space on the later lines of each flow collection and
 * quoted text. Throws if it is sure to break LIM-3; if not, it has at most twice as many nodes.
 * @param {string} text */
export function outline(text) {
  let [result, copied, nodes, depth] = ["", 0, 0, 0];
  let [at, lineStart, spanStart] = [0, 0, 0];
  // The columns of the node that is being read, and of the key or dash that it belongs to.
  let [column, parent] = [-1, -1];
  // The start of the last line with a `key:` or `---`, after which no block collection may begin.
  let closedLine = -1;
  let [awaitsEntry, afterQuoteOrBracket] = [false, false];

  // This loop runs for every token, so it compares characters and assigns one variable at a time.
  while (at < text.length) {
    const mark = text[at];
    if (mark === " " || mark === "\t") {
      at += 1;
      continue;
    }
    if (mark === "\n" || mark === "#") {
      lineStart = at = text.indexOf("\n", at) + 1;
      column = -1;
      continue;
    }
    const opens = mark === "[" || mark === "{";
    const closes = mark === "]" || mark === "}";
    const quotes = mark === '"' || mark === "'";
    if (awaitsEntry && !closes) nodes += 1;
    if (column < 0) column = at - lineStart;
    if (depth === 0) spanStart = at;

    if (depth === 0 && (mark === "-" || mark === "?" || mark === ":") && isBlank(text[at + 1])) {
      // js-yaml would allow it behind an anchor or a tag.
      if (closedLine === lineStart)
        throw badSyntax(`has a "${mark}" that needs quotes or a new line`, lineAt(text, at));
      const followsKey = column < at - lineStart;
      if (followsKey) closedLine = lineStart;
      nodes += followsKey ? 2 : 1;
      parent = column;
      column = -1;
      at += 1;
    } else if (depth > 0 && mark === ":" && (afterQuoteOrBracket || endsFlowText(text, at))) {
      nodes += 1;
      at += 1;
    } else if (opens || closes) {
      depth = opens ? depth + 1 : Math.max(0, depth - 1);
      at += 1;
    } else if (mark === "," || (mark === "?" && isBlank(text[at + 1]))) at += 1;
    else if (quotes) at = endOfQuoted(text, at);
    else if (mark === "&" || mark === "!" || mark === "*") at = endOf(PROPERTY, text, at);
    else if (depth > 0) at = startOf(END_OF_FLOW_TEXT, text, at);
    else if (mark === "%") at = text.indexOf("\n", at);
    else if (at === lineStart && isMarker(text, at)) {
      nodes += Number(mark === "-");
      parent = column = -1;
      closedLine = lineStart;
      at += 3;
    } else if (at === lineStart ? mark === "\ufeff" : nodes === 0 && isMarker(text, at)) {
      // js-yaml would skip these, where YAML has them as text.
      throw badSyntax("has a misplaced byte order mark or ---", lineAt(text, at));
    } else {
      at = startOf(END_OF_BLOCK_TEXT, text, at);
      if (text[at] !== ":") at = endOfIndented(text, at, parent);
    }

    if (depth > MAX_DEPTH) throw onLine(tooDeep(), lineAt(text, at));
    if (nodes > MAX_NODES) throw onLine(tooManyNodes(), lineAt(text, at));
    awaitsEntry = opens || mark === ",";
    afterQuoteOrBracket = quotes || closes;
    if (depth === 0 && afterQuoteOrBracket && text.slice(spanStart, at).includes("\n")) {
      result += text.slice(copied, spanStart) + indented(text.slice(spanStart, at));
      copied = at;
    }
  }
  return result + text.slice(copied);
}

/** The LF before the next line that is not indented beyond `parent`.
 * @param {string} text @param {number} at @param {number} parent */
function endOfIndented(text, at, parent) {
  for (let end = text.indexOf("\n", at); end >= 0; end = text.indexOf("\n", end + 1)) {
    let first = end + 1;
    while (text[first] === " ") first += 1;
    const isInside = first - end - 1 > parent && (first > end + 1 || !isMarker(text, first));
    while (text[first] === " " || text[first] === "\t") first += 1;
    if (!isInside && first < text.length && text[first] !== "\n") return end;
  }
  return text.length;
}

/** @param {string} character */
const isBlank = (character) => character === " " || character === "\t" || character === "\n";

/** @param {string} text @param {number} at */
const isMarker = (text, at) => /^(?:---|\.\.\.)[ \t\n]/.test(text.slice(at, at + 4));

/** @param {string} text @param {number} at */
const endsFlowText = (text, at) => " \t\n,[]{}".includes(text[at + 1]);

/** @param {string} span */
const indented = (span) => span.split(/\n(?!\n|(?:---|\.\.\.)[ \t\n])/).join("\n ");

/** @param {RegExp} pattern @param {string} text @param {number} at */
function endOf(pattern, text, at) {
  pattern.lastIndex = at;
  pattern.test(text);
  return pattern.lastIndex;
}

/** @param {RegExp} pattern @param {string} text @param {number} after */
function startOf(pattern, text, after) {
  pattern.lastIndex = after + 1;
  return pattern.test(text) ? pattern.lastIndex - 1 : text.length;
}
