import { Ajv } from "ajv";
import { InvalidDocument, pointerTo } from "../errors.js";
import { isMapping, TextOrNumber } from "./tree.js";

/** @typedef {Record<string, any>} Node */

const UNIONS = ["anyOf", "oneOf"];
// Ajv reports these after the faults that it found inside them.
const ENCLOSING = [...UNIONS, "propertyNames"];

// `qortex codegen` has checked every schema already.
const ajv = new Ajv({ verbose: true, strict: false, validateSchema: false, ownProperties: true });

/** A self-contained JSON Schema, as `qortex codegen` writes it. */
export class Schema {
  /** @type {Map<unknown, import("ajv").ValidateFunction>} */
  #validators = new Map();

  /** @param {Node} root */
  constructor(root) {
    this.root = root;
  }

  /** The first fault of a value, if it has one (DOC-9).
   * @param {unknown} value @param {Node} [node] @param {string} [above] The value's pointer.
   * @returns {InvalidDocument | undefined} */
  faultOf(value, node = this.root, above = "") {
    const accepts = this.#validator(node);
    if (accepts(value)) return undefined;
    const errors = accepts.errors ?? [];
    const error = errors.findLast(({ keyword }) => ENCLOSING.includes(keyword)) ?? errors[0];
    const { keyword, params, data, parentSchema = {} } = error;
    const key = params.missingProperty ?? params.additionalProperty ?? params.propertyName;
    const pointer = above + error.instancePath + pointerTo(key === undefined ? [] : [key]);
    if (UNIONS.includes(keyword))
      return this.faultOf(data, this.#narrow(parentSchema, data), pointer);
    const code = keyword === "not" && parentSchema.not.pattern ? "pattern" : keyword;
    return new InvalidDocument(code, pointer, `${error.message}`);
  }

  /** Decide each `TextOrNumber` by what the contract allows in its place (YAML-9).
   * @param {any} value @param {Node} [place] @returns {unknown} */
  settle(value, place = this.root) {
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof TextOrNumber) {
      const allowsText = this.#members(place).some(({ type }) => type?.includes("string"));
      return allowsText ? value.text : value.number;
    }
    const { items, properties, additionalProperties } = this.#narrow(place, value);
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const member = Array.isArray(value) ? items : (properties?.[key] ?? additionalProperties);
      value[key] = this.settle(value[key], member ?? {});
    }
    return value;
  }

  /** The member of a union that `value` aims at, or else a schema that says why it aims at none.
   * @param {Node} union @param {any} value @returns {Node} */
  #narrow(union, value) {
    const members = this.#members(union);
    if (members.length === 1) return members[0];
    const type = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
    const fits = members.filter((each) =>
      `${each.type}`.replace("integer", "number").includes(type),
    );
    if (fits.length === 0) return { type: [...new Set(members.flatMap((each) => each.type))] };
    if (fits.length === 1 || !isMapping(value)) return fits[0];

    /** @param {string} tag */
    const constants = (tag) =>
      fits.map(
        (each) => each.required.includes(tag) && this.#members(each.properties[tag])[0].const,
      );
    /** @param {string} tag */
    const isTag = (tag) =>
      new Set(constants(tag).filter((each) => typeof each === "string")).size === fits.length;
    const tag = fits[0].required.toSorted().find(isTag);
    const noVariant = { required: [tag], properties: { [tag]: { enum: constants(tag) } } };
    return fits[constants(tag).indexOf(value[tag])] ?? noVariant;
  }

  /** What a node stands for, once references and unions are followed.
   * @param {Node} node @returns {Node[]} */
  #members(node) {
    if (node.$ref) return this.#members(this.root.definitions[node.$ref.split("/").at(-1)]);
    return (node.anyOf ?? node.oneOf)?.flatMap(this.#members, this) ?? [node];
  }

  /** @param {Node} node */
  #validator(node) {
    const key = node === this.root ? node : JSON.stringify(node);
    const validator =
      this.#validators.get(key) ?? ajv.compile({ ...node, definitions: this.root.definitions });
    this.#validators.set(key, validator);
    return validator;
  }
}
