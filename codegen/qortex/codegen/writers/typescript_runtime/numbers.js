// Gives each number beyond 2^53 - 1 the type that the generated declarations have in its place.
import { InvalidDocument, pointerTo } from "./errors.js";
import { partsOf, reachable, revise, typesOf } from "./nodes.js";
import { isLarge } from "./tree.js";
import { declared, membersFor, unionsOf } from "./unions.js";
import { accepts } from "./verdicts.js";

/** @import { Node } from "./nodes.js" */

/** A valid document with its numbers settled, and the fault of the first that its type cannot hold.
 * @param {unknown} document @param {Node} node
 * @returns {[unknown, InvalidDocument | undefined]} */
export function settleNumbers(document, node) {
  /** @type {InvalidDocument | undefined} */
  let inexact;
  /** @param {Node[]} union @param {object} value */
  const variantOf = (union, value) =>
    membersFor(union, value)
      .filter((member) => accepts(value, member))
      .sort((a, b) => declared(b, value) - declared(a, value))[0];
  const settled = revise(document, [node], {
    isUndecided: isLarge,
    facetsOf: (nodes, value) =>
      reachable(nodes, (each) => [
        ...(each.allOf ?? []),
        ...unionsOf(each).map((union) => variantOf(union, value)),
      ]),
    decide(value, nodes, steps) {
      const [type, isDigits] = [numberType(nodes), typeof value === "bigint"];
      if (type === undefined || isDigits === (type === "integer")) return value;
      if (isDigits && BigInt(Number(value)) === value) return Number(value);
      const detail = isDigits
        ? "has more digits than a number holds"
        : "may have been rounded; an integer this large must be read from its digits";
      inexact ??= new InvalidDocument("inexact", pointerTo(steps), detail);
      return value;
    },
  });
  return [settled, inexact];
}

/** The type of a number that conforms to all the nodes, or undefined if they give it none.
 * @param {Node[]} nodes @returns {"integer" | "number" | undefined} */
function numberType(nodes) {
  /** @type {(string | undefined)[][]} */
  const types = nodes
    .flatMap(partsOf)
    .flatMap((part) => [
      typesOf(part) ?? [undefined],
      ...unionsOf(part).map((union) => membersFor(union, 0).map((member) => numberType([member]))),
    ]);
  // Of alternatives the widest counts, and of conditions the narrowest.
  const widest = types
    .filter((each) => !each.includes(undefined))
    .map((each) => (each.includes("number") ? "number" : "integer"));
  return widest.includes("integer") ? "integer" : widest[0];
}
