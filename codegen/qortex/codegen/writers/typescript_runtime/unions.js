// Which member of a union a value is meant for.
import { partsOf, reachable, typeOf, typesOf } from "./nodes.js";

/** @import { Node } from "./nodes.js" */

/** By the name of each field that tells a member from others, the texts that it may have.
 * @typedef {Map<string, string[]>} Tags */

/** The members of each `anyOf` and `oneOf` of a node. @param {Node} node @returns {Node[][]} */
export const unionsOf = (node) => [node.anyOf, node.oneOf].filter(Boolean);

/** The members of a node that is only a union. @param {Node} node @returns {Node[] | undefined} */
function bareUnion(node) {
  const keywords = Object.keys(node).filter((keyword) => keyword !== "$comment");
  return keywords.length === 1 ? unionsOf(node)[0] : undefined;
}

/** What a union stands for, once references and bare unions in it are followed. @param {Node[]} union */
export const membersOf = (union) => reachable(union, bareUnion).filter((node) => !bareUnion(node));

/** The members that allow the JSON type of a value. @param {Node[]} union @param {unknown} value */
export function membersFor(union, value) {
  /** @param {string} name */
  const fits = (name) => name.replace("integer", "number") === typeOf(value);
  return membersOf(union).filter((member) =>
    partsOf(member).every((part) => typesOf(part)?.some(fits) ?? true),
  );
}

/** A function that computes its answer for a node once.
 * @template T @param {(node: Node) => T} compute @returns {(node: Node) => T} */
function once(compute) {
  const known = new WeakMap();
  return (node) => (known.has(node) ? known : known.set(node, compute(node))).get(node);
}

/** The fields that a member allows only one text for, with that text. */
const fixedTexts = once((member) => {
  /** @type {Map<string, string>} */
  const fixed = new Map();
  for (const { properties = {} } of partsOf(member)) {
    for (const key of Object.keys(properties)) {
      for (const part of partsOf(properties[key])) {
        const text = part.enum?.length === 1 ? part.enum[0] : part.const;
        if (typeof text === "string") fixed.set(key, text);
      }
    }
  }
  return fixed;
});

/** The fields that a member requires and fixes, or that every member of a union inside it does.
 * @type {(member: Node) => Tags} */
const tagsOf = once((member) => {
  /** @type {Tags} */
  const tags = new Map();
  const parts = partsOf(member);
  for (const union of parts.flatMap(unionsOf)) {
    const inner = membersOf(union);
    for (const key of sharedTags(inner)) tags.set(key, textsOf(inner, key));
  }
  for (const [key, text] of fixedTexts(member)) {
    if (parts.some(({ required }) => required?.includes(key))) tags.set(key, [text]);
  }
  return tags;
});

/** @param {Node[]} members @returns {string[]} */
const sharedTags = ([first, ...others]) =>
  [...(first ? tagsOf(first).keys() : [])]
    .filter((key) => others.every((member) => tagsOf(member).has(key)))
    .sort();

/** @param {Node[]} members @param {string} key @returns {string[]} */
export const textsOf = (members, key) =>
  [...new Set(members.flatMap((member) => tagsOf(member).get(key) ?? []))].sort();

/** The members that the tags of an object leave. If a tag leaves none, those before it and its key.
 * @param {Node[]} members @param {Record<string, any>} value @param {string[]} [used]
 * @returns {{ left: Node[], badTag?: string }} */
export function byTags(members, value, used = []) {
  /** @param {string} key */
  const differs = (key) =>
    new Set(members.map((member) => JSON.stringify(tagsOf(member).get(key)))).size > 1;
  const key = sharedTags(members).find((each) => !used.includes(each) && differs(each));
  if (key === undefined) return { left: members };
  const left = members.filter((member) => tagsOf(member).get(key)?.includes(value[key]));
  return left.length ? byTags(left, value, [...used, key]) : { left: members, badTag: key };
}

/** How many fields of a value a member declares. @param {Node} member @param {object} value */
export function declared(member, value) {
  const parts = partsOf(member);
  /** @param {string} key */
  const isDeclared = (key) => parts.some(({ properties = {} }) => Object.hasOwn(properties, key));
  return Object.keys(value).filter(isDeclared).length;
}

/** The member that fixes the fewest fields of an object to another text, then declares the most of
 * them, and then misses the fewest, unless there is a tie.
 * @param {Node[]} members @param {Record<string, any>} value */
export function closest(members, value) {
  const ranked = members.map((member) => {
    const fixed = [...fixedTexts(member)];
    const required = new Set(partsOf(member).flatMap((part) => part.required ?? []));
    return {
      member,
      clashes: fixed.filter(([key, text]) => Object.hasOwn(value, key) && value[key] !== text)
        .length,
      declared: declared(member, value),
      missing: [...required].filter((key) => !Object.hasOwn(value, key)).length,
    };
  });
  /** @type {(a: typeof ranked[0], b: typeof ranked[0]) => number} */
  const order = (a, b) => a.clashes - b.clashes || b.declared - a.declared || a.missing - b.missing;
  const [best, second] = ranked.sort(order);
  return second && order(best, second) === 0 ? undefined : best.member;
}
