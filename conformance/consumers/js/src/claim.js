import * as fs from "node:fs";
import { extname, join, resolve } from "node:path";
import { shorten } from "../contracts/runtime/errors.js";
import * as files from "./files.js";
import { isArtifact, withSuffix } from "./names.js";
import { appendLines, encodeIfValid, encodeSignal, isLogged, readNote } from "./signal-log.js";
import { eventFor, signalContract } from "./spool.js";

/** @import { OpenSpool } from "./spool.js" */
/** @typedef {{ state: string, attempt: number, deadline: number, token: string }} Ticket */

/** Where an artifact ended, and the cause if it failed.
 * @typedef {{ path: string, error?: string }} Outcome */

const TICKET = /^(working|processed|failed)-(\d+)-(\d+)-([0-9a-f]{16})$/;
const LONGEST_SIDECAR = 65_536;

/** One consumer's hold on one artifact. A method throws ENOENT if the claim was taken over. */
export class Claim {
  /** What this process wrote to `.event`, if it made the commit.
   * @type {{ event: Record<string, unknown>, line: string } | undefined} */
  #note;

  /** @param {OpenSpool} spool @param {Ticket} ticket @param {string} name @param {number} lease */
  constructor(spool, ticket, name, lease) {
    this.spool = spool;
    this.ticket = ticket;
    this.name = name;
    this.lease = lease;
  }

