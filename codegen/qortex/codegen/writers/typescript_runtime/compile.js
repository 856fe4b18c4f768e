// Has Ajv write the code that judges the nodes of a schema. A built package does without this file.
import { _, Ajv } from "ajv";
import { homeOf, mapNested } from "./nodes.js";
import { matcher } from "./patterns.js";
import { isMapping } from "./tree.js";
import { ownKeywords, ownTest } from "./verdicts.js";

/** @import { Node } from "./nodes.js" */
/** @import { Compiler } from "./schema.js" */

/** The node that each view is of. @type {WeakMap<object, Node>} */
const viewed = new WeakMap();
/** @type {Ajv | undefined} */
let shared;

/** @type {Compiler} */
export const compile = (nodes) => (id) => {
  shared ??= newAjv();
  return shared.compile(viewOf(nodes[id]));
};

/** @param {boolean} [source] Whether the code is to be written out. */
export function newAjv(source = false) {
  const regExp = Object.assign((/** @type {string} */ pattern) => matcher(pattern), {
    code: "matcher",
  });
  // `qortex codegen` has checked every schema already.
  const checks = { strict: false, meta: false, validateSchema: false };
  return new Ajv({ ...checks, ownProperties: true, code: { source, regExp } }).addKeyword({
    keyword: "own",
    before: "not",
    code(context) {
      const node = /** @type {Node} */ (viewed.get(context.parentSchema));
      const test = { ref: ownTest(node), code: _`ownTest(nodes[${homeOf(node).id}])` };
      context.pass(_`${context.gen.scopeValue("keyword", test)}(${context.data})`);
    },
  });
}

/** A node as Ajv sees it, with one keyword that calls our test in place of those that we judge.
 * @param {any} node @returns {Node} */
export function viewOf(node) {
  if (!isMapping(node)) return node;
  const own = ownKeywords(node);
  const kept = Object.entries(node).filter(([keyword]) => !own.includes(keyword));
  const view = mapNested(Object.fromEntries(kept), viewOf);
  if (own.length) view.own = true;
  // `additionalProperties` still needs their names.
  if (own.includes("properties")) view.properties = mapNested(node, () => true).properties;
  viewed.set(view, node);
  return view;
}
