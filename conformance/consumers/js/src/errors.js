import { inspect } from "node:util";

/** Throw this from a handler when the fault is not the artifact's, so that it stays pending. */
export class LeavePending extends Error {
  name = "LeavePending";
}

/** @param {unknown} error @param {string[]} codes */
export const hasCode = (error, ...codes) => codes.includes(Object(error).code);

/** Anything can be thrown. @param {unknown} error */
export function messageOf(error) {
  const message = error instanceof Error ? error.message : error;
  return typeof message === "string" && message ? message : inspect(error);
}
