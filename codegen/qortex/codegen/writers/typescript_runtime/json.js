import { InvalidDocument, pointerTo } from "./errors.js";
import {
  badSyntax,
  isMapping,
  lineAt,
  MAX_BYTES,
  MAX_DEPTH,
  MAX_NODES,
  numberOf,
  Tree,
  tooDeep,
  tooLarge,
} from "./tree.js";

const UTF_8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const TOKEN = /[ \t\n\r]*(true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|.|$)/suy;
const HALF_A_PAIR = /\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]/i;

/** The text, less a byte order mark, if it is UTF-8 and within the limit.
 * @param {string | Uint8Array | ArrayBuffer} data */
export function decodeText(data) {
  const text = typeof data === "string" ? withinLimit(data) : decodeBytes(data);
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

/** @param {string} text */
function withinLimit(text) {
  const mayBeOver = text.length > MAX_BYTES / 3;
  if (mayBeOver && new TextEncoder().encode(text).length > MAX_BYTES) throw tooLarge();
  return text;
}

/** @param {Uint8Array | ArrayBuffer} bytes */
function decodeBytes(bytes) {
  if (typeof bytes?.byteLength !== "number") throw new TypeError("the data must be text or bytes");
  if (bytes.byteLength > MAX_BYTES) throw tooLarge();
  try {
    return UTF_8.decode(bytes);
  } catch {
    const text = new TextDecoder().decode(bytes);
    throw new InvalidDocument("encoding", "", "is not UTF-8", lineAt(text, text.indexOf("\ufffd")));
  }
}

/** The value of an ordinary text, or else undefined. JSON.parse is quick, but it hides repeated
 * keys, rounds large integers and knows no limits. A text that may have any of those, or a fault, is
 * left to `readJson`. @param {string} text */
export function quickJson(text) {
  if (text.length > MAX_NODES && mostNodes(text) > MAX_NODES) return undefined;
  try {
    const value = JSON.parse(text);
    return countKeys(value, text) === mostKeys(text) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** As JSON.parse, which would round an integer of 64 bits. @param {string} text @returns {any} */
export const readUnlimited = (text) =>
  quickJson(text) ?? Tree.unlimited().build(readJson, text).root;

/** The number of keys at every level of what JSON.parse made of a text. It is NaN if the value has an
 * unsafe number or half a surrogate pair, or nests too deep. @param {unknown} value @param {string} text */
export function countKeys(value, text) {
  const hasHalf = text.includes("\\u") && HALF_A_PAIR.test(text.replaceAll("\\\\", "__"));
  return hasHalf || !text.isWellFormed() ? Number.NaN : keysIn(value, MAX_DEPTH);
}

/** @param {any} value @param {number} levels @returns {number} */
function keysIn(value, levels) {
  if (typeof value === "number") return Math.abs(value) < 2 ** 53 ? 0 : Number.NaN;
  if (typeof value !== "object" || value === null) return 0;
  if (levels === 0) return Number.NaN;
  let count = 0;
  if (Array.isArray(value)) for (const item of value) count += keysIn(item, levels - 1);
  else for (const key in value) count += 1 + keysIn(value[key], levels - 1);
  return count;
}

/** A key ends in an unescaped quote, which white space and a colon follow. @param {string} text */
function mostKeys(text) {
  let count = 0;
  for (let colon = text.indexOf(":"); colon >= 0; colon = text.indexOf(":", colon + 1)) {
    let at = colon - 1;
    while (text.charCodeAt(at) <= 0x20) at -= 1;
    if (text[at] === '"' && (text[at - 1] !== "\\" || text[at - 2] === "\\")) count += 1;
  }
  return count;
}

/** Every node but the first follows one of these marks. @param {string} text */
function mostNodes(text) {
  let count = 1;
  for (const mark of "[{,:") {
    for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) count += 1;
  }
  return count;
}

/** Reads any text, and finds each fault. @param {string} text @param {Tree} tree */
export function readJson(text, tree) {
  tree.text = text;
  let [token, end] = ["", 0];

  function advance() {
    TOKEN.lastIndex = end;
    [, token] = TOKEN.exec(text) ?? [];
    tree.at = TOKEN.lastIndex - token.length;
    end = token === '"' ? endOfQuoted(text, tree.at) : TOKEN.lastIndex;
  }

  /** @param {string} wanted */
  const unexpected = (wanted) =>
    badSyntax(`has ${token ? JSON.stringify(token) : "its end"} in place of ${wanted}`);

  /** @param {string} mark */
  function skip(mark) {
    if (token !== mark) throw unexpected(mark ? `"${mark}"` : "its end");
    advance();
  }

  function quoted() {
    if (token !== '"') throw unexpected("a key in double quotes");
    try {
      return JSON.parse(text.slice(tree.at, end));
    } catch {
      throw badSyntax("has a text that is unclosed, or holds a control character or a bad escape");
    }
  }

  function readValue() {
    if (token === "{" || token === "[") readEntries(token === "{" ? "}" : "]");
    else if (token === '"') tree.scalar(quoted());
    else if (/^-?\d/.test(token)) tree.scalar(numberOf(token), token);
    else if (/^[a-z]{4}/.test(token)) tree.scalar(JSON.parse(token), token);
    else throw unexpected("a value");
    advance();
  }

  /** @param {string} closer */
  function readEntries(closer) {
    tree.open(closer === "}" ? {} : []);
    advance();
    for (let isFirst = true; token !== closer; isFirst = false) {
      if (!isFirst) skip(",");
      if (closer === "}") {
        tree.key(quoted());
        advance();
        skip(":");
      }
      readValue();
    }
    tree.close();
  }

  advance();
  readValue();
  skip("");
}

/** The index after the quoted text at `start`. A single regular expression would overflow the
 * stack on millions of escapes. @param {string} text @param {number} start */
export function endOfQuoted(text, start) {
  const quote = text[start];
  for (let at = start + 1; at < text.length; at += 1) {
    if (text[at] === quote) return at + 1;
    if (text[at] === "\\" && quote === '"') at += 1;
  }
  return text.length;
}

/** As JSON.stringify, which cannot write a bigint, and would write NaN as null and a Map as {}.
 * @param {any} given @param {{ deepest?: number, spell?: (number: number) => string }} [options]
 * @param {(string | number)[]} [steps] @returns {string} */
export function writeJson(given, options = {}, steps = []) {
  const { deepest = MAX_DEPTH, spell = exactly } = options;
  const value =
    typeof given?.toJSON === "function" && typeof given === "object" ? given.toJSON() : given;
  if (typeof value === "bigint") return `${value}`;
  if (typeof value === "number") {
    if (Number.isFinite(value)) return spell(value);
    throw new InvalidDocument("not-finite", pointerTo(steps), "is not a finite number");
  }
  if (value === null || typeof value !== "object") return JSON.stringify(value) ?? "null";
  if (steps.length === deepest) throw tooDeep();
  const isList = Array.isArray(value);
  if (!isList && !isMapping(value) && Symbol.iterator in value) {
    throw new InvalidDocument("type", pointerTo(steps), "must be a plain object or an array");
  }
  let entries = "";
  for (const key of isList ? value.keys() : Object.keys(value)) {
    const item = value[key];
    if (!isList && (item === undefined || typeof item === "function")) continue;
    steps.push(key);
    entries += `${entries && ","}${isList ? "" : `${JSON.stringify(key)}:`}${writeJson(item, options, steps)}`;
    steps.pop();
  }
  return isList ? `[${entries}]` : `{${entries}}`;
}

/** JavaScript pads a large number with zeros, which would spell another integer. @param {number} number */
const exactly = (number) =>
  `${Math.abs(number) >= 2 ** 53 && Math.abs(number) < 1e21 ? BigInt(number) : number}`;
