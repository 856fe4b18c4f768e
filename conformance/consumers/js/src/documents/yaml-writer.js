// js-yaml's `dump` overflows the stack on a text of a few megabytes, and JSON does most of the work.
import { writeJson } from "../../contracts/runtime/json.js";
import { MAX_BYTES, tooLarge } from "../../contracts/runtime/tree.js";

const WORDS = /^[A-Za-z][\w .-]*$/;
const RESERVED = /^(?:y|n|yes|no|on|off|true|false|null)$| $/i;
const LONGEST_SIMPLE_KEY = 1000;

/** A valid document in block style, which YAML 1.1 and 1.2 read alike (YAML-10).
 * @param {unknown} document */
export function writeYaml(document) {
  const text = `${block(document, "")}\n`;
  if (Buffer.byteLength(text) > MAX_BYTES) throw tooLarge();
  return text;
}

/** The first line comes without its indent. @param {unknown} value @param {string} indent
 * @returns {string} */
function block(value, indent) {
  if (!hasEntries(value)) return scalar(value);
  const inner = `${indent}  `;
  const entries = Object.entries(value).map(([key, item]) => {
    if (Array.isArray(value)) return `- ${block(item, inner)}`;
    const name = scalar(key);
    const head = name.length > LONGEST_SIMPLE_KEY ? `? ${name}\n${indent}:` : `${name}:`;
    return `${head}${hasEntries(item) ? `\n${inner}` : " "}${block(item, inner)}`;
  });
  return entries.join(`\n${indent}`);
}

/** @param {unknown} value @returns {value is object} */
const hasEntries = (value) => value instanceof Object && Object.keys(value).length > 0;

/** @param {unknown} value */
function scalar(value) {
  if (typeof value === "string" && WORDS.test(value) && !RESERVED.test(value)) return value;
  const json = writeJson(value);
  if (typeof value === "number") return json.replace(/^(-?\d)e/, "$1.0e");
  return json.replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escapeUnit);
}

/** @param {string} unit */
export const escapeUnit = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
