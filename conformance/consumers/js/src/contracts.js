import { createRequire } from "node:module";
import { Ajv } from "ajv";
import { InvalidDocument, pointerTo } from "./errors.js";
import { readAt, withFile } from "./files.js";
import { readJson } from "./json.js";
import { MAX_BYTES, tooLarge } from "./tree.js";
import { readYaml } from "./yaml.js";

const require = createRequire(import.meta.url);
const ajv = new Ajv({ verbose: true });

/** @type {Record<string, { file: string, role: string, counts_rules: boolean }>} */
export const CONTRACTS = require("qortex-contracts/schemas/index.json");

/** Throws `InvalidDocument` for the first fault (DOC-1, DOC-2).
 * @param {string} contract @param {any} document */
export function validate(contract, document) {
  const accepts = compiled(contract);
  const [error] = accepts(document) ? [] : (accepts.errors ?? []);
  if (error) {
    const key = error.params.missingProperty ?? error.params.additionalProperty;
    const isPattern = error.keyword === "not" && "pattern" in Object(error.schema);
    const pointer = error.instancePath + pointerTo(key === undefined ? [] : [key]);
    throw new InvalidDocument(isPattern ? "pattern" : error.keyword, pointer, `${error.message}`);
  }
  if (CONTRACTS[contract].counts_rules && document.metadata.rule_count !== document.rules.length) {
    const detail = `says ${document.metadata.rule_count}, not ${document.rules.length}`;
    throw new InvalidDocument("rule-count", "/metadata/rule_count", detail);
  }
}

/** The valid document in the bytes of the file `name`.
 * @param {string} contract @param {Uint8Array} bytes @param {string} name @returns {any} */
export function parseDocument(contract, bytes, name) {
  if (bytes.length > MAX_BYTES) throw tooLarge();
  const isJson = /\.json$/i.test(name);
  const text = decodeText(bytes);
  const read = isJson ? readJson(text) : readYaml(text);
  const document = read === null && !isJson && compiled(contract)({}) ? {} : read; // DOC-8
  validate(contract, document);
  return document;
}

/** @param {string} contract @param {string} path */
export const loadDocument = (contract, path) =>
  withFile(path, "r", (file) => parseDocument(contract, readAt(file, 0, MAX_BYTES + 1), path));

/** DOC-5. @param {Uint8Array} bytes */
export function decodeText(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InvalidDocument("encoding", "", "is not UTF-8");
  }
}

/** Ajv keeps what it has compiled. @param {string} contract */
function compiled(contract) {
  if (!Object.hasOwn(CONTRACTS, contract)) throw new Error(`no contract is called ${contract}`);
  return ajv.compile(require(`qortex-contracts/schemas/${CONTRACTS[contract].file}`));
}
