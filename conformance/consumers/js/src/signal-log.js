import * as fs from "node:fs";
import { dirname } from "node:path";
import { decodeText, parseDocument } from "./documents/contracts.js";
import { asciiJson } from "./documents/json.js";
import { isMapping, MAX_DEPTH } from "./documents/tree.js";
import { InvalidDocument } from "./errors.js";
import { makeFolder, readAt, readUntrusted, statusOf, withFile } from "./files.js";

/** @typedef {{ event: string, [field: string]: unknown }} Signal */

export const MAX_LINE = 2 ** 20;
export const LF = 0x0a;

/** The line of a valid event (LOG-3). @param {string} contract @param {unknown} event */
export function encodeSignal(contract, event) {
  const line = `${asciiJson(event)}\n`;
  if (line.length > MAX_LINE + 1) throw new InvalidDocument("too-large", "", "is over 1 MiB");
  parseDocument(contract, Buffer.from(line), ".json");
  return line;
}

/** LOG-1 and LOG-2. @param {string} log
 * @param {"event" | "emission_signal"} contract @param {unknown} event */
export function appendSignal(log, contract, event) {
  const line = encodeSignal(contract, event);
  makeFolder(dirname(log));
  withFile(log, "a+", (file) => {
    for (let isJoined = true; isJoined; ) {
      const { size } = fs.fstatSync(file);
      const whole = size > 0 && readAt(file, size - 1, 1)[0] !== LF ? `\n${line}` : line;
      if (fs.writeSync(file, whole) < whole.length) throw new Error(`${log}: the disk is full`);
      // A writer that was killed since that look may have left a torn line, which ours has joined.
      const added = readAt(file, size, Infinity);
      isJoined = (added[added.indexOf(line) - 1] ?? LF) !== LF;
    }
    fs.fsyncSync(file);
  });
}

/** Whether an event in the log holds `text`. Only recovery asks. @param {string} log @param {string} text */
export const logMentions = (log, text) =>
  withFile(log, "a+", (file) => {
    for (let position = 0; position < fs.fstatSync(file).size; position += MAX_LINE) {
      const lines = readAt(file, position, 2 * MAX_LINE)
        .toString()
        .split("\n");
      if (lines.some((line) => line.includes(text) && parseSignal(Buffer.from(line)))) return true;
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
    const event = line.length > MAX_LINE ? null : JSON.parse(decodeText(line));
    if (!isMapping(event) || !isSound(event, MAX_DEPTH)) return undefined;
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

/** False for an overflow, half a surrogate pair, or nesting beyond `levels`.
 * @param {unknown} value @param {number} levels @returns {boolean} */
function isSound(value, levels) {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value !== "object" || value === null) return true;
  const entries = Object.entries(value);
  return (
    levels > 0 && entries.every(([key, item]) => key.isWellFormed() && isSound(item, levels - 1))
  );
}
