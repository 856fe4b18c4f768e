import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { isGeneratorFunction } from "node:util/types";
import { InvalidDocument, shorten } from "../contracts/runtime/errors.js";
import { MAX_BYTES } from "../contracts/runtime/tree.js";
import { Claim } from "./claim.js";
import { named } from "./documents/contracts.js";
import { hasCode, LeavePending, messageOf } from "./errors.js";
import * as files from "./files.js";
import { Finisher } from "./finisher.js";
import { timeIn, wasPublishedWhole } from "./names.js";
import { recoverEvents } from "./publish.js";
import * as spools from "./spool.js";
import { Subscriber } from "./subscriber.js";
import { sleep, stampOf, waitForChange } from "./watching.js";

/** @import { ContractKey, DocumentOf } from "./documents/contracts.js" */
/** @import { Outcome } from "./claim.js" */
/** @import { AnyContractOf, ContractOf, Direction, OpenSpool, Spool } from "./spool.js" */

/** A valid artifact. A test of `contract` narrows `document`, which keeps its unknown fields.
 * @template {ContractKey} [C="seed"]
 * @typedef {C extends unknown
 *   ? { name: string, contract: C extends { name: infer N } ? N : C, document: DocumentOf<C> }
 *   : never} Delivery */

/** `waiting` counts the files that were left because they were still being written.
 * @typedef {{ processed: number, failed: number, waiting: number }} Tally */

