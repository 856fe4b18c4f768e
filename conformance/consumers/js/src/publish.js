import { linkSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "./documents/contracts.js";
import { asciiJson, writeJson } from "./documents/json.js";
import { writeYaml } from "./documents/yaml-writer.js";
import { InvalidDocument } from "./errors.js";
import { createFile, entriesOf, newToken, remove, statusOf, sync, unlessMissing } from "./files.js";
import { isArtifact, newName } from "./names.js";
import { appendSignal, encodeSignal, logMentions, readNote } from "./signal-log.js";
import { carries, DEFAULT_SOURCE, eventFor, prepare, signalContract } from "./spool.js";
import { shorten } from "./text.js";

/** @import { DocumentOf } from "./documents/contracts.js" */
/** @import { AnyContractOf, Direction, NamedSpool, Spool } from "./spool.js" */

const ABANDONED_MS = 60_000;

/** Validate and publish a document, and return its path (PUB-1 to PUB-5).
 * @template {Direction} D @template {AnyContractOf<D>} C
 * @param {Spool<D>} spool @param {C} contract
 * @param {string} label The persona of a seed, or the project id of an emission.
 * @param {DocumentOf<C>} document
 * @param {{ source?: string }} [options] `source` is this program's name in the log. */
export function publish(spool, contract, label, document, { source = DEFAULT_SOURCE } = {}) {
  const isSeed = spool.direction === "seeds";
  const name = newName(isSeed ? "" : contract, label);
  if (!carries(spool, contract))
    throw new TypeError(`${contract} is no type of ${spool.direction}`);
  let text = writeJson(document);
  const checked = parseDocument(contract, Buffer.from(text), ".json");
  if (isSeed) text = writeYaml(checked);
  const event = {
    ...eventFor({ ...spool, source }, "pending", name, newToken()),
    ...(isSeed
      ? { persona: shorten(label), rule_count: checked.rules.length }
      : { project_id: shorten(label) }),
  };

  const staged = join(prepare(spool, ".tmp"), name);
  try {
    createFile(`${staged}.event`, encodeSignal(signalContract(spool), event));
    createFile(staged, text);
    sync(staged);
    linkSync(staged, event.path);
    sync(spool.pending);
    appendSignal(spool.log, signalContract(spool), event);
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
 * @param {NamedSpool} spool @param {number} lease */
export function recoverEvents(spool, lease) {
  const staging = prepare(spool, ".tmp");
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

/** PUB-7. @param {NamedSpool} spool @param {string} staged @param {string} name */
function logStaged(spool, staged, name) {
  try {
    appendSignal(spool.log, signalContract(spool), readNote(`${staged}.event`) ?? {});
  } catch (error) {
    if (!(error instanceof InvalidDocument)) throw error;
    const event = eventFor(spool, "pending", name, newToken());
    const isLogged = logMentions(spool.log, asciiJson(event.path));
    if (!isLogged) appendSignal(spool.log, signalContract(spool), event);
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
