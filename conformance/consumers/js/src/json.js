import { InvalidDocument, messageOf } from "./errors.js";
import { Tree } from "./tree.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[-+.\w]+/g;

/** JSON.parse checks the syntax, but hides repeated keys and knows no limits (DOC-6, DOC-7).
 * @param {string} text */
export function readJson(text) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new InvalidDocument("syntax", "", messageOf(error));
  }
  const tree = new Tree();
  for (const [token] of text.matchAll(TOKEN)) {
    if (token === "{" || token === "[") tree.open(token === "{" ? {} : []);
    else if (token === "}" || token === "]") tree.close();
    else if (tree.wantsKey) tree.key(JSON.parse(token));
    else tree.scalar(JSON.parse(token));
  }
  return tree.root;
}

/** JSON.stringify would write NaN as null. @param {string} key @param {unknown} value */
function finite(key, value) {
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw new InvalidDocument("not-finite", "", `has a ${key} that is not a finite number`);
}

/** JSON in ASCII (LOG-1). @param {unknown} value @param {number} [indent] */
export const writeJson = (value, indent) =>
  `${JSON.stringify(value, finite, indent).replace(
    /[\x7f-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )}\n`;
