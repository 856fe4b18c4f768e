import * as fs from "node:fs";
import { dirname } from "node:path";
import { encode } from "../contracts/runtime/contract.js";
import { InvalidDocument } from "../contracts/runtime/errors.js";
import { countKeys, decodeText, readJson, writeJson } from "../contracts/runtime/json.js";
import { isMapping, Tree } from "../contracts/runtime/tree.js";
import { getContract } from "./documents/contracts.js";
import { escapeUnit } from "./documents/yaml-writer.js";
import { makeFolder, readAt, readUntrusted, statusOf, withFile } from "./files.js";

/** @import { Contract } from "./documents/contracts.js" */
/** @typedef {{ event: string, [field: string]: unknown }} Signal */

export const MAX_LINE = 2 ** 20;
export const LF = 0x0a;

/** Without a line end (LOG-1). @param {unknown} value */
const asciiJson = (value) => writeJson(value).replace(/[\x7f-\uffff]/g, escapeUnit);

/** The line of a valid event (LOG-3). @param {Contract} contract @param {unknown} event */
export function encodeSignal(contract, event) {
  const { text } = encode(contract, event, asciiJson);
  if (text.length > MAX_LINE) throw new InvalidDocument("too-large", "", "is over 1 MiB");
  return `${text}\n`;
}

/** As `encodeSignal`, but undefined for an invalid event. @param {Contract} contract @param {unknown} event */
export function encodeIfValid(contract, event) {
  try {
    return encodeSignal(contract, event);
  } catch (error) {
    if (error instanceof InvalidDocument) return undefined;
    throw error;
  }
}

/** Validate an event and add it to a log.
 * @param {string} log @param {"event" | "emission_signal"} contract @param {unknown} event */
export const appendSignal = (log, contract, event) =>
  appendLines(log, [encodeSignal(getContract(contract), event)]);

/** LOG-1 and LOG-2. The log is synced even if there are no lines. @param {string} log @param {string[]} lines */
export function appendLines(log, lines) {
  makeFolder(dirname(log));
  withFile(log, "a+", (file) => {
    for (let text = lines.join(""); text; ) {
      const { size } = fs.fstatSync(file);
      const whole = size > 0 && readAt(file, size - 1, 1)[0] !== LF ? `\n${text}` : text;
      if (fs.writeSync(file, whole) < whole.length) throw new Error(`${log}: the disk is full`);
      // A writer that was killed since that look may have left a torn line, which ours has joined.
      const added = readAt(file, size, Infinity);
      text = (added[added.indexOf(text) - 1] ?? LF) === LF ? "" : lines[0];
    }
    fs.fsyncSync(file);
  });
}

/** Whether an event in the log has this `id` or `path`. Only recovery asks.
 * @param {string} log @param {"id" | "path"} field @param {string} value */
export const isLogged = (log, field, value) =>
  withFile(log, "a+", (file) => {
    // Writers escape in different ways, but not the token that ends an id or a published name.
    const token = /[0-9a-f]{16}(?=(?:\.\w+)?$)/.exec(value)?.[0] ?? "";
    /** @param {string} line */
    const isIt = (line) =>
      line.includes(token) && parseSignal(Buffer.from(line))?.[field] === value;
    for (let position = 0; position < fs.fstatSync(file).size; position += MAX_LINE) {
      if (
        readAt(file, position, 2 * MAX_LINE)
          .toString()
          .split("\n")
          .some(isIt)
      )
        return true;
    }
    return false;
  });

/** The event in a note beside an artifact, if that is readable. @param {string} path */
export const readNote = (path) =>
  statusOf(path)?.isFile() ? parseSignal(readUntrusted(path, MAX_LINE)) : undefined;

/** The event on a line, or undefined if the line is damaged (LOG-4 to LOG-6).
 * @param {Uint8Array} line @returns {Signal | undefined} */
export function parseSignal(line) {
  try {
    if (line.length > MAX_LINE) return undefined;
    const text = decodeText(line);
    // Unlike a document, a line may repeat a key.
    const quick = JSON.parse(text);
    const event = Number.isNaN(countKeys(quick, text))
      ? new Tree().build(readJson, text).root
      : quick;
    if (!isMapping(event)) return undefined;
    const { type, timestamp, file, ...rest } = event;
    const renamed = { event: type, ts: timestamp, ...("file" in event && { path: file }) };
    const isBuildlogs = !("event" in event) && "timestamp" in event;
    /** @type {any} */
    const standard = isBuildlogs ? { source: "buildlog", ...rest, ...renamed } : event;
    return typeof standard.event === "string" ? standard : undefined;
  } catch {
    return undefined;
  }
}
