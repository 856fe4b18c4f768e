import { linkSync } from "node:fs";
import { join } from "node:path";
import { encode } from "../contracts/runtime/contract.js";
import { shorten } from "../contracts/runtime/errors.js";
import { writeYaml } from "./documents/yaml-writer.js";
import { createFile, entriesOf, newToken, remove, statusOf, sync, unlessMissing } from "./files.js";
import { isArtifact, newName } from "./names.js";
import { appendLines, encodeIfValid, encodeSignal, isLogged, readNote } from "./signal-log.js";
import * as spools from "./spool.js";

/** @import { DocumentOf } from "./documents/contracts.js" */
/** @import { AnyContractOf, Direction, OpenSpool, Spool } from "./spool.js" */

const ABANDONED_MS = 60_000;

/** Validate and publish a document, and return its path (PUB-1 to PUB-5, VER-1).
 * @template {Direction} D @template {AnyContractOf<D>} C
 * @param {Spool<D>} spool @param {C} contract
 * @param {string} label The persona of a seed, or the project id of an emission.
 * @param {DocumentOf<C>} document
 * @param {{ source?: string }} [options] `source` is this program's name in the log. */
export function publish(spool, contract, label, document, { source = spools.DEFAULT_SOURCE } = {}) {
  const chosen = spools.contractIn(spool, contract);
  const target = spools.forVersion(spools.openSpool(spool, source, [chosen]), chosen.version);
  const { text, value } = encode(chosen, document);
  if (spool.direction === "seeds") {
    const fields = { persona: shorten(label), rule_count: value.rules?.length };
    return place(target, newName("", label), writeYaml(value), fields);
  }
  let name = newName(chosen.family, label);
  // An `order` of the project `paid` would be taken for an `order_paid`.
  if (spools.familyOf(target, name) !== chosen.family)
    name = newName(chosen.family, `project-${label}`);
  return place(target, name, `${text}\n`, { project_id: shorten(label) });
}

/** @param {OpenSpool} spool @param {string} name @param {string} text @param {object} fields For the event. */
function place(spool, name, text, fields) {
  const event = { ...spools.eventFor(spool, "pending", name, newToken()), ...fields };
  const line = encodeSignal(spools.signalContract(spool), event);
  const staged = join(spools.prepare(spool, ".tmp"), name);
  try {
    createFile(`${staged}.event`, line);
    createFile(staged, text);
    sync(staged);
    linkSync(staged, event.path);
    sync(spool.pending);
    appendLines(spool.log, [line]);
  } catch (error) {
    if (wasLinked(staged)) remove(event.path);
    // If a consumer or subscriber has it already, it is published, and recovery will log it.
    if (wasLinked(staged)) return event.path;
    unstage(staged);
    throw error;
  }
  unstage(staged);
  return event.path;
}

/** Log the events that dead producers left, and clear away what they never published (PUB-6).
 * @param {OpenSpool} spool @param {number} lease */
export function recoverEvents(spool, lease) {
  const staging = spools.prepare(spool, ".tmp");
  for (const name of new Set(entriesOf(staging).map(({ name }) => name.replace(/\.event$/, "")))) {
    const staged = join(staging, name);
    const status = statusOf(`${staged}.event`) ?? statusOf(staged);
    const age = status?.isFile() ? Date.now() - status.mtimeMs : 0;
    if (age <= lease * 1000) continue;
    if (!wasLinked(staged)) {
      if (age > ABANDONED_MS) unstage(staged);
    } else if (isArtifact(name)) {
      unlessMissing(() => logStaged(spool, staged, name));
      unstage(staged);
    }
  }
}

/** PUB-7. @param {OpenSpool} spool @param {string} staged @param {string} name */
function logStaged(spool, staged, name) {
  const contract = spools.signalContract(spool);
  const noted = encodeIfValid(contract, readNote(`${staged}.event`));
  const event = spools.eventFor(spool, "pending", name, newToken());
  if (noted || !isLogged(spool.log, "path", event.path)) {
    appendLines(spool.log, [noted ?? encodeSignal(contract, event)]);
  }
}

/** @param {string} staged */
function wasLinked(staged) {
  const status = statusOf(staged);
  return status?.isFile() && status.nlink > 1;
}

/** @param {string} staged */
function unstage(staged) {
  for (const path of [`${staged}.event`, staged, `${staged}.kept`]) {
    if (!statusOf(path)?.isDirectory()) remove(path);
  }
}
