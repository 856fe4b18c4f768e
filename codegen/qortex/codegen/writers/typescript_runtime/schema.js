import { readUnlimited } from "./json.js";
import { prepare } from "./nodes.js";

/** @import { Node } from "./nodes.js" */

/** Ajv's code for a node. @typedef {((value: unknown) => boolean) & { errors?: any }} Validator */
/** Gives that code, for the id of a node. @typedef {(nodes: Node[]) => (id: number) => Validator} Compiler */

/** The JSON Schema of one contract or definition. It is read and compiled when it is first used. */
export class Schema {
  /** @type {Node[]} */
  #nodes = [];
  /** @type {Validator[]} */
  #validators = [];
  /** @type {ReturnType<Compiler> | undefined} */
  #compiled;

  /** @param {string} text @param {Compiler} compiler
   * @param {() => Record<string, Schema>} [references] What each of its `$ref`s names. */
  constructor(text, compiler, references = () => ({})) {
    this.text = text;
    this.compiler = compiler;
    this.references = references;
  }

  /** Every node, the root first. A node's id is its index here. */
  get nodes() {
    if (this.#nodes.length === 0) prepare(readUnlimited(this.text), this, this.#nodes);
    return this.#nodes;
  }

  get root() {
    return this.nodes[0];
  }

  /** @param {number} id */
  validator(id) {
    this.#compiled ??= this.compiler(this.nodes);
    this.#validators[id] ??= this.#compiled(id);
    return this.#validators[id];
  }
}
