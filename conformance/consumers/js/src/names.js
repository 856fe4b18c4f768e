import { extname } from "node:path";
import { newToken } from "./files.js";

const STAMP = /_(\d{4})-?(\d\d)-?(\d\d)T(\d\d)-?(\d\d)-?(\d\d)(?:-(\d{6})-[0-9a-f]{16})?\.\w+$/;

let lastMicros = 0;

/** NAME-1 and NAME-2. @param {string} type An emission's type, or "" for a seed. @param {string} label */
export function newName(type, label) {
  const safe = label.replace(/(?:[^A-Za-z0-9.-]|\.\.+)+/g, "_").replace(/^[_.-]+/, "");
  // The clock counts milliseconds, and names from within one must still sort in order.
  const now = Date.now() * 1000;
  lastMicros = lastMicros >= now && lastMicros < now + 999 ? lastMicros + 1 : now;
  const time = new Date(lastMicros / 1000).toISOString().slice(0, 19);
  const stamp = type ? time.replace(/[-:]/g, "") : time.replaceAll(":", "-");
  const unique = `${String(lastMicros % 1e6).padStart(6, "0")}-${newToken()}`;
  const stem = `${safe.slice(0, 100) || "unnamed"}_${stamp}-${unique}`;
  return type ? `${type}_${stem}.json` : `${stem}.yaml`;
}

/** TAKE-1. @param {string} name */
export const isArtifact = (name) => /^[^.].*\.(ya?ml|json)$/is.test(name);

/** Only a producer that follows PUB-2 gives such a name. @param {string} name */
export const wasPublishedWhole = (name) => STAMP.exec(name)?.[7] !== undefined;

/** In Unix milliseconds, or NaN if the name has no time (NAME-3). @param {string} name */
export function timeIn(name) {
  const [, year, month, day, hour, minute, second, micros = 0] = STAMP.exec(name) ?? [];
  return Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}Z`) + Number(micros) / 1000;
}

/** The name to use when `name` is taken (FIN-3). @param {string} name @param {string} suffix */
export function withSuffix(name, suffix) {
  const extension = extname(name);
  const bytes = Buffer.from(name.slice(0, -extension.length)).subarray(0, 200);
  return `${new TextDecoder().decode(bytes, { stream: true })}-${suffix}${extension}`;
}
