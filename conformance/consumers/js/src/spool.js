import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { CONTRACTS } from "./contracts.js";
import { makeFolder, statusOf } from "./files.js";

/**
 * @typedef {object} Spool
 * @property {"seeds" | "emissions"} direction
 * @property {string} pending
 * @property {string} processed
 * @property {string} failed
 * @property {string} log
 */

export const SOURCE = "qortex-consumer-js";

const SIGNALS = {
  seeds: {
    contract: "event",
    pending: "projection_complete",
    processed: "seed_ingested",
    failed: "seed_failed",
  },
  emissions: {
    contract: "emission_signal",
    pending: "emitted",
    processed: "consumed",
    failed: "failed",
  },
};

/** The usual folders, under `root`. @param {Spool["direction"]} direction @returns {Spool} */
export function defaultSpool(direction, root = process.env.QORTEX_ROOT || homedir()) {
  const isSeeds = direction === "seeds";
  const base = resolve(root, isSeeds ? ".qortex/seeds" : ".buildlog/emissions");
  return {
    direction,
    pending: join(base, "pending"),
    processed: join(base, "processed"),
    failed: join(base, "failed"),
    log: join(base, isSeeds ? "../signals/projections.jsonl" : "signal.jsonl"),
  };
}

/** @param {Spool} spool */
export const signalContract = (spool) => SIGNALS[spool.direction].contract;

/** Create the folders, and return the path of a dot-folder (DIR-1, DIR-2).
 * @param {Spool} spool @param {".tmp" | ".claims"} name */
export function prepare(spool, name) {
  const folder = join(spool.pending, name);
  for (const each of [folder, spool.processed, spool.failed]) makeFolder(each);
  if (statusOf(folder)?.isSymbolicLink()) throw new Error(`${folder} is a symlink`);
  return folder;
}

/** The contract of an entry, or undefined if consumers leave it alone (TAKE-1, TAKE-4).
 * @param {Spool} spool @param {string} name */
export function contractFor(spool, name) {
  if (!/^[^.].*\.(ya?ml|json)$/is.test(name)) return undefined;
  if (spool.direction === "seeds") return "seed";
  return Object.keys(CONTRACTS).findLast(
    (type) => CONTRACTS[type].role === "emission" && name.startsWith(`${type}_`),
  );
}

/** The event of an artifact that reaches a folder (PUB-4, FIN-5).
 * @param {Spool} spool @param {"pending" | "processed" | "failed"} folder
 * @param {string} name @param {string} id */
export const eventFor = (spool, folder, name, id) => ({
  event: SIGNALS[spool.direction][folder],
  ...(spool.direction === "emissions" && { type: contractFor(spool, name) }),
  path: resolve(spool[folder], name),
  ts: new Date().toISOString(),
  source: SOURCE,
  id,
});

/** Text that is short enough for an event. @param {string} text */
export const brief = (text) => Buffer.from(text.slice(0, 2000)).toString();
