import { InvalidDocument, onLine, stepsOf } from "./errors.js";
import { faultOf } from "./faults.js";
import { decodeText, quickJson, readJson, writeJson } from "./json.js";
import { settleNumbers } from "./numbers.js";
import { Schema } from "./schema.js";
import { isLarge, Tree } from "./tree.js";

/** `check` finds a fault that no schema can.
 * @typedef {{ schema: Schema, isDefinition?: boolean, check?: (document: any) => InvalidDocument | undefined }} Contract */

/** The value that a package exports beside a type. It has no method called `parse`, which tRPC
 * would call with a value that is parsed already.
 * @param {Schema} schema @param {{ name: string }} facts What the generator knows of it. */
export function contract(schema, facts) {
  const own = { ...facts, schema };
  /** @param {unknown} value */
  const validate = (value) => verdictOn(own, value);
  return { ...own, "~standard": { version: 1, vendor: "qortex", validate } };
}

/** @param {Contract} contract @param {string | Uint8Array | ArrayBuffer} data @returns {any} */
export function parse(contract, data) {
  if (!(contract?.schema instanceof Schema)) {
    throw new TypeError("the first argument must be a contract or definition of this package");
  }
  const text = decodeText(data);
  const quick = quickJson(text);
  const read = quick === undefined ? new Tree().build(readJson, text) : { root: quick };
  return accept(contract, read, readJson, text);
}

/** @param {Contract} contract @param {unknown} document */
export const dump = (contract, document) => encode(contract, document).text;

/** The document that was read from a text, if it is valid.
 * @param {Contract} contract @param {{ root: unknown, isSettled?: boolean }} read
 * @param {typeof readJson} reader Reads the text again, for the line of a fault.
 * @param {string} text @returns {any} */
export function accept({ schema, check, isDefinition }, { root, isSettled = true }, reader, text) {
  let [document, fault] = [root, faultOf(root, schema.root) ?? check?.(root)];
  // A definition that allows null has a type without it, which each field widens again.
  if (isDefinition && root === null) fault ??= new InvalidDocument("type", "", "must not be null");
  if (!fault && !isSettled) [document, fault] = settleNumbers(root, schema.root);
  if (!fault) return document;
  throw onLine(fault, new Tree(fault.pointer).build(reader, text).soughtLine);
}

/** A document's JSON, and what a reader will make of it.
 * @param {Contract} contract @param {unknown} document @param {(value: unknown) => string} [write] */
export function encode(contract, document, write = writeJson) {
  const text = write(document);
  try {
    return { text, value: parse(contract, text) };
  } catch (error) {
    // The caller has never seen this text, so a line in it would not help.
    throw error instanceof InvalidDocument ? onLine(error, undefined) : error;
  }
}

/** @param {number} number */
const asDouble = (number) => (isLarge(number) ? number.toExponential() : `${number}`);

/** Standard Schema's answer on a value that a framework has parsed.
 * @param {Contract} contract @param {any} value */
function verdictOn(contract, value) {
  try {
    // JSON.parse has rounded any large number, so none may pass for the digits of an integer.
    return { value: encode(contract, value, (each) => writeJson(each, { spell: asDouble })).value };
  } catch (error) {
    if (!(error instanceof InvalidDocument)) throw error;
    let holder = value;
    const path = stepsOf(error.pointer).map((step) => {
      const key = Array.isArray(holder) ? Number(step) : step;
      holder = holder?.[key];
      return key;
    });
    return { issues: [{ message: error.detail, path }] };
  }
}
