// Finds the first fault of a value that a schema refuses.
import { InvalidDocument, pointerTo, shorten, stepsOf } from "./errors.js";
import { KEYWORDS, missingKey, needsOf } from "./keywords.js";
import { partsOf, resolve, typeOf, typesOf } from "./nodes.js";
import { isMapping } from "./tree.js";
import { byTags, closest, membersFor, membersOf, textsOf } from "./unions.js";
import { badField, judging, keywordTest, ownKeywords, validatorOf } from "./verdicts.js";

/** @import { Node } from "./nodes.js" */

const LONGEST_DETAIL = 300;

/** The first fault of a value, if it has one. @param {unknown} value @param {Node} node */
export const faultOf = (value, node) => judging(() => search(value, node, ""));

/** @param {any} start @param {string[]} steps */
const follow = (start, steps) => steps.reduce((value, step) => value[step], start);

/** @param {unknown} value @param {Node} node @param {string} above The value's pointer.
 * @returns {InvalidDocument | undefined} */
function search(value, node, above) {
  const accepts = validatorOf(node);
  if (accepts(value)) return undefined;
  // Ajv stops at one fault, and reports a keyword after those inside it.
  const { params, message, instancePath, schemaPath, keyword: named } = accepts.errors.at(-1);
  const parentSchema = follow(node, stepsOf(decodeURIComponent(schemaPath)).slice(0, -1));
  const [data, pointer] = [follow(value, stepsOf(instancePath)), above + instancePath];
  /** @param {string} each */
  const isBroken = (each) => !keywordTest(parentSchema, each)(data);
  const keyword = named === "own" ? ownKeywords(parentSchema).find(isBroken) : named;
  const schema = parentSchema[keyword];
  // Ajv may look at the type last, but a wrong one explains every other fault.
  const types = [parentSchema.type ?? typeOf(data)].flat();
  if (!types.includes(typeOf(data))) {
    return new InvalidDocument("type", pointer, KEYWORDS.numericType.wording(types));
  }
  if (keyword === "$ref") return search(data, resolve(parentSchema), pointer);
  if (keyword === "anyOf" || keyword === "oneOf") return unionFault(keyword, schema, data, pointer);
  if (keyword === "properties") {
    const field = `${badField(schema, data)}`;
    return search(data[field], schema[field], pointer + pointerTo([field]));
  }
  let key = params.additionalProperty ?? params.propertyName;
  if (keyword === "required") key = missingKey(schema, data);
  for (const need of keyword === "dependencies" ? needsOf(schema, data) : []) {
    const fault = !Array.isArray(need) && search(data, need, pointer);
    if (fault) return fault;
    if (Array.isArray(need)) key ??= missingKey(need, data);
  }
  const isPattern =
    typeof data === "string" && (keyword === "pattern" || (keyword === "not" && schema.pattern));
  const format = isPattern && /^format: (.*)/.exec(parentSchema.$comment)?.[1];
  const detail = format
    ? `must be a valid ${format}`
    : (KEYWORDS[keyword]?.wording(schema) ?? message);
  const code = isPattern ? "pattern" : keyword === "numericType" ? "type" : keyword;
  const at = key === undefined ? pointer : pointer + pointerTo([key]);
  return new InvalidDocument(code, at, shorten(detail, LONGEST_DETAIL));
}

/** Why a union refuses a value.
 * @param {string} keyword @param {Node[]} union @param {any} value @param {string} pointer */
function unionFault(keyword, union, value, pointer) {
  if (union.some((member) => validatorOf(member)(value))) {
    return new InvalidDocument(keyword, pointer, "fits more than one of its forms");
  }
  const fits = membersFor(union, value);
  if (fits.length === 0) {
    const types = membersOf(union).flatMap((member) => partsOf(member).flatMap(typesOf));
    const names = [...new Set(types)].filter(Boolean);
    return new InvalidDocument("type", pointer, KEYWORDS.numericType.wording(names));
  }
  let aim = fits.length === 1 ? fits[0] : undefined;
  if (!aim && isMapping(value)) {
    const { left, badTag } = byTags(fits, value);
    if (badTag !== undefined) {
      const code = Object.hasOwn(value, badTag) ? "enum" : "required";
      const detail = shorten(KEYWORDS[code].wording(textsOf(left, badTag)), LONGEST_DETAIL);
      return new InvalidDocument(code, pointer + pointerTo([badTag]), detail);
    }
    aim = closest(left, value);
  }
  const fault = aim && search(value, aim, pointer);
  return fault ?? new InvalidDocument(keyword, pointer, KEYWORDS[keyword].wording(union));
}