  /** CLAIM-1. @param {OpenSpool} spool @param {string} name @param {number} lease */
  static take(spool, name, lease) {
    const ticket = {
      state: "working",
      attempt: 1,
      deadline: deadline(lease),
      token: files.newToken(),
    };
    const claim = new Claim(spool, ticket, name, lease);
    fs.mkdirSync(claim.#folder, 0o700);
    try {
      fs.renameSync(join(spool.pending, name), claim.path);
    } catch (error) {
      claim.#clear();
      throw error;
    }
    return claim;
  }

  /** CLAIM-3, for one folder in .claims/.
   * @param {OpenSpool} spool @param {string} folder @param {number} lease */
  static takeOver(spool, folder, lease) {
    const [, state, attempt, due, token] = TICKET.exec(folder) ?? [];
    if (!token || Number(due) > Date.now()) return undefined;
    const ticket = { state, attempt: Number(attempt), deadline: Number(due), token };
    const claim = new Claim(spool, ticket, "", lease);
    claim.#rename({ attempt: ticket.attempt + 1 });
    const held = fs.readdirSync(claim.#folder, { withFileTypes: true });
    claim.name = held.find((file) => file.isFile() && isArtifact(file.name))?.name ?? "";
    if (!claim.name) return void claim.#clear();
    if (claim.#wasGivenBack) return void claim.#drop();
    if (state === "working") claim.#removeNotes();
    return claim;
  }

  get path() {
    return `${this.#folder}/${this.name}`;
  }

  /** CLAIM-2. */
  renew() {
    this.#rename({});
  }

  /** FIN-1. A `cause` makes it a failure. @param {object} fields @param {string} [cause] */
  commit(fields, cause) {
    const state = cause === undefined ? "processed" : "failed";
    const error = cause && shorten(cause, LONGEST_SIDECAR).replace(/(?!\n)\p{Cc}/gu, "\ufffd");
    const event = eventFor(this.spool, state, this.name, this.ticket.token);
    const noted = { ...event, ...fields, error: error && shorten(error) };
    this.#note = { event: noted, line: encodeSignal(signalContract(this.spool), noted) };
    files.createFile(`${this.#folder}/.event`, this.#note.line);
    if (error !== undefined) {
      files.createFile(join(this.#folder, ".error"), `${error}\n`);
      files.sync(join(this.#folder, ".error"));
      files.sync(this.#folder);
    }
    this.#rename({ state });
  }

  /** FIN-2 and FIN-6, for committed claims that share a log and the syncs (FIN-9). One that was taken
   * over gives no outcome, since its new owner sees it through.
   * @param {Claim[]} claims @returns {Outcome[]} */
  static finish(claims) {
    for (const { pending } of new Set(claims.map((claim) => claim.spool))) {
      // Otherwise a power cut could undo the commit but keep the outcome, and so allow a second.
      files.sync(`${pending}/.claims`);
      files.sync(pending);
    }
    const folders = [...new Set(claims.map((claim) => claim.spool[claim.#state]))];
    folders.forEach(files.makeFolder);
    const placed = claims.flatMap(
      (claim) => files.unlessMissing(() => ({ claim, ...claim.#place() })) ?? [],
    );
    folders.forEach(files.sync);
    appendLines(claims[0].spool.log, placed.map(({ line }) => line).filter(Boolean));
    for (const { claim } of placed) files.unlessMissing(() => claim.#drop());
    return placed.map(({ outcome }) => outcome);
  }

  /** CLAIM-5. */
  release() {
    this.#linkInto(this.spool.pending);
    files.sync(this.spool.pending);
    this.#drop();
  }

  get #state() {
    return this.ticket.state === "failed" ? "failed" : "processed";
  }

  /** Link the artifact into its last folder. It has no line if the log has its event already. */
  #place() {
    const { spool, ticket } = this;
    const contract = signalContract(spool);
    const name = this.#linkInto(spool[this.#state]);
    const path = resolve(spool[this.#state], name);
    const noted = this.#note?.event ?? readNote(`${this.#folder}/.event`);
    const failure = this.#state === "failed" && { error: String(noted?.error ?? this.#cause) };
    const outcome = { path, ...failure };
    if (this.#note && name === this.name) return { outcome, line: this.#note.line };
    if (!this.#note && isLogged(spool.log, "id", ticket.token)) return { outcome, line: "" };
    const plain = { ...eventFor(spool, this.#state, name, ticket.token), ...failure };
    return {
      outcome,
      line: encodeIfValid(contract, { ...noted, path }) ?? encodeSignal(contract, plain),
    };
  }

  get #cause() {
    return shorten(`${files.readUntrusted(`${this.#folder}/.error`, LONGEST_SIDECAR)}`.trimEnd());
  }

  #drop() {
    fs.unlinkSync(this.path);
    if (this.#note && this.#state === "processed") {
      fs.unlinkSync(`${this.#folder}/.event`);
      if (files.removeIfEmpty(this.#folder)) return;
    }
    this.#clear();
  }

  /** Whether its owner died halfway through CLAIM-5. */
  get #wasGivenBack() {
    const { pending, processed, failed } = this.spool;
    /** @param {string} folder */
    const holds = (folder) =>
      files.unlessMissing(() => files.isSameFile(this.path, join(folder, this.name)));
    return this.ticket.state === "working" && [pending, processed, failed].some(holds);
  }

  get #folder() {
    return folderOf(this.spool, this.ticket);
  }

  /** @param {Partial<Ticket>} change */
  #rename(change) {
    const ticket = { ...this.ticket, ...change, deadline: deadline(this.lease) };
    fs.renameSync(this.#folder, folderOf(this.spool, ticket));
    this.ticket = ticket;
  }

  /** FIN-3. @param {string} folder */
  #linkInto(folder) {
    const second = withSuffix(this.name, this.ticket.token);
    // An earlier attempt may have used the second name, and the first may be free again.
    const isResumed = this.ticket.attempt > 1 && files.statusOf(join(folder, second));
    const names = isResumed ? [second] : [this.name, second];
    const name = names.find((candidate) => this.#linkAs(`${folder}/${candidate}`, candidate));
    if (!name) throw new Error(`${join(folder, second)} exists already`);
    return name;
  }

  /** FIN-4. @param {string} target @param {string} name */
  #linkAs(target, name) {
    if (this.ticket.state !== "failed") return link(this.path, target);
    if (Buffer.byteLength(`${name}.error`) > 255 || files.statusOf(`${target}.error`)) return false;
    if (files.statusOf(target) && !files.isSameFile(this.path, target)) return false;
    const sidecar = `${target.slice(0, -extname(name).length)}.error`;
    if (!link(join(this.#folder, ".error"), sidecar)) return false;
    if (link(this.path, target)) return true;
    fs.unlinkSync(sidecar);
    return false;
  }

  #clear() {
    this.#removeNotes();
    files.removeIfEmpty(this.#folder);
  }

  #removeNotes() {
    for (const note of fs.readdirSync(this.#folder).filter((name) => name.startsWith("."))) {
      fs.rmSync(join(this.#folder, note), { force: true, recursive: true });
    }
  }
}

/** @param {number} lease */
const deadline = (lease) => Date.now() + Math.ceil(lease * 1000);

/** @param {OpenSpool} spool @param {Ticket} ticket */
const folderOf = (spool, { state, attempt, deadline, token }) =>
  `${spool.pending}/.claims/${state}-${attempt}-${deadline}-${token}`;

/** False if another file has the name. @param {string} source @param {string} target */
const link = (source, target) =>
  files.isNew(() => fs.linkSync(source, target)) || files.isSameFile(source, target);
