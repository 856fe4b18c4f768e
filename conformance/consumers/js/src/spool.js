import { join, resolve } from "node:path";
import { contracts } from "./documents/contracts.js";
import { makeFolder, makeOwnFolder } from "./files.js";
import { isArtifact } from "./names.js";

/** @import { EmissionType } from "qortex-contracts" */

/** @typedef {"seeds" | "emissions"} Direction */

/** The built-in contracts of the artifacts that travel in a direction.
 * @template {Direction} D @typedef {D extends "seeds" ? "seed" : EmissionType} ContractOf */

/** As `ContractOf`, with those that were added.
 * @template {Direction} D
 * @typedef {D extends "seeds" ? "seed" : EmissionType | (string & {})} AnyContractOf */

/** Three folders on one file system, and a signal log.
 * @template {Direction} [D=Direction]
 * @typedef {{ direction: D, pending: string, processed: string, failed: string, log: string }} Spool */

/** A spool, with the name that this program has in its log.
 * @typedef {Spool & { source: string }} NamedSpool */

export const DEFAULT_SOURCE = "qortex-consumer-js";

const EVENTS = {
  seeds: { pending: "projection_complete", processed: "seed_ingested", failed: "seed_failed" },
  emissions: { pending: "emitted", processed: "consumed", failed: "failed" },
};

/** @param {Spool} spool */
export const signalContract = (spool) =>
  spool.direction === "seeds" ? "event" : "emission_signal";

/** Create the folders, and return the path of a dot-folder (DIR-1, DIR-2).
 * @param {Spool} spool @param {string} name */
export function prepare(spool, name) {
  for (const folder of [spool.pending, spool.processed, spool.failed]) makeFolder(folder);
  return makeOwnFolder(join(spool.pending, name));
}

/** Whether a spool's own folders hold artifacts of a contract. Later versions, whose names end in
 * `.vN`, lie in sub-folders (VER-1). @param {Spool} spool @param {string} contract */
export const carries = (spool, contract) =>
  `${contracts.get(contract)?.role}s` === spool.direction && !contract.includes(".");

/** The contract of an entry, or undefined if consumers leave it alone (TAKE-1, TAKE-4).
 * @param {Spool} spool @param {string} name */
export function contractFor(spool, name) {
  if (!isArtifact(name)) return undefined;
  if (spool.direction === "seeds") return "seed";
  const types = [...contracts.keys()].filter((type) => name.startsWith(`${type}_`));
  return types.sort().findLast((type) => carries(spool, type));
}

/** The event of an artifact that reaches a folder (PUB-4, FIN-5).
 * @param {NamedSpool} spool @param {"pending" | "processed" | "failed"} folder
 * @param {string} name @param {string} id */
export const eventFor = (spool, folder, name, id) => ({
  event: EVENTS[spool.direction][folder],
  ...(spool.direction === "emissions" && { type: contractFor(spool, name) ?? "unknown" }),
  path: resolve(spool[folder], name),
  ts: new Date().toISOString(),
  source: spool.source,
  id,
});
