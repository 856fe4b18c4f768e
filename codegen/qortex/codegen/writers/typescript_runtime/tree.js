import { InvalidDocument, onLine, pointerTo, stepsOf } from "./errors.js";

export const MAX_BYTES = 16 * 2 ** 20;
export const MAX_DEPTH = 64;
export const MAX_NODES = 1_000_000;
const SURROGATE = /[\ud800-\udfff]/;

/** @param {string} detail @param {number} [line] */
export const badSyntax = (detail, line) => new InvalidDocument("syntax", "", detail, line);
export const tooLarge = () => new InvalidDocument("too-large", "", "is over 16 MiB");
export const tooDeep = () => new InvalidDocument("too-deep", "", `nests over ${MAX_DEPTH} deep`);
export const tooManyNodes = () =>
  new InvalidDocument("too-many-nodes", "", `has over ${MAX_NODES} nodes`);

/** @param {string} text @param {number} at */
export function lineAt(text, at) {
  let line = 1;
  for (let end = text.indexOf("\n"); end >= 0 && end < at; end = text.indexOf("\n", end + 1))
    line += 1;
  return line;
}

/** Whether a value is a number that no double tells from the next integer. @param {unknown} value */
export const isLarge = (value) =>
  typeof value === "bigint" || (typeof value === "number" && Math.abs(value) >= 2 ** 53);

/** The nearest double, or a bigint for an integer that is not safe as one. @param {string} spelling */
export function numberOf(spelling) {
  const number = Number(spelling);
  return isLarge(number) && Number.isFinite(number) && /^(?:[-+]?\d+|0[ox].*)$/.test(spelling)
    ? BigInt(spelling)
    : number;
}

/** @param {unknown} value @returns {value is Record<string, any>} */
export const isMapping = (value) =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** Plain assignment would give `__proto__` a special meaning.
 * @param {any} mapping @param {string | symbol} key @param {unknown} value */
export function put(mapping, key, value) {
  if (key !== "__proto__") mapping[key] = value;
  else Object.defineProperties(mapping, Object.getOwnPropertyDescriptors({ [key]: value }));
}

/** Builds a document from a parser's events, within the limits. */
export class Tree {
  /** @type {any} */
  root = null;
  /** False once it holds a value whose type depends on the contract. */
  isSettled = true;
  /** What the parser reads, and the index that it has reached. */
  text = "";
  at = 0;
  /** @type {{ value: any, key?: string, slot: string | symbol }[]} */
  #open = [];
  #nodes = 0;
  #characters = 0;
  #deepest = MAX_DEPTH;
  #sought;
  #found = { depth: -1, at: 0 };

  /** @param {string} [pointer] A place whose line is sought. */
  constructor(pointer) {
    this.#sought = pointer === undefined ? undefined : stepsOf(pointer);
  }

  /** For a schema, which may nest deeper than a document. */
  static unlimited() {
    const tree = new Tree();
    tree.#deepest = tree.#nodes = tree.#characters = Number.NEGATIVE_INFINITY;
    return tree;
  }

  /** @param {(text: string, tree: Tree) => void} read @param {string} text */
  build(read, text) {
    try {
      read(text, this);
      return this;
    } catch (error) {
      if (!(error instanceof InvalidDocument) || error.line) throw error;
      throw onLine(error, lineAt(this.text, this.at));
    }
  }

  /** The line of the sought value, or of the nearest value around it that the text spells out. */
  get soughtLine() {
    return lineAt(this.text, this.#found.at);
  }

  get wantsKey() {
    const parent = this.#open.at(-1);
    return parent !== undefined && parent.key === undefined && !Array.isArray(parent.value);
  }

  /** An error about the value that is being read. @param {string} code @param {string} detail */
  fault(code, detail) {
    return new InvalidDocument(code, pointerTo(this.#steps), detail);
  }

  /** @param {string} key @param {string | symbol} [slot] Where its value goes, if not under the key. */
  key(key, slot = key) {
    this.#count(key);
    const parent = this.#open[this.#open.length - 1];
    parent.key = key;
    parent.slot = slot;
    if (Object.hasOwn(parent.value, slot)) throw this.fault("duplicate-key", "appears twice");
  }

  /** @param {unknown} value @param {string} [spelling] */
  scalar(value, spelling = String(value)) {
    this.#count(spelling);
    if (this.#sought) this.#compare(this.#sought);
    if (isLarge(value) || value instanceof Object) this.isSettled = false;
    if (typeof value === "number" && !Number.isFinite(value)) {
      throw this.fault("not-finite", "is not a finite number");
    }
    this.#add(value);
  }

  /** @param {object} empty */
  open(empty) {
    if (this.#open.length === this.#deepest) throw tooDeep();
    if (this.wantsKey) throw badSyntax("has a key that is not text");
    this.#count("");
    if (this.#sought) this.#compare(this.#sought);
    this.#open.push({ value: empty, key: undefined, slot: "" });
  }

  /** Gives the finished list or mapping. */
  close() {
    const [{ value }] = this.#open.splice(-1);
    this.#add(value);
    return value;
  }

  get #steps() {
    return this.#open.flatMap(({ value, key }) =>
      Array.isArray(value) ? `${value.length}` : (key ?? []),
    );
  }

  /** @param {string[]} sought */
  #compare(sought) {
    const depth = this.#open.length;
    if (depth !== this.#found.depth + 1 || depth > sought.length) return;
    if (this.#steps.every((step, index) => step === sought[index]))
      this.#found = { depth, at: this.at };
  }

  /** @param {unknown} value */
  #add(value) {
    const parent = this.#open.at(-1);
    if (!parent) this.root = value;
    else if (parent.key === undefined) parent.value.push(value);
    else put(parent.value, parent.slot, value);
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
