import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { decodeText, validate } from "./contracts.js";
import { InvalidDocument } from "./errors.js";
import { makeFolder, readAt, withFile } from "./files.js";
import { writeJson } from "./json.js";
import { isMapping, MAX_DEPTH } from "./tree.js";

/** @typedef {{ offset: number, digest: string }} Cursor */
/** @typedef {{ events: Record<string, any>[], damaged: number, cursor: Cursor | null }} Batch */

export const MAX_LINE = 2 ** 20;
const LF = 0x0a;

/** The line of a valid event (LOG-3). @param {string} contract @param {unknown} event */
export function encodeSignal(contract, event) {
  validate(contract, event);
  const line = writeJson(event);
  if (line.length > MAX_LINE + 1) throw new InvalidDocument("too-large", "", "is over 1 MiB");
  return line;
}

/** LOG-1 and LOG-2. @param {string} log @param {string} contract @param {unknown} event */
export function appendSignal(log, contract, event) {
  const line = encodeSignal(contract, event);
  makeFolder(dirname(log));
  withFile(log, "a+", (file) => {
    const { size } = fs.fstatSync(file);
    const whole = size > 0 && readAt(file, size - 1, 1)[0] !== LF ? `\n${line}` : line;
    if (fs.writeSync(file, whole) < whole.length) throw new Error(`${log}: the disk is full`);
    fs.fsyncSync(file);
  });
}

/** The events after `cursor`. Store the returned cursor once they are dealt with (LOG-7, LOG-8).
 * @param {string} log @param {Cursor | null} [cursor] */
export function readSignals(log, cursor = null) {
  /** @type {Batch} */
  const batch = { events: [], damaged: 0, cursor };
  /** @param {string} path */
  const resume = (path) =>
    cursor !== null &&
    fs.existsSync(path) &&
    withFile(path, "r", (file) => {
      const isHome = cursorAt(file, cursor.offset).digest === cursor.digest;
      if (isHome) readFrom(file, cursor.offset, batch);
      return isHome;
    });
  if (!resume(log)) {
    resume(`${log}.1`);
    if (fs.existsSync(log)) withFile(log, "r", (file) => readFrom(file, 0, batch));
  }
  return batch;
}

/** The event on a line, or undefined if the line is damaged (LOG-4 to LOG-6).
 * @param {Uint8Array} line @returns {Record<string, any> | undefined} */
export function parseSignal(line) {
  try {
    const event = line.length > MAX_LINE ? null : JSON.parse(decodeText(line));
    if (!isMapping(event) || isDeeper(event, MAX_DEPTH)) return undefined;
    const { type, timestamp, file, ...rest } = event;
    const renamed = { source: "buildlog", event: type, ts: timestamp, ...(file && { path: file }) };
    const standard = "event" in event || timestamp === undefined ? event : { ...renamed, ...rest };
    return typeof standard.event === "string" ? standard : undefined;
  } catch {
    return undefined;
  }
}

/** @param {number} file @param {number} start @param {Batch} batch */
function readFrom(file, start, batch) {
  let [position, end, tail] = [start, start, Buffer.alloc(0)];
  for (let block = readAt(file, position, MAX_LINE); block.length; ) {
    let from = 0;
    for (let to = block.indexOf(LF); to >= 0; to = block.indexOf(LF, from)) {
      const line = Buffer.concat([tail, block.subarray(from, to)]);
      const event = parseSignal(line);
      if (event) batch.events.push(event);
      else if (line.toString().trim()) batch.damaged += 1;
      [from, end, tail] = [to + 1, position + to + 1, Buffer.alloc(0)];
    }
    tail = Buffer.concat([tail, block.subarray(from)]).subarray(0, MAX_LINE + 1);
    position += block.length;
    block = readAt(file, position, MAX_LINE);
  }
  if (end > start) batch.cursor = cursorAt(file, end);
}

/** A cursor knows its file by the bytes at its start and before the offset.
 * @param {number} file @param {number} offset */
function cursorAt(file, offset) {
  const length = Math.min(offset, 1024);
  const sample = Buffer.concat([readAt(file, 0, length), readAt(file, offset - length, length)]);
  return { offset, digest: createHash("sha256").update(sample).digest("hex") };
}

/** @param {unknown} value @param {number} levels @returns {boolean} */
const isDeeper = (value, levels) =>
  typeof value === "object" &&
  value !== null &&
  (levels === 0 || Object.values(value).some((item) => isDeeper(item, levels - 1)));
