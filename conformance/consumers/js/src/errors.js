/** A document cannot be read or breaks its contract (DOC-9). */
export class InvalidDocument extends Error {
  /** @param {string} code @param {string} pointer @param {string} detail */
  constructor(code, pointer, detail) {
    super(`${pointer || "the document"}: ${detail} (${code})`);
    this.code = code;
    this.pointer = pointer;
  }
}

/** @param {(string | number)[]} steps */
export const pointerTo = (steps) =>
  steps.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

/** @param {unknown} error @param {string} code */
export const hasCode = (error, code) =>
  error instanceof Error && "code" in error && error.code === code;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error && error.message) || String(error);
