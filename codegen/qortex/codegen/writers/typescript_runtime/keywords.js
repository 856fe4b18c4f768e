// The keywords that Ajv would judge otherwise than Python and Go do. It knows no bigint, divides in
// floating point, calls a field named `valueOf`, overlooks the keys "" and `__proto__`, can skip
// `contains` and `uniqueItems` after a short list, and runs out of stack on thousands of members.
// Its code for the length of a text would need Ajv itself in a built package.
import { isInteger, typeOf } from "./nodes.js";
import { isMapping } from "./tree.js";

/** @import { Node } from "./nodes.js" */
/** @typedef {(value: any) => boolean} Test */

/** What a keyword asks of a value, as a test and in words.
 * @typedef {{ test: (wanted: any, testOf: (node: Node) => Test) => Test, wording: (wanted: any) => string }} Keyword */

/** @param {string} wording @param {(value: number | bigint, wanted: number | bigint) => boolean} holds
 * @returns {Keyword} */
const forNumbers = (wording, holds) => ({
  test: (wanted) => (value) => typeOf(value) !== "number" || holds(value, wanted),
  wording: (wanted) => `must be ${wording} ${wanted}`,
});

/** @type {Record<string, Keyword>} */
export const KEYWORDS = {
  // It stands in for a `type` that allows numbers, since Ajv lets no one replace `type` itself.
  numericType: {
    test: (types) => (value) =>
      types.includes(typeOf(value)) || (types.includes("integer") && isInteger(value)),
    wording: (types) => `must be ${types.join(" or ")}`,
  },
  const: {
    test: (wanted) => isAmong([wanted]),
    wording: (wanted) => `must be ${canonical(wanted)}`,
  },
  enum: {
    test: isAmong,
    wording: (values) => `must be one of ${values.map(canonical).join(", ")}`,
  },
  minimum: forNumbers(">=", (value, bound) => value >= bound),
  maximum: forNumbers("<=", (value, bound) => value <= bound),
  exclusiveMinimum: forNumbers(">", (value, bound) => value > bound),
  exclusiveMaximum: forNumbers("<", (value, bound) => value < bound),
  multipleOf: forNumbers("a multiple of", isMultiple),
  minLength: {
    test: (least) => (value) => typeof value !== "string" || hasCharacters(value, least),
    wording: (least) => `must have at least ${least} character${least === 1 ? "" : "s"}`,
  },
  maxLength: {
    test: (most) => (value) => typeof value !== "string" || !hasCharacters(value, Number(most) + 1),
    wording: (most) => `must have at most ${most} character${most === 1 ? "" : "s"}`,
  },
  uniqueItems: {
    test: (isWanted) => (value) =>
      !(isWanted && Array.isArray(value)) || new Set(value.map(canonical)).size === value.length,
    wording: () => "must not hold an item twice",
  },
  contains: {
    test: (node, testOf) => (value) => !Array.isArray(value) || value.some(testOf(node)),
    wording: () => "has no item of the kind that it must contain",
  },
  anyOf: {
    test: (members, testOf) => {
      const tests = members.map(testOf);
      return (value) => tests.some((/** @type {Test} */ accepts) => accepts(value));
    },
    wording: () => "fits none of its forms",
  },
  oneOf: {
    test: (members, testOf) => {
      const tests = members.map(testOf);
      return (value) => tests.filter((/** @type {Test} */ accepts) => accepts(value)).length === 1;
    },
    wording: () => "fits none of its forms",
  },
  required: {
    test: (keys) => (value) => typeOf(value) !== "object" || missingKey(keys, value) === undefined,
    wording: () => "is missing",
  },
  dependencies: {
    test: (needs, testOf) => (value) =>
      needsOf(needs, value).every((need) =>
        Array.isArray(need) ? missingKey(need, value) === undefined : testOf(need)(value),
      ),
    wording: () => "is missing, and another field needs it",
  },
};

/** Whether a text has at least so many. One may take two units. @param {string} text @param {number} count */
function hasCharacters(text, count) {
  if (text.length < count || text.length / 2 >= count) return text.length >= count;
  return text.replace(/[\udc00-\udfff]/g, "").length >= count;
}

/** @param {string[]} keys @param {object} mapping */
export const missingKey = (keys, mapping) => keys.find((key) => !Object.hasOwn(mapping, key));

/** The `dependencies` that a value sets off. @param {Node} needs @param {unknown} value */
export const needsOf = (needs, value) =>
  Object.keys(needs).flatMap((key) =>
    isMapping(value) && Object.hasOwn(value, key) ? [needs[key]] : [],
  );

/** @param {unknown[]} values @returns {Test} */
function isAmong(values) {
  const [plain, spelled] = [new Set(values), new Set(values.map(canonical))];
  const types = new Set(values.map(typeOf));
  return (value) =>
    typeof value === "string"
      ? plain.has(value)
      : types.has(typeOf(value)) && spelled.has(canonical(value));
}

/** One text for all equal values. @param {any} value @returns {string} */
function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (!isMapping(value)) return isInteger(value) ? `${BigInt(value)}` : JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
}

/** In decimal, where 0.3 is a multiple of 0.1. @param {number | bigint} value @param {number | bigint} unit */
function isMultiple(value, unit) {
  const [[a, aPlaces], [b, bPlaces]] = [value, unit].map(decimalOf);
  return (a * 10n ** bPlaces) % (b * 10n ** aPlaces) === 0n;
}

/** The digits, and how many places follow the point. @param {number | bigint} number */
function decimalOf(number) {
  if (isInteger(number)) return [BigInt(number), 0n];
  const [digits, exponent] = Number(number).toExponential().split("e");
  const [whole, fraction = ""] = digits.split(".");
  return [BigInt(whole + fraction), BigInt(fraction.length - Number(exponent))];
}
