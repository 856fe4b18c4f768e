import { InvalidDocument, pointerTo } from "../errors.js";

export const MAX_BYTES = 16 * 2 ** 20;
export const MAX_DEPTH = 64;
export const MAX_NODES = 1_000_000;
const SURROGATE = /[\ud800-\udfff]/;

/** @param {string} detail */
export const badSyntax = (detail) => new InvalidDocument("syntax", "", detail);
export const tooLarge = () => new InvalidDocument("too-large", "", "is over 16 MiB");
export const tooDeep = () => new InvalidDocument("too-deep", "", `nests over ${MAX_DEPTH} deep`);
export const tooManyNodes = () =>
  new InvalidDocument("too-many-nodes", "", `has over ${MAX_NODES} nodes`);

/** A bare scalar such as `1e3`, which is text if PyYAML wrote it (YAML-9). */
export class TextOrNumber {
  /** @param {string} text @param {number} number */
  constructor(text, number) {
    this.text = text;
    this.number = number;
  }
}

/** @param {unknown} value @returns {value is Record<string, any>} */
export const isMapping = (value) =>
  value instanceof Object && Object.getPrototypeOf(value) === Object.prototype;

/** Plain assignment would give `__proto__` a special meaning (DOC-3).
 * @param {Record<string, unknown>} mapping @param {string} key @param {unknown} value */
function put(mapping, key, value) {
  if (key !== "__proto__") mapping[key] = value;
  else Object.defineProperties(mapping, Object.getOwnPropertyDescriptors({ [key]: value }));
}

/** Builds a document from a parser's events, within the limits (LIM-1 to LIM-3). */
export class Tree {
  /** @type {unknown} */
  root = null;
  /** @type {{ value: any, key?: string, merging?: boolean, sources?: unknown[] }[]} */
  #open = [];
  #nodes = 0;
  #characters = 0;

  get wantsKey() {
    const parent = this.#open.at(-1);
    return parent !== undefined && isMapping(parent.value) && parent.key === undefined;
  }

  /** An error about the value that is being read. @param {string} code @param {string} detail */
  fault(code, detail) {
    const steps = this.#open.map(({ value, key }) => (Array.isArray(value) ? value.length : key));
    return new InvalidDocument(code, pointerTo(steps.filter((step) => step !== undefined)), detail);
  }

  /** @param {string} key @param {boolean} [merging] */
  key(key, merging = false) {
    this.#count(key);
    const parent = Object.assign(this.#open[this.#open.length - 1], { key, merging });
    if (merging ? parent.sources : Object.hasOwn(parent.value, key)) {
      throw this.fault("duplicate-key", "appears twice");
    }
  }

  /** @param {unknown} value @param {string} spelling */
  scalar(value, spelling) {
    this.#count(spelling);
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw this.fault("not-finite", "is not a finite number");
    }
    this.#add(value);
  }

  /** @param {object} empty */
  open(empty) {
    if (this.#open.length === MAX_DEPTH) throw tooDeep();
    if (this.wantsKey) throw badSyntax("has a key that is not text");
    this.#count("");
    this.#open.push({ value: empty });
  }

  close() {
    const [{ value, sources = [] }] = this.#open.splice(-1);
    for (const source of sources) {
      if (!isMapping(source)) throw badSyntax("merges a non-mapping");
      for (const key of Object.keys(source)) {
        if (!Object.hasOwn(value, key)) put(value, key, source[key]);
      }
    }
    this.#add(value);
  }

  /** @param {unknown} value */
  #add(value) {
    const parent = this.#open.at(-1);
    if (!parent) this.root = value;
    else if (parent.key === undefined) parent.value.push(value);
    else if (parent.merging) parent.sources = Array.isArray(value) ? value : [value];
    else put(parent.value, parent.key, value);
    if (parent) parent.key = undefined;
  }

  /** @param {string} text */
  #count(text) {
    this.#characters += text.length;
    if (SURROGATE.test(text)) {
      if (!text.isWellFormed()) throw badSyntax("has half a surrogate pair");
      for (const character of text) this.#characters -= character.length - 1;
    }
    if (this.#characters > MAX_BYTES) throw tooLarge();
    if (++this.#nodes > MAX_NODES) throw tooManyNodes();
  }
}
