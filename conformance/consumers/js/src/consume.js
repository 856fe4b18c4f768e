import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Claim } from "./claim.js";
import { parseDocument } from "./contracts.js";
import { hasCode, messageOf } from "./errors.js";
import { readUntrusted, statusOf } from "./files.js";
import { recoverEvents } from "./publish.js";
import { brief, contractFor, prepare } from "./spool.js";
import { MAX_BYTES } from "./tree.js";

/** @import { Spool } from "./spool.js" */
/** @template T @typedef {{ name: string, contract: string, document: T }} Delivery */

const MAX_ATTEMPTS = 5;
const STAMP = /_(\d{4})-?(\d\d)-?(\d\d)T(\d\d)-?(\d\d)-?(\d\d)(?:-(\d{6})-[0-9a-f]{16})?\.\w+$/;

/** Make one pass over pending/. An artifact is processed if `handler` returns, and fails if it
 * throws. The lease is renewed on a timer, so the handler must not block for that long.
 * @template [T=any]
 * @param {Spool} spool @param {(delivery: Delivery<T>) => unknown} handler
 * @param {{ lease?: number, signal?: AbortSignal }} [options] */
export async function consume(spool, handler, { lease = 30, signal } = {}) {
  const tally = { processed: 0, failed: 0 };

  /** @param {() => Claim | undefined} take */
  async function seeThrough(take) {
    signal?.throwIfAborted();
    try {
      const claim = take();
      if (claim?.ticket.state === "working") await decide(claim, handler, signal);
      if (claim) tally[claim.finish()] += 1;
    } catch (error) {
      if (!hasCode(error, "ENOENT")) throw error; // ENOENT: another consumer has it.
    }
  }

  const claims = prepare(spool, ".claims");
  recoverEvents(spool, lease);
  for (const entry of readdirSync(claims, { withFileTypes: true })) {
    await seeThrough(() => Claim.takeOver(spool, entry, lease));
  }
  const names = oldestFirst(spool);
  const patienceEnds = Date.now() + 1050;
  for (const name of names) {
    const wait = msToSettle(spool, name);
    if (wait > 0 && Date.now() + wait <= patienceEnds) await sleep(wait + 5);
    if (msToSettle(spool, name) <= 0) await seeThrough(() => Claim.take(spool, name, lease));
  }
  return tally;
}

/** Run the handler and commit the claim to an outcome (TAKE-5, CLAIM-4).
 * @param {Claim} claim @param {(delivery: Delivery<any>) => unknown} handler
 * @param {AbortSignal} [signal] */
async function decide(claim, handler, signal) {
  if (claim.ticket.attempt > MAX_ATTEMPTS) {
    return claim.commit({}, `its consumer died or hung ${MAX_ATTEMPTS} times`);
  }
  const { name } = claim;
  const contract = String(contractFor(claim.spool, name));
  const bytes = readUntrusted(claim.path, MAX_BYTES);
  const heartbeat = setInterval(() => renewQuietly(claim), (claim.lease * 1000) / 3);
  let fields = {};
  let cause;
  try {
    const document = parseDocument(contract, bytes, name);
    if (contract === "seed") fields = { persona: brief(document.persona) };
    await handler({ name, contract, document });
  } catch (error) {
    cause = messageOf(error);
  } finally {
    clearInterval(heartbeat);
  }
  if (cause !== undefined && signal?.aborted) {
    claim.release();
    signal.throwIfAborted();
  }
  claim.commit(fields, cause);
}

/** A lost claim shows at the commit. @param {Claim} claim */
function renewQuietly(claim) {
  try {
    claim.renew();
  } catch {}
}

/** NAME-3. @param {Spool} spool */
function oldestFirst(spool) {
  const dated = readdirSync(spool.pending)
    .filter((name) => contractFor(spool, name))
    .map((name) => {
      const [, year, month, day, hour, minute, second, micros = 0] = STAMP.exec(name) ?? [];
      const named = Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}Z`);
      const modified = statusOf(join(spool.pending, name))?.mtimeMs ?? 0;
      return { name, made: named + Number(micros) / 1000 || modified };
    });
  return dated.sort((a, b) => a.made - b.made).map(({ name }) => name);
}

/** How long until a file may be taken (TAKE-2, TAKE-3). @param {Spool} spool @param {string} name */
function msToSettle(spool, name) {
  const status = statusOf(join(spool.pending, name));
  if (!status?.isFile()) return Number.POSITIVE_INFINITY;
  if (status.size > 0 && STAMP.exec(name)?.[7]) return 0;
  return (
    (status.size > 0 ? 1000 : 60_000) - (Date.now() - Math.min(status.mtimeMs, status.ctimeMs))
  );
}
