import { join, resolve } from "node:path";
import { shorten } from "../contracts/runtime/errors.js";
import { BUILT_IN, getContract, named } from "./documents/contracts.js";
import { makeFolder, makeOwnFolder } from "./files.js";
import { isArtifact } from "./names.js";

/** @import { EmissionType } from "#contracts" */
/** @import { Contract, ContractKey } from "./documents/contracts.js" */

/** @typedef {"seeds" | "emissions"} Direction */

/** The built-in contracts of the artifacts that travel in a direction.
 * @template {Direction} D @typedef {D extends "seeds" ? "seed" : EmissionType} ContractOf */

/** As `ContractOf`, with later versions and a team's own.
 * @template {Direction} D @typedef {ContractOf<D> | (ContractKey & {})} AnyContractOf */

/** Three folders on one file system, and a signal log.
 * @template {Direction} [D=Direction]
 * @typedef {{ direction: D, pending: string, processed: string, failed: string, log: string }} Spool */

/** The folders of one major version (VER-2), the name that this program has in their log, and the
 * emission types that it can tell apart: the built-in ones, and then the longest first.
 * @typedef {Spool & { version: number, source: string, families: string[] }} OpenSpool */

export const DEFAULT_SOURCE = "qortex-consumer-js";

const EVENTS = {
  seeds: { pending: "projection_complete", processed: "seed_ingested", failed: "seed_failed" },
  emissions: { pending: "emitted", processed: "consumed", failed: "failed" },
};

/** @param {Spool} spool */
export const signalContract = (spool) =>
  getContract(spool.direction === "seeds" ? "event" : "emission_signal");

/** The role of the contracts that a spool carries. @param {Spool} spool */
export const roleOf = (spool) => (spool.direction === "seeds" ? "seed" : "emission");

/** @param {Spool} spool @param {string} source @param {Contract[]} contracts Those in use.
 * @returns {OpenSpool} */
export function openSpool(spool, source, contracts) {
  if (typeof source !== "string" || !source) throw new TypeError("the source must be a name");
  /** @param {Contract[]} all */
  const familiesOf = (all) =>
    all.flatMap((each) => (each.role === "emission" ? [each.family, ...each.longerNames] : []));
  const others = familiesOf([...named, ...contracts]).sort((a, b) => b.length - a.length);
  const families = [...familiesOf(BUILT_IN), ...others];
  return { ...spool, version: 1, source: shorten(source), families };
}

/** The contract that a caller names, if its artifacts can be told from the built-in ones (TAKE-4).
 * @param {Spool} spool @param {ContractKey} key */
export function contractIn(spool, key) {
  const chosen = getContract(key, roleOf(spool));
  const rival = BUILT_IN.find(
    ({ role, family }) => role === chosen.role && `${chosen.family}_`.startsWith(`${family}_`),
  );
  if (
    rival &&
    (rival.family !== chosen.family || (chosen.version === 1 && !rival.isSameAs(chosen)))
  ) {
    throw new TypeError(`${chosen.name} would be taken for the built-in ${rival.name}; rename it`);
  }
  return chosen;
}

/** VER-1 and VER-2. @param {OpenSpool} spool @param {number} version @returns {OpenSpool} */
export function forVersion(spool, version) {
  if (version === 1) return spool;
  const [pending, processed, failed] = foldersOf(spool).map((folder) =>
    join(folder, `v${version}`),
  );
  return { ...spool, version, pending, processed, failed };
}

/** @param {Spool} spool */
export const foldersOf = (spool) => [spool.pending, spool.processed, spool.failed];

/** Create the folders, and return the path of a dot-folder (DIR-1, DIR-2).
 * @param {OpenSpool} spool @param {string} name */
export function prepare(spool, name) {
  for (const folder of foldersOf(spool)) (spool.version === 1 ? makeFolder : makeOwnFolder)(folder);
  return makeOwnFolder(join(spool.pending, name));
}

/** The contract of an entry without its version, or undefined if consumers leave it alone (TAKE-1,
 * TAKE-4). @param {OpenSpool} spool @param {string} name */
export function familyOf(spool, name) {
  if (!isArtifact(name)) return undefined;
  if (spool.direction === "seeds") return "seed";
  return spool.families.find((family) => name.startsWith(`${family}_`));
}

/** The event of an artifact that reaches a folder (PUB-4, FIN-5).
 * @param {OpenSpool} spool @param {"pending" | "processed" | "failed"} folder
 * @param {string} name @param {string} id */
export const eventFor = (spool, folder, name, id) => ({
  event: EVENTS[spool.direction][folder],
  ...(spool.direction === "emissions" && { type: familyOf(spool, name) ?? "unknown" }),
  path: resolve(spool[folder], name),
  ts: new Date().toISOString(),
  source: spool.source,
  id,
});
