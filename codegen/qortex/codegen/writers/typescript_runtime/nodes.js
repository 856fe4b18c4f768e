// The nodes of a schema in the dialect that `qortex codegen` writes, and what they say of a value.
import { matcher } from "./patterns.js";
import { isMapping } from "./tree.js";

/** @import { Schema } from "./schema.js" */
/** @typedef {Record<string, any>} Node */

/** The schema that each node is in, and its index among that one's nodes.
 * @type {WeakMap<Node, { schema: Schema, id: number }>} */
const homes = new WeakMap();

const NOTES = [
  "$schema",
  "title",
  "description",
  "examples",
  "default",
  "deprecated",
  "readOnly",
  "writeOnly",
];
const HOLD_MAPS = ["properties", "patternProperties", "dependencies"];
const HOLD_OTHERS = [
  ...["items", "additionalItems", "contains", "additionalProperties", "propertyNames"],
  ...["allOf", "anyOf", "oneOf", "not", "if", "then", "else"],
];

/** A copy of a node, in which `change` has replaced each schema directly inside it.
 * @param {Node} node @param {(inner: any) => unknown} change @returns {Node} */
export function mapNested(node, change) {
  const copy = { ...node };
  for (const [keyword, held] of Object.entries(node)) {
    if (HOLD_MAPS.includes(keyword)) {
      const entries = Object.entries(held).map(([key, each]) => [key, change(each)]);
      copy[keyword] = Object.fromEntries(entries);
    } else if (HOLD_OTHERS.includes(keyword)) {
      copy[keyword] = Array.isArray(held) ? held.map((each) => change(each)) : change(held);
    }
  }
  return copy;
}

/** Drop the notes in place, and respell what Ajv would get wrong and no keyword can mend.
 * @param {unknown} node @param {Schema} schema @param {Node[]} all Each node is added to it. */
export function prepare(node, schema, all) {
  if (!isMapping(node)) return;
  homes.set(node, { schema, id: all.push(node) - 1 });
  mapNested(node, (each) => prepare(each, schema, all));
  for (const keyword of NOTES) delete node[keyword];
  const { properties = {}, patternProperties } = node;
  const types = [node.type].flat();
  if (types.includes("number") || types.includes("integer")) {
    Object.assign(node, { type: undefined, numericType: types });
  }
  const hidden = Object.getOwnPropertyDescriptor(properties, "__proto__");
  if (hidden) node.patternProperties = { ...patternProperties, "^(?:__proto__)$": hidden.value };
}

/** @param {Node} node */
export const homeOf = (node) => /** @type {{ schema: Schema, id: number }} */ (homes.get(node));

/** Follow references. @param {Node} node @returns {Node} */
export const resolve = (node) =>
  node.$ref ? resolve(homeOf(node).schema.references()[node.$ref].root) : node;

/** Its JSON type, where an integer is a number. @param {unknown} value */
export function typeOf(value) {
  if (typeof value !== "object") return typeof value === "bigint" ? "number" : typeof value;
  return value === null ? "null" : Array.isArray(value) ? "array" : "object";
}

/** @param {unknown} value */
export const isInteger = (value) => Number.isInteger(value) || typeof value === "bigint";

/** The JSON types that a node names, if it names any. @param {Node} node @returns {string[] | undefined} */
export function typesOf(node) {
  const named = node.type ?? node.numericType;
  if (named) return [named].flat();
  /** @type {unknown[] | undefined} */
  const values = node.enum ?? ("const" in node ? [node.const] : undefined);
  return values?.map((value) => (isInteger(value) ? "integer" : typeOf(value)));
}

/** The nodes, resolved, and all that `next` leads to from them.
 * @param {Node[]} nodes @param {(node: Node) => (Node | undefined)[] | undefined} next */
export function reachable(nodes, next) {
  const found = new Set(nodes.map(resolve));
  for (const node of found) for (const each of next(node) ?? []) if (each) found.add(resolve(each));
  return [...found];
}

/** A node, and all that its `$ref` and `allOf` lead to. @param {Node} node */
export const partsOf = (node) => reachable([node], (each) => each.allOf);

/** What a node says of one item or field. @param {Node} node @param {object} parent @param {string} key
 * @returns {Node[]} */
function nodesAt(node, parent, key) {
  const { items, properties = {}, patternProperties = {} } = node;
  if (Array.isArray(parent)) {
    const item = Array.isArray(items) ? (items[Number(key)] ?? node.additionalItems) : items;
    return isMapping(item) ? [item] : [];
  }
  const patterns = Object.keys(patternProperties).filter((each) => matcher(each).test(key));
  const found = patterns.map((pattern) => patternProperties[pattern]);
  if (Object.hasOwn(properties, key)) found.push(properties[key]);
  return found.length ? found : [node.additionalProperties].filter(isMapping);
}

/** @typedef {object} Revision
 * @property {(value: unknown) => boolean} isUndecided
 * @property {(nodes: Node[], value: object) => Node[]} facetsOf All that apply to a list or object.
 * @property {(value: any, nodes: Node[], steps: string[]) => unknown} decide */

/** Replace, in place, each value whose type depends on what the schema allows where it stands.
 * @param {any} value @param {Node[]} nodes @param {Revision} revision @param {string[]} [steps]
 * @returns {unknown} */
export function revise(value, nodes, revision, steps = []) {
  if (revision.isUndecided(value)) return revision.decide(value, nodes, steps);
  /** @param {unknown} each @returns {boolean} */
  const holdsOne = (each) =>
    revision.isUndecided(each) || (each instanceof Object && Object.values(each).some(holdsOne));
  if (!holdsOne(value)) return value;
  const facets = revision.facetsOf(nodes, value);
  for (const key of Object.keys(value).filter((each) => holdsOne(value[each]))) {
    const inner = facets.flatMap((facet) => nodesAt(facet, value, key));
    value[key] = revise(value[key], inner, revision, [...steps, key]);
  }
  return value;
}
