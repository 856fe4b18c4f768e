// Whether a node accepts a value. Ajv's code judges it, and calls our tests for some keywords.
import { KEYWORDS } from "./keywords.js";
import { homeOf, resolve } from "./nodes.js";
import { isMapping } from "./tree.js";

/** @import { Test } from "./keywords.js" */
/** @import { Node } from "./nodes.js" */
/** @import { Validator } from "./schema.js" */

// Members of a union that share a recursive field would judge it again at every level. Remembering
// verdicts prevents that but is slow, so it starts after more references than most documents follow.
const FORGETFUL_REFERENCES = 200_000;
// Ajv nests its code one level deeper for each field.
const MOST_INLINED_FIELDS = 100;

/** @type {Map<Node, Map<unknown, boolean>>} */
const remembered = new Map();
let references = 0;

/** @param {unknown} value @param {Node} node */
export const accepts = (value, node) => judging(() => validatorOf(node)(value));

/** Verdicts are remembered only during this call. @template T @param {() => T} judge */
export function judging(judge) {
  try {
    return judge();
  } finally {
    if (references > FORGETFUL_REFERENCES) remembered.clear();
    references = 0;
  }
}

/** @param {Node} node @returns {Validator} */
export function validatorOf(node) {
  const { schema, id } = homeOf(node);
  return schema.validator(id);
}

/** The keywords of a node that we judge in place of Ajv. @param {Node} node */
export function ownKeywords(node) {
  const own = [...Object.keys(KEYWORDS), "$ref"].filter((keyword) => keyword in node);
  const isWide = Object.keys(node.properties ?? {}).length > MOST_INLINED_FIELDS;
  return isWide ? [...own, "properties"] : own;
}

/** The test of all those keywords, which Ajv's code calls. @param {Node} node @returns {Test} */
export const ownTest = (node) =>
  ownKeywords(node)
    .map((keyword) => keywordTest(node, keyword))
    .reduce((first, second) => (value) => first(value) && second(value));

/** The nodes inside one that our tests ask about, so that each needs code of its own.
 * @param {Node} node @returns {Node[]} */
export function askedNodes(node) {
  const fields = ownKeywords(node).includes("properties") ? node.properties : {};
  const groups = [node.dependencies, node.anyOf, node.oneOf, [node.contains], fields];
  return groups.flatMap((group) => Object.values(group ?? {})).filter(isMapping);
}

/** @param {Node} node @param {string} keyword @returns {Test} */
export function keywordTest(node, keyword) {
  if (keyword === "$ref") return remembering(node);
  if (keyword !== "properties") return KEYWORDS[keyword].test(node[keyword], testOf);
  return (value) => !isMapping(value) || badField(node.properties, value) === undefined;
}

/** @param {Node} properties @param {Record<string, unknown>} value */
export const badField = (properties, value) =>
  Object.keys(value).find(
    (key) => Object.hasOwn(properties, key) && !validatorOf(properties[key])(value[key]),
  );

/** Its code is not asked for until a value reaches the node. @param {Node} node @returns {Test} */
function testOf(node) {
  /** @type {Test | undefined} */
  let test;
  return (value) => {
    test ??= validatorOf(node);
    return test(value);
  };
}

/** @param {Node} reference @returns {Test} */
function remembering(reference) {
  const definition = resolve(reference);
  const test = testOf(definition);
  return (value) => {
    if (++references <= FORGETFUL_REFERENCES) return test(value);
    const verdicts = remembered.get(definition) ?? new Map();
    remembered.set(definition, verdicts);
    if (!verdicts.has(value)) verdicts.set(value, test(value));
    return verdicts.get(value);
  };
}
