import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as ours from "#contracts";
import * as json from "../../contracts/runtime/contract.js";
import { decodeText } from "../../contracts/runtime/json.js";
import { MAX_BYTES, Tree } from "../../contracts/runtime/tree.js";
import { accepts } from "../../contracts/runtime/verdicts.js";
import { readAt, withFile } from "../files.js";
import { miscount } from "./rule-count.js";
import { adopted, rootsOf, schemasIn } from "./schemas.js";
import { readYaml, settleTexts } from "./yaml.js";

/** @import { Schema } from "../../contracts/runtime/schema.js" */
/** @import { Documents } from "#contracts" */

/** A contract's name, or the value that a generated package exports beside its type.
 * @typedef {string | { readonly name: string, readonly "~standard": object }} ContractKey */

/** The generated type of a contract. Of a team's contract, only the value tells it, not the name.
 * @template {ContractKey} C
 * @typedef {C extends keyof Documents ? Documents[C]
 *   : C extends { "~standard": { types?: { output: infer T } } } ? T : unknown} DocumentOf */

/** What a generated value says of its contract, besides the schema.
 * @typedef {object} Facts
 * @property {string} name
 * @property {boolean} [isDefinition]
 * @property {string} [role]
 * @property {boolean} [counts_rules]
 * @property {string[]} [longerNames] The emission types whose names start with this one's. */

/** One version of a contract, or a definition. It is judged by this library's copy of the generated
 * code, whichever package it is from, so that every refusal is our `InvalidDocument`. */
export class Contract {
  /** @param {Schema} schema @param {Facts} facts */
  constructor(schema, { name, isDefinition, counts_rules, role = "emission", longerNames = [] }) {
    this.schema = schema;
    this.name = name;
    this.isDefinition = isDefinition;
    this.check = counts_rules ? miscount : undefined;
    this.role = isDefinition ? "definition" : role;
    this.longerNames = longerNames;
    const [family, version = "1"] = name.split(".v");
    /** The name that all its versions share. */
    this.family = family;
    this.version = Number(version);
  }

  /** The valid document in some text or bytes (DOC-1 to DOC-8).
   * @param {string | Uint8Array} data @param {string} name That of its file. @returns {any} */
  parse(data, name) {
    if (/\.json$/i.test(name)) return json.parse(this, data);
    const [text, node] = [decodeText(data), this.schema.root];
    const read = new Tree().build(readYaml, text);
    if (!read.isSettled) read.root = settleTexts(read.root, node);
    const isEmpty = read.root === null && !accepts(null, node);
    if (isEmpty && accepts({}, node)) read.root = {};
    return json.accept(this, read, readYaml, text);
  }

  /** @param {Contract} other */
  isSameAs(other) {
    return this === other || isDeepStrictEqual(rootsOf(this.schema), rootsOf(other.schema));
  }
}

/** @type {WeakMap<object, Contract>} */
const byValue = new WeakMap();

/** @param {any} value What a generated package exports. */
function contractOf(value) {
  if (value instanceof Contract) return value;
  if (value?.schemas) throw new TypeError(`${value.name} is outdated; run qortex codegen again`);
  if (!value?.schema) throw new TypeError("the contract must be a name, or a generated value");
  const found = byValue.get(value) ?? new Contract(adopted(value.schema), value);
  byValue.set(value, found);
  return found;
}

/** @param {string} folder The typescript/schemas folder that `qortex codegen` wrote. */
export function contractsIn(folder) {
  /** @param {string} file */
  const read = (file) => readFileSync(join(folder, file), "utf8");
  /** @type {Record<string, ReturnType<typeof schemasIn>>} */
  const files = {};
  const index = Object.entries(JSON.parse(read("index.json")));
  const emissions = index.filter(([, { role = "emission" }]) => role === "emission");
  return index.map(([name, { file, pointer = "", role, counts_rules }]) => {
    files[file] ??= schemasIn(read(file));
    const start = `${name.split(".")[0]}_`;
    const longerNames = emissions.flatMap(([each]) =>
      each.startsWith(start) ? each.split(".", 1) : [],
    );
    return new Contract(files[file][`#${pointer}`], { name, role, counts_rules, longerNames });
  });
}

export const BUILT_IN = Object.values(ours)
  .filter((each) => typeof each === "object")
  .map(contractOf)
  .filter(({ isDefinition }) => !isDefinition);

/** The contracts that are known by name. The built-in ones come first, and so keep their names. */
export const named = [...BUILT_IN];

/** Make your own contracts known by name.
 * @param {string} folder The typescript/schemas folder that `qortex codegen` wrote. */
export function addContracts(folder) {
  for (const added of contractsIn(folder)) {
    const rival = named.find(({ name, role }) => name === added.name && role === added.role);
    if (!rival) named.push(added);
    else if (!rival.isSameAs(added)) {
      throw new Error(`${folder} has another ${added.role} called ${added.name}; rename it`);
    }
  }
}

/** @param {ContractKey} key @param {string} [role] */
export function getContract(key, role) {
  const isName = typeof key === "string";
  const known = isName ? named : [contractOf(key)];
  const name = isName ? key.replace(/\.v1$/, "") : key.name;
  const found = known.find((each) => each.name === name && (!role || each.role === role));
  if (!found) throw new TypeError(`no ${role ?? "contract"} is called ${name}`);
  return found;
}

/** The valid document in some JSON. Throws `InvalidDocument` for its first fault.
 * @template {ContractKey} C @param {C} contract @param {string | Uint8Array} data @returns {DocumentOf<C>} */
export const parse = (contract, data) => json.parse(getContract(contract), data);

/** A valid document as JSON. Throws `InvalidDocument` for its first fault.
 * @template {ContractKey} C @param {C} contract @param {DocumentOf<C>} document */
export const dump = (contract, document) => json.dump(getContract(contract), document);

/** As `parse`, for a JSON or YAML file.
 * @template {ContractKey} C @param {C} contract @param {string} path @returns {DocumentOf<C>} */
export const loadDocument = (contract, path) =>
  withFile(path, "r", (file) => getContract(contract).parse(readAt(file, 0, MAX_BYTES + 1), path));
