import { randomBytes } from "node:crypto";
import * as fs from "node:fs";

export const newToken = () => randomBytes(8).toString("hex");

/** @param {string} path */
export const statusOf = (path) => fs.lstatSync(path, { throwIfNoEntry: false });

/** @param {string} path */
export const makeFolder = (path) => fs.mkdirSync(path, { recursive: true, mode: 0o700 });

/** @param {string} path */
export const remove = (path) => fs.rmSync(path, { force: true });

/** @template T @param {string} path @param {string | number} flags @param {(file: number) => T} use */
export function withFile(path, flags, use) {
  const file = fs.openSync(path, flags, 0o600);
  try {
    return use(file);
  } finally {
    fs.closeSync(file);
  }
}

/** @param {string} folder */
export const syncFolder = (folder) => withFile(folder, "r", fs.fsyncSync);

/** Write a file that must not exist yet, durably. @param {string} path @param {string} text */
export const createFile = (path, text) =>
  withFile(path, "wx", (file) => {
    fs.writeFileSync(file, text);
    fs.fsyncSync(file);
  });

/** At most `length` bytes. @param {number} file @param {number} position @param {number} length */
export function readAt(file, position, length) {
  const buffer = Buffer.alloc(Math.max(0, Math.min(length, fs.fstatSync(file).size - position)));
  return buffer.subarray(0, buffer.length && fs.readSync(file, buffer, 0, buffer.length, position));
}

/** Read a file that anyone may have put there (TAKE-2). @param {string} path @param {number} limit */
export function readUntrusted(path, limit) {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  return withFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, (file) => readAt(file, 0, limit + 1));
}

/** @param {string} one @param {string} other */
export function isSameFile(one, other) {
  const [a, b] = [one, other].map((path) => fs.lstatSync(path, { bigint: true }));
  return a.ino === b.ino && a.dev === b.dev;
}