/**
 * @template {ContractKey} [C=ContractKey]
 * @typedef {object} ConsumeOptions
 * @property {string} [source] This program's name in the events that it logs.
 * @property {string} [subscriber] Get every artifact under this name, and take none from others.
 * @property {readonly C[]} [types] The contracts to take; by default version 1 of each that is known by name.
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
 * @param {Spool<D>} spool @param {NoInfer<(delivery: Delivery<C>) => unknown>} handler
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
    const { source = spools.DEFAULT_SOURCE, lease = 30, subscriber, types } = options;
    // A generator would return at once, and every artifact would count as processed unread.
    if (typeof handler !== "function" || isGeneratorFunction(handler)) {
      throw new TypeError("the handler must be a plain or async function");
    }
    if (!(lease > 0 && lease <= 86_400)) {
      throw new RangeError("the lease is in seconds, above 0 and at most a day");
    }
    const role = spools.roleOf(spool);
    this.contracts =
      types?.map((type) => spools.contractIn(spool, type)) ??
      named.filter((each) => each.role === role && each.version === 1);
    const main = spools.openSpool(spool, source, this.contracts);
    const versions = [...new Set(this.contracts.map(({ version }) => version))];
    this.subscribers =
      subscriber === undefined ? [] : versions.map((n) => new Subscriber(main, subscriber, n));
    /** One for each version that it takes (VER-3). */
    this.spools = versions.map(
      (n, index) => this.subscribers[index]?.spool ?? spools.forVersion(main, n),
    );
    this.watched = [
      ...this.spools.map(({ pending }) => pending),
      ...this.subscribers.flatMap((each) => spools.foldersOf(each.main)),
    ];
    this.finisher = new Finisher(lease, (outcome) => {
      this.tally[outcome.error === undefined ? "processed" : "failed"] += 1;
      options.onOutcome?.(outcome);
    });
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
  sweep() {
    return this.finisher.during(async () => {
      for (const spool of this.spools) await this.#recover(spool);
      this.tally.waiting = 0;
      this.#nextDue = Date.now() + Math.min(this.lease * 1000, RESCAN_MS);
      this.#patienceEnds = Date.now() + SETTLE_MS + 50;
      for (const subscriber of this.subscribers)
        await subscriber.fill((path) => this.#isReady(path));
      // NAME-3.
      const found = this.spools.flatMap(this.#scan, this).sort((a, b) => a.time - b.time);
      this.#patienceEnds = Date.now() + SETTLE_MS + 50;
      for (const { spool, name } of found) {
        if (this.options.signal?.aborted) return;
        if (await this.#isReady(`${spool.pending}/${name}`)) {
          await this.#seeThrough(() => Claim.take(spool, name, this.lease));
        }
      }
    });
  }

  /** See through what dead producers and consumers left. @param {OpenSpool} spool */
  async #recover(spool) {
    const claims = spools.prepare(spool, ".claims");
    checkUsable(spool);
    recoverEvents(spool, this.lease);
    for (const entry of files.entriesOf(claims).filter((each) => each.isDirectory())) {
      await this.#seeThrough(() => Claim.takeOver(spool, entry.name, this.lease));
      this.finisher.flush(); // The next of these handlers may kill the process again.
    }
  }

  /** The contract of an artifact, if the handler takes it. @param {OpenSpool} spool @param {string} name */
  #wanted(spool, name) {
    const family = spools.familyOf(spool, name);
    return this.contracts.find((each) => each.family === family && each.version === spool.version);
  }

  /** @param {OpenSpool} spool */
  #scan(spool) {
    /** @param {string} name */
    const made = (name) =>
      timeIn(name) || (files.statusOf(join(spool.pending, name))?.mtimeMs ?? 0);
    return files
      .entriesOf(spool.pending)
      .filter((entry) => entry.isFile() && this.#wanted(spool, entry.name))
      .map(({ name }) => ({ spool, name, time: made(name) }));
  }

  /** Whether a file may be taken, after a short wait if that is enough. @param {string} path */
  async #isReady(path) {
    let due = dueAt(path);
    if (due !== undefined && due > Date.now() && due <= this.#patienceEnds) {
      await this.#waitUntil(due + 5);
      due = dueAt(path);
    }
    if (due === undefined || due <= Date.now()) return due !== undefined;
    this.tally.waiting += 1;
    this.#nextDue = Math.min(this.#nextDue, due);
    return false;
  }

  /** What is committed is finished before a wait (FIN-9). @param {number} time */
  async #waitUntil(time) {
    if (time <= Date.now()) return;
    this.finisher.flush();
    await sleep(time - Date.now(), this.options.signal);
  }

  /** @param {() => Claim | undefined} take */
  async #seeThrough(take) {
    await setImmediate(); // Lets timers and signal handlers run during a long drain.
    let claim;
    try {
      claim = this.options.signal?.aborted ? undefined : take();
      if (claim?.ticket.state === "working") await this.#decide(claim);
    } catch (error) {
      if (!hasCode(error, "ENOENT")) throw error; // ENOENT: another consumer has it.
    }
    if (claim && claim.ticket.state !== "working") this.finisher.add(claim);
    // The callback may abort, and must get to do so before the next artifact is taken.
    if (this.options.signal && this.options.onOutcome) this.finisher.flush();
  }

  /** Commit the claim to an outcome, or give the artifact back (TAKE-5, TAKE-7, CLAIM-4).
   * @param {Claim} claim */
  async #decide(claim) {
    const { name } = claim;
    const contract = this.#wanted(claim.spool, name);
    if (!contract) return claim.release();
    if (claim.ticket.attempt > MAX_ATTEMPTS) {
      return claim.commit({}, `its consumer died or hung ${MAX_ATTEMPTS} times`);
    }
    const status = fs.lstatSync(claim.path);
    const bytes = files.readUntrusted(claim.path, MAX_BYTES);
    this.finisher.inHand = claim;
    let fields = {};
    let failure;
    try {
      const document = contract.parse(bytes, name);
      const persona = contract.role === "seed" && document?.persona;
      if (typeof persona === "string") fields = { persona: shorten(persona) };
      await this.handler({ name, contract: contract.name, document });
    } catch (error) {
      failure = { error };
      // Someone may be copying it in, under a name that promises a whole file.
      if (error instanceof InvalidDocument && status.mtimeMs <= Date.now()) {
        await this.#waitUntil(status.mtimeMs + SETTLE_MS);
      }
    } finally {
      this.finisher.inHand = undefined;
    }

    if (failure?.error instanceof LeavePending) {
      files.unlessMissing(() => claim.release());
      if (--this.#refusalsLeft < 0) throw failure.error;
      return;
    }
    if (failure && this.options.signal?.aborted) return claim.release();
    if (files.versionOf(fs.lstatSync(claim.path)) === files.versionOf(status)) {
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
  files.makeFolder(dirname(spool.log));
  files.withFile(spool.log, "a", () => {});
}

/** When a file may be taken, if ever (TAKE-2, TAKE-3). @param {string} path */
function dueAt(path) {
  const status = files.statusOf(path);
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
