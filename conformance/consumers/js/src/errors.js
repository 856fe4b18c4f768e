import { inspect } from "node:util";

/** A document cannot be read or breaks its contract (DOC-9). */
export class InvalidDocument extends Error {
  name = "InvalidDocument";

  /** @param {string} code @param {string} pointer @param {string} detail */
  constructor(code, pointer, detail) {
    super(`${pointer || "the document"}: ${detail} (${code})`);
    this.code = code;
    this.pointer = pointer;
  }
}

/** Throw this from a handler when the fault is not the artifact's, so that it stays pending. */
export class LeavePending extends Error {
  name = "LeavePending";
}

/** @param {(string | number)[]} steps */
export const pointerTo = (steps) =>
  steps.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

/** @param {unknown} error @param {string[]} codes */
export const hasCode = (error, ...codes) => codes.includes(Object(error).code);

/** Anything can be thrown. @param {unknown} error */
export function messageOf(error) {
  const message = error instanceof Error ? error.message : error;
  return typeof message === "string" && message ? message : inspect(error);
}
