import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join, parse } from "node:path";
import { entriesOf, readAt, replaceFile, statusOf, unlessMissing } from "./files.js";
import { LF, MAX_LINE, parseSignal } from "./signal-log.js";
import { stampOf, waitForChange } from "./watching.js";

/** @import { Signal } from "./signal-log.js" */

/** A place in a log, which can be stored as JSON. It knows its file by content, since inodes are
 * reused and logs are copied. Files that changed after `modified` hold later events.
 * @typedef {{ offset: number, digest: string, modified: number }} Cursor */

/** `damaged` counts the lines that were skipped (LOG-5).
 * @typedef {{ events: Signal[], damaged: number, cursor: Cursor | null }} Batch */

const SAMPLE = 1024;
const CLOCK_TICK_MS = 20;
const ROTATION = /^[._-](?:\d[\dT_.-]*|old|bak)$/;

/** All the events after `cursor`. Store the returned cursor once they are dealt with.
 * @param {string} log @param {Cursor | null} [cursor] @returns {Batch} */
export function readSignals(log, cursor = null) {
  const batches = [...batchesAfter(log, cursor)];
  return {
    events: batches.flatMap((batch) => batch.events),
    damaged: batches.reduce((sum, batch) => sum + batch.damaged, 0),
    cursor: batches.at(-1)?.cursor ?? cursor,
  };
}

/** The events that are new since the place in `cursorFile`, about a mebibyte at a time. The place
 * moves past a batch when the loop asks for the next, so an unfinished batch comes again.
 * @param {string} log
 * @param {{ cursorFile?: string, watch?: boolean, signal?: AbortSignal }} [options]
 *   With `watch`, the loop waits for new events until `signal` aborts.
 * @returns {AsyncGenerator<Batch, void>} */
export async function* followSignals(log, { cursorFile, watch = false, signal } = {}) {
  let cursor = cursorFile ? loadCursor(cursorFile) : null;
  do {
    const stamp = stampOf([log]);
    for (const batch of batchesAfter(log, cursor)) {
      if (signal?.aborted) return;
      if (batch.events.length || batch.damaged) yield batch;
      cursor = batch.cursor;
      if (cursorFile) replaceFile(cursorFile, `${JSON.stringify(cursor)}\n`);
    }
    if (watch) await waitForChange([log], stamp, Number.POSITIVE_INFINITY, signal);
  } while (watch && !signal?.aborted);
}

/** LOG-7 and LOG-8. @param {string} log @param {Cursor | null} cursor @returns {Generator<Batch>} */
function* batchesAfter(log, cursor) {
  /** @type {number[]} */
  const opened = [];
  /** @param {string} path */
  function open(path) {
    const file = unlessMissing(() => fs.openSync(path, "r"));
    if (file !== undefined) opened.push(file);
    return file;
  }

  try {
    const modified = Date.now() - CLOCK_TICK_MS;
    const live = open(log);
    if (!cursor) yield { events: [], damaged: 0, cursor: { offset: 0, digest: "", modified } };
    else if (live !== undefined && isIn(live, cursor)) return yield* read(live, cursor.offset);
    else {
      // If the log was rotated since it was opened, it is among these under a new name.
      const rotated = rotatedLogs(log)
        .flatMap((path) => open(path) ?? [])
        .filter((file) => live === undefined || fs.fstatSync(file).ino !== fs.fstatSync(live).ino);
      const home = rotated.findIndex((file) => isIn(file, cursor));
      for (const [index, file] of rotated.entries()) {
        const isUnread = home < 0 ? fs.fstatSync(file).mtimeMs > cursor.modified : index >= home;
        if (isUnread) yield* read(file, index === home ? cursor.offset : 0);
      }
    }
    if (live !== undefined) yield* read(live, 0);
  } finally {
    for (const file of opened) fs.closeSync(file);
  }
}

/** The whole lines from `start` on. @param {number} file @param {number} start */
function* read(file, start) {
  let [position, isOverlong] = [start, false];
  for (;;) {
    const block = readAt(file, position, MAX_LINE + 1);
    const length = block.lastIndexOf(LF) + 1;
    if (!length && block.length <= MAX_LINE) return;
    position += length || block.length;
    if (!length) {
      isOverlong = true;
      continue;
    }
    const cursor = cursorAt(file, position);
    /** @type {Batch} */
    const batch = { events: [], damaged: Number(isOverlong), cursor };
    for (let from = isOverlong ? block.indexOf(LF) + 1 : 0; from < length; ) {
      const line = block.subarray(from, block.indexOf(LF, from));
      const event = parseSignal(line);
      if (event) batch.events.push(event);
      else if (!/^\ufeff?[ \t\r]*$/.test(line.toString())) batch.damaged += 1;
      from += line.length + 1;
    }
    isOverlong = false;
    yield batch;
    if (!isIn(file, cursor)) return; // It was truncated while the batch was handled.
  }
}

/** Files such as signal.jsonl.1 and signal-20260205.jsonl, oldest first. @param {string} log */
function rotatedLogs(log) {
  const { name, ext, base } = parse(log);
  return entriesOf(dirname(log))
    .flatMap(({ name: entry }) => {
      const [prefix, suffix] = entry.startsWith(base) ? [base, ""] : [name, ext];
      const mark = entry.slice(prefix.length, entry.length - suffix.length);
      const path = join(dirname(log), entry);
      if (entry !== prefix + mark + suffix || !ROTATION.test(mark)) return [];
      const status = statusOf(path);
      const age = /^.\d{1,5}$/.test(mark) ? Number(mark.slice(1)) : 0;
      return status?.isFile() ? { path, modified: status.mtimeMs, age } : [];
    })
    .sort((a, b) => a.modified - b.modified || b.age - a.age)
    .map(({ path }) => path);
}

/** @param {number} file @param {number} offset @returns {Cursor} */
function cursorAt(file, offset) {
  const length = Math.min(offset, SAMPLE);
  const sample = Buffer.concat([readAt(file, 0, length), readAt(file, offset - length, length)]);
  const digest = createHash("sha256").update(sample).digest("hex");
  return { offset, digest, modified: fs.fstatSync(file).mtimeMs };
}

/** @param {number} file @param {Cursor} cursor */
const isIn = (file, { offset, digest }) => offset > 0 && cursorAt(file, offset).digest === digest;

/** @param {string} path @returns {Cursor | null} */
function loadCursor(path) {
  const text = unlessMissing(() => fs.readFileSync(path, "utf8"))?.trim();
  if (!text) return null;
  try {
    const cursor = JSON.parse(text);
    if (Number.isSafeInteger(cursor.offset) && typeof cursor.digest === "string") return cursor;
  } catch {}
  throw new Error(`${path} is not a cursor file of this library; name a new file to start afresh`);
}
