/** A document cannot be read, or breaks its contract. */
export class InvalidDocument extends Error {
  name = "InvalidDocument";

  /** @param {string} code @param {string} pointer @param {string} detail
   * @param {number} [line] Counted from 1, if the fault was found in a text. */
  constructor(code, pointer, detail, line) {
    super(`${line ? `line ${line}: ` : ""}${pointer || "the document"}: ${detail} (${code})`);
    this.code = code;
    this.pointer = pointer;
    this.detail = detail;
    this.line = line;
  }
}

/** The same fault on another line. @param {InvalidDocument} fault @param {number | undefined} line */
export const onLine = ({ code, pointer, detail }, line) =>
  new InvalidDocument(code, pointer, detail, line);

/** @param {(string | number)[]} steps */
export const pointerTo = (steps) =>
  steps.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

/** @param {string} pointer */
export const stepsOf = (pointer) =>
  pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));

/** At most `length` characters, from both ends: a traceback has its cause at the bottom.
 * @param {string} text @param {number} [length] */
export function shorten(text, length = 2000) {
  const half = Math.floor((length - 5) / 2);
  const short = text.length > length ? `${text.slice(0, half)} ... ${text.slice(-half)}` : text;
  return short.toWellFormed();
}
