import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { isGeneratorFunction } from "node:util/types";
import { Claim } from "./claim.js";
import { parseDocument } from "./documents/contracts.js";
import { MAX_BYTES } from "./documents/tree.js";
import { hasCode, InvalidDocument, LeavePending, messageOf } from "./errors.js";
import {
  entriesOf,
  makeFolder,
  readUntrusted,
  statusOf,
  unlessMissing,
  versionOf,
  withFile,
} from "./files.js";
import { timeIn, wasPublishedWhole } from "./names.js";
import { recoverEvents } from "./publish.js";
import { carries, contractFor, DEFAULT_SOURCE, prepare } from "./spool.js";
import { Subscriber } from "./subscriber.js";
import { shorten } from "./text.js";
import { sleep, stampOf, waitForChange } from "./watching.js";

/** @import { DocumentOf } from "./documents/contracts.js" */
/** @import { Outcome } from "./claim.js" */
/** @import { AnyContractOf, ContractOf, Direction, Spool } from "./spool.js" */

/** A valid artifact. A test of `contract` narrows `document`, which keeps its unknown fields.
 * @template {string} [C="seed"]
 * @typedef {C extends unknown ? { name: string, contract: C, document: DocumentOf<C> } : never} Delivery */

/** `waiting` counts the files that were left because they were still being written.
 * @typedef {{ processed: number, failed: number, waiting: number }} Tally */

/**
 * @template {string} [C=string]
 * @typedef {object} ConsumeOptions
 * @property {string} [source] This program's name in the events that it logs.
 * @property {string} [subscriber] Get every artifact under this name, and take none from others.
 * @property {readonly C[]} [types] Take only these emission types.
 * @property {boolean} [watch] Keep waiting for new artifacts.
 * @property {AbortSignal} [signal] Return once this aborts.
 * @property {number} [lease] Seconds until another consumer may take over, should this one die.
 * @property {(outcome: Outcome) => void} [onOutcome] Called when an artifact has been moved.
 */

const MAX_ATTEMPTS = 5;
const SETTLE_MS = 1000;
const EMPTY_SETTLE_MS = 60_000;
const RESCAN_MS = 5000;
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;

/** Hand each pending artifact to `handler`, oldest first. It is processed if the handler returns,
 * and fails if it throws. `LeavePending` ends the call, or with `watch` makes it pause.
 * The lease is renewed on a timer, so the handler must not block the event loop for that long.
 * @template {Direction} D @template {AnyContractOf<D>} [C=ContractOf<D>]
 * @param {Spool<D>} spool @param {(delivery: Delivery<NoInfer<C>>) => unknown} handler
 * @param {ConsumeOptions<C>} [options] @returns {Promise<Tally>} */
export async function consume(spool, handler, options = {}) {
  const consumer = new Consumer(spool, handler, options);
  await (options.watch ? consumer.watch() : consumer.sweep());
  return consumer.tally;
}

class Consumer {
  tally = { processed: 0, failed: 0, waiting: 0 };
  #patienceEnds = 0;
  #nextDue = 0;
  #refusalsLeft = 0;

  /** @param {Spool} spool @param {(delivery: any) => unknown} handler @param {ConsumeOptions} options */
  constructor(spool, handler, options) {
    const { source = DEFAULT_SOURCE, lease = 30, subscriber, types = [] } = options;
    // A generator would return at once, and every artifact would count as processed unread.
    if (typeof handler !== "function" || isGeneratorFunction(handler)) {
      throw new TypeError("the handler must be a plain or async function");
    }
    if (typeof source !== "string" || !source) throw new TypeError("the source must be a name");
    if (!(lease > 0 && lease <= 86_400)) {
      throw new RangeError("the lease is in seconds, above 0 and at most a day");
    }
    const stranger = types.find((type) => !carries(spool, type));
    if (stranger !== undefined) throw new TypeError(`${stranger} is no type of ${spool.direction}`);

    const main = { ...spool, source: shorten(source) };
    this.subscriber = subscriber === undefined ? undefined : new Subscriber(main, subscriber);
    this.spool = this.subscriber?.spool ?? main;
    this.watched = [this.spool.pending];
    if (this.subscriber) this.watched.push(main.pending, main.processed, main.failed);
    this.handler = handler;
    this.options = options;
    this.lease = lease;
  }

