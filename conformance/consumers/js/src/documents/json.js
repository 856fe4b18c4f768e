import { InvalidDocument, messageOf } from "../errors.js";
import { endOfQuoted } from "./outline.js";
import { MAX_DEPTH, MAX_NODES, Tree, tooDeep, tooManyNodes } from "./tree.js";

/** JSON.parse checks the syntax, but hides repeated keys and knows no limits (DOC-6, DOC-7).
 * @param {string} text */
export function readJson(text) {
  if (text.length > MAX_NODES) checkLimits(text);
  try {
    JSON.parse(text);
  } catch (error) {
    throw new InvalidDocument("syntax", "", messageOf(error));
  }
  const tree = new Tree();
  for (const token of tokens(text)) {
    if (token === "{" || token === "[") tree.open(token === "{" ? {} : []);
    else if (token === "}" || token === "]") tree.close();
    else {
      const value = JSON.parse(token);
      if (tree.wantsKey) tree.key(value);
      else tree.scalar(value, typeof value === "string" ? value : token);
    }
  }
  return tree.root;
}

/** Before JSON.parse builds anything. @param {string} text */
function checkLimits(text) {
  let [nodes, depth] = [0, 0];
  for (const token of tokens(text)) {
    if (token === "}" || token === "]") depth -= 1;
    else if (++nodes > MAX_NODES) throw tooManyNodes();
    else if ((token === "{" || token === "[") && ++depth > MAX_DEPTH) throw tooDeep();
  }
}

/** The brackets and scalars. @param {string} text */
function* tokens(text) {
  const start = /["[\]{}]|[-+.\w]+/g;
  for (let found = start.exec(text); found; found = start.exec(text)) {
    if (found[0] === '"') start.lastIndex = endOfQuoted(text, found.index);
    yield text.slice(found.index, start.lastIndex);
  }
}

/** JSON.stringify would write NaN as null, and a Map or a Set as {}.
 * @param {string} key @param {unknown} value */
function lossless(key, value) {
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new InvalidDocument("not-finite", "", `has a ${key} that is not a finite number`);
  }
  if (value instanceof Map || value instanceof Set) {
    throw new InvalidDocument("type", "", `has a Map or Set as ${key}; use an object or array`);
  }
  return value;
}

/** @param {unknown} value */
export const writeJson = (value) => `${JSON.stringify(value, lossless) ?? null}\n`;

/** For a log, and without a line end (LOG-1). @param {unknown} value */
export const asciiJson = (value) =>
  writeJson(value)
    .trimEnd()
    .replace(/[\x7f-\uffff]/g, escapeUnit);

/** @param {string} unit */
export const escapeUnit = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
