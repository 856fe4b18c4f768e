// The schemas of a team's contracts, from its package or from that one's schemas/ folder.
import { compile } from "../../contracts/runtime/compile.js";
import { readUnlimited, writeJson } from "../../contracts/runtime/json.js";
import { Schema } from "../../contracts/runtime/schema.js";

/** @type {WeakMap<Schema, Schema>} */
const copies = new WeakMap();

/** A schema of any generated package, for our copy of the generated code.
 * @param {Schema} schema @returns {Schema} */
export function adopted(schema) {
  if (schema instanceof Schema) return schema;
  const { text, references } = /** @type {Schema} */ (schema);
  const own = () =>
    Object.fromEntries(Object.entries(references()).map(([key, each]) => [key, adopted(each)]));
  const copy = copies.get(schema) ?? new Schema(text, compile, own);
  copies.set(schema, copy);
  return copy;
}

/** The root and the definitions of a file, by the `$ref` that names each. @param {string} text */
export function schemasIn(text) {
  const { definitions = {}, ...root } = readUnlimited(text);
  /** @type {Record<string, Schema>} */
  const all = {};
  /** @param {unknown} node */
  const schemaOf = (node) =>
    new Schema(writeJson(node, { deepest: Number.POSITIVE_INFINITY }), compile, () => all);
  all["#"] = schemaOf(root);
  for (const name of Object.keys(definitions))
    all[`#/definitions/${name}`] = schemaOf(definitions[name]);
  return all;
}

/** The root of a schema, and of each that it leads to. @param {Schema} schema */
export function rootsOf(schema) {
  const found = new Set([schema]);
  for (const { nodes, references } of found) {
    for (const { $ref } of nodes) if ($ref) found.add(references()[$ref]);
  }
  return [...found].map(({ root }) => root);
}