  async watch() {
    const { signal } = this.options;
    for (let refusedRounds = 0; !signal?.aborted; ) {
      const stamp = stampOf(this.watched);
      // Each round goes past one more refusal, so that no artifact can hold up the rest for ever.
      this.#refusalsLeft = refusedRounds;
      await this.sweep().catch((error) => {
        if (!(error instanceof LeavePending)) throw error;
      });
      if (this.#refusalsLeft < refusedRounds) {
        await sleep(Math.min(FIRST_PAUSE_MS * 2 ** refusedRounds++, LONGEST_PAUSE_MS), signal);
      } else {
        refusedRounds = 0;
        await waitForChange(this.watched, stamp, this.#nextDue, signal);
      }
    }
  }

  /** Deal with what is there now. */
  async sweep() {
    const { spool, lease } = this;
    const claims = prepare(spool, ".claims");
    checkUsable(spool);
    recoverEvents(spool, lease);
    for (const entry of entriesOf(claims).filter((each) => each.isDirectory())) {
      await this.#seeThrough(() => Claim.takeOver(spool, entry.name, lease));
    }
    this.tally.waiting = 0;
    this.#nextDue = Date.now() + Math.min(lease * 1000, RESCAN_MS);
    this.#patienceEnds = Date.now() + SETTLE_MS + 50;
    await this.subscriber?.fill((path) => this.#isReady(path));
    const names = this.#oldestFirst();
    this.#patienceEnds = Date.now() + SETTLE_MS + 50;
    for (const name of names) {
      if (this.options.signal?.aborted) return;
      if (await this.#isReady(join(spool.pending, name))) {
        await this.#seeThrough(() => Claim.take(spool, name, lease));
      }
    }
  }

  /** The contract of an artifact, if the handler takes it. @param {string} name */
  #wanted(name) {
    const contract = contractFor(this.spool, name);
    return contract && (this.options.types?.includes(contract) ?? true) ? contract : undefined;
  }

  /** NAME-3. */
  #oldestFirst() {
    /** @param {string} name */
    const made = (name) => timeIn(name) || (statusOf(join(this.spool.pending, name))?.mtimeMs ?? 0);
    return entriesOf(this.spool.pending)
      .filter((entry) => entry.isFile() && this.#wanted(entry.name))
      .map(({ name }) => ({ name, time: made(name) }))
      .sort((a, b) => a.time - b.time)
      .map(({ name }) => name);
  }

  /** Whether a file may be taken, after a short wait if that is enough. @param {string} path */
  async #isReady(path) {
    let due = dueAt(path);
    if (due !== undefined && due > Date.now() && due <= this.#patienceEnds) {
      await sleep(due - Date.now() + 5, this.options.signal);
      due = dueAt(path);
    }
    if (due === undefined || due <= Date.now()) return due !== undefined;
    this.tally.waiting += 1;
    this.#nextDue = Math.min(this.#nextDue, due);
    return false;
  }

  /** @param {() => Claim | undefined} take */
  async #seeThrough(take) {
    await setImmediate(); // Lets timers and signal handlers run during a long drain.
    let outcome;
    try {
      const claim = this.options.signal?.aborted ? undefined : take();
      if (!claim) return;
      if (claim.ticket.state === "working") await this.#decide(claim);
      if (claim.ticket.state !== "working") outcome = claim.finish();
    } catch (error) {
      if (!hasCode(error, "ENOENT")) throw error; // ENOENT: another consumer has it.
    }
    if (!outcome) return;
    this.tally[outcome.error === undefined ? "processed" : "failed"] += 1;
    this.options.onOutcome?.(outcome);
  }

  /** Commit the claim to an outcome, or give the artifact back (TAKE-5, TAKE-7, CLAIM-4).
   * @param {Claim} claim */
  async #decide(claim) {
    const { name } = claim;
    const contract = this.#wanted(name);
    if (!contract) return claim.release();
    if (claim.ticket.attempt > MAX_ATTEMPTS) {
      return claim.commit({}, `its consumer died or hung ${MAX_ATTEMPTS} times`);
    }
    const status = fs.lstatSync(claim.path);
    const bytes = readUntrusted(claim.path, MAX_BYTES);
    const heartbeat = setInterval(() => renewQuietly(claim), (this.lease * 1000) / 3);
    let fields = {};
    let failure;
    try {
      const document = parseDocument(contract, bytes, name);
      if (contract === "seed") fields = { persona: shorten(document.persona) };
      await this.handler({ name, contract, document });
    } catch (error) {
      failure = { error };
      // Someone may be copying it in, under a name that promises a whole file.
      if (error instanceof InvalidDocument && status.mtimeMs <= Date.now()) {
        await sleep(Math.max(0, status.mtimeMs + SETTLE_MS - Date.now()), this.options.signal);
      }
    } finally {
      clearInterval(heartbeat);
    }

    if (failure?.error instanceof LeavePending) {
      unlessMissing(() => claim.release());
      if (--this.#refusalsLeft < 0) throw failure.error;
      return;
    }
    if (failure && this.options.signal?.aborted) return claim.release();
    if (versionOf(fs.lstatSync(claim.path)) === versionOf(status)) {
      return claim.commit(fields, failure && messageOf(failure.error));
    }
    this.tally.waiting += 1;
    claim.release();
  }
}

/** Fail before a handler has run for an artifact that could not be finished. @param {Spool} spool */
function checkUsable(spool) {
  const pending = fs.statSync(spool.pending);
  for (const folder of [spool.processed, spool.failed]) {
    const { dev, ino } = fs.statSync(folder);
    if (dev !== pending.dev || ino === pending.ino) {
      throw new Error(`${folder} must be another folder on the file system of ${spool.pending}`);
    }
    fs.accessSync(folder, fs.constants.W_OK);
  }
  makeFolder(dirname(spool.log));
  withFile(spool.log, "a", () => {});
}

/** When a file may be taken, if ever (TAKE-2, TAKE-3). @param {string} path */
function dueAt(path) {
  const status = statusOf(path);
  if (!status?.isFile() || !isReadable(path)) return undefined;
  if (status.size > 0 && wasPublishedWhole(path)) return 0;
  // A copy from another machine can have a modification time in the future.
  return Math.min(status.mtimeMs, status.ctimeMs) + (status.size ? SETTLE_MS : EMPTY_SETTLE_MS);
}

/** @param {string} path */
function isReadable(path) {
  try {
    fs.accessSync(path, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

/** A lost claim shows at the commit. @param {Claim} claim */
function renewQuietly(claim) {
  try {
    claim.renew();
  } catch {}
}
