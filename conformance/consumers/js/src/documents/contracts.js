import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { InvalidDocument } from "../errors.js";
import { readAt, withFile } from "../files.js";
import { readJson } from "./json.js";
import { Schema } from "./schema.js";
import { MAX_BYTES, tooLarge } from "./tree.js";
import { readYaml } from "./yaml.js";

/** @import { Documents } from "qortex-contracts" */

/** The generated type of a built-in contract. That of an added contract is the caller's to state.
 * @template {string} C @typedef {C extends keyof Documents ? Documents[C] : unknown} DocumentOf */

/** @type {Map<string, { role: string, counts_rules: boolean, schema: Schema }>} */
export const contracts = new Map();

/** Add your own contracts to the built-in ones.
 * @param {string} folder The typescript/schemas folder that `qortex codegen` wrote. */
export function addContracts(folder) {
  /** @param {string} file */
  const read = (file) => JSON.parse(readFileSync(join(folder, file), "utf8"));
  for (const [name, entry] of Object.entries(read("index.json"))) {
    const schema = new Schema(read(entry.file));
    if (contracts.has(name) && !isDeepStrictEqual(contracts.get(name)?.schema.root, schema.root)) {
      throw new Error(`${folder} has another contract called ${name}; rename it`);
    }
    contracts.set(name, { ...entry, schema });
  }
}

addContracts(
  dirname(createRequire(import.meta.url).resolve("qortex-contracts/schemas/index.json")),
);

/** Read a file that must conform to a contract. Throws `InvalidDocument` for its first fault.
 * @template {string} C @param {C} contract @param {string} path @returns {DocumentOf<C>} */
export const loadDocument = (contract, path) =>
  withFile(path, "r", (file) => parseDocument(contract, readAt(file, 0, MAX_BYTES + 1), path));

/** The valid document in the bytes of the file `name` (DOC-1 to DOC-8).
 * @param {string} contract @param {Uint8Array} bytes @param {string} name @returns {any} */
export function parseDocument(contract, bytes, name) {
  const { schema, counts_rules } = contracts.get(contract) ?? {};
  if (!schema) throw new Error(`no contract is called ${contract}`);
  if (bytes.length > MAX_BYTES) throw tooLarge();
  const isJson = /\.json$/i.test(name);
  const text = decodeText(bytes);
  const read = isJson ? readJson(text) : schema.settle(readYaml(text));
  const document = read === null && !isJson && !schema.faultOf({}) ? {} : read;
  const fault = schema.faultOf(document) ?? (counts_rules && miscount(document));
  if (fault) throw fault;
  return document;
}

/** DOC-5. @param {Uint8Array} bytes */
export function decodeText(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InvalidDocument("encoding", "", "is not UTF-8");
  }
}

/** DOC-2. @param {any} document */
function miscount({ metadata, rules }) {
  const stated = metadata?.rule_count;
  if (typeof stated !== "number" || !rules || stated === rules.length) return undefined;
  const detail = `says ${stated}, but the number of rules is ${rules.length}`;
  return new InvalidDocument("rule-count", "/metadata/rule_count", detail);
}
