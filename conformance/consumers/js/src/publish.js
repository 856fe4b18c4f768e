import { linkSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "./contracts.js";
import { hasCode, InvalidDocument } from "./errors.js";
import { createFile, newToken, readUntrusted, remove, statusOf, syncFolder } from "./files.js";
import { writeJson } from "./json.js";
import { appendSignal, encodeSignal, MAX_LINE, parseSignal } from "./signal-log.js";
import { brief, contractFor, eventFor, prepare, signalContract } from "./spool.js";
import { writeYaml } from "./yaml.js";

/** @import { Spool } from "./spool.js" */

/** Validate and publish a document, and return its path (PUB-1 to PUB-5).
 * @param {Spool} spool @param {string} contract
 * @param {string} label The persona of a seed, or the project id of an emission.
 * @param {unknown} document */
export function publish(spool, contract, label, document) {
  const isSeed = spool.direction === "seeds";
  const name = newName(isSeed ? "" : contract, label);
  if (contractFor(spool, name) !== contract) throw new Error(`${contract} is not for this spool`);
  const text = isSeed ? writeYaml(document) : writeJson(document, 2);
  const checked = parseDocument(contract, Buffer.from(text), name);
  const event = {
    ...eventFor(spool, "pending", name, newToken()),
    ...(isSeed
      ? { persona: brief(label), rule_count: checked.rules.length }
      : { project_id: brief(label) }),
  };

  const staged = join(prepare(spool, ".tmp"), name);
  let isLogged = false;
  try {
    createFile(`${staged}.event`, encodeSignal(signalContract(spool), event));
    createFile(staged, text);
    linkSync(staged, event.path);
    syncFolder(spool.pending);
    appendSignal(spool.log, signalContract(spool), event);
    isLogged = true;
  } catch (error) {
    if (wasLinked(staged)) remove(event.path);
    // If a consumer has claimed it already, it is published, and recovery will log it.
    if (!wasLinked(staged)) throw error;
  } finally {
    if (isLogged || !wasLinked(staged)) unstage(staged);
  }
  return event.path;
}

/** Log the events that dead producers left (PUB-6). @param {Spool} spool @param {number} lease */
export function recoverEvents(spool, lease) {
  const staging = prepare(spool, ".tmp");
  for (const name of readdirSync(staging).filter((entry) => entry.endsWith(".event"))) {
    const note = join(staging, name);
    const staged = note.slice(0, -".event".length);
    const status = statusOf(note);
    if (!status?.isFile() || Date.now() - status.mtimeMs <= lease * 1000) continue;
    if (!wasLinked(staged)) continue;
    try {
      appendSignal(spool.log, signalContract(spool), parseSignal(readUntrusted(note, MAX_LINE)));
    } catch (error) {
      if (!(error instanceof InvalidDocument || hasCode(error, "ENOENT"))) throw error;
    }
    unstage(staged);
  }
}

/** NAME-1 and NAME-2. @param {string} type An emission's type, or "" for a seed. @param {string} label */
function newName(type, label) {
  const safe = label.replace(/(?:[^A-Za-z0-9.-]|\.\.+)+/g, "_").replace(/^[_.-]+/, "");
  const micros = Math.floor((performance.timeOrigin + performance.now()) * 1000);
  const time = new Date(micros / 1000).toISOString().slice(0, 19);
  const stamp = type ? time.replace(/[-:]/g, "") : time.replaceAll(":", "-");
  const unique = `${String(micros % 1e6).padStart(6, "0")}-${newToken()}`;
  const stem = `${safe.slice(0, 100) || "unnamed"}_${stamp}-${unique}`;
  return type ? `${type}_${stem}.json` : `${stem}.yaml`;
}

/** @param {string} staged */
function wasLinked(staged) {
  const status = statusOf(staged);
  return status?.isFile() && status.nlink > 1;
}

/** @param {string} staged */
function unstage(staged) {
  for (const suffix of [".event", "", ".kept"]) remove(staged + suffix);
}
