// A look at a modification time costs the same however full a folder is, and unlike inotify it
// cannot run out.
import { statSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const POLL_MS = 50;
// A second change within one tick of the file system's clock leaves the time as it was.
const COARSEST_TICK_MS = 2000;

/** Differs once one of the paths has changed. @param {string[]} paths */
export const stampOf = (paths) =>
  paths
    .map((path) => statSync(path, { throwIfNoEntry: false }))
    .map((status) => {
      const age = Date.now() - (status?.ctimeMs ?? 0);
      return [status?.ino, status?.size, status?.ctimeMs, age > POLL_MS, age > COARSEST_TICK_MS];
    })
    .join();

/** @param {string[]} paths @param {string} stamp From before the paths were last read.
 * @param {number} deadline @param {AbortSignal} [signal] */
export async function waitForChange(paths, stamp, deadline, signal) {
  do await sleep(POLL_MS, signal);
  while (!signal?.aborted && Date.now() < deadline && stampOf(paths) === stamp);
}

/** Ends early, without an error, if `signal` aborts. @param {number} ms @param {AbortSignal} [signal] */
export const sleep = (ms, signal) => setTimeout(ms, undefined, { signal }).catch(() => {});
