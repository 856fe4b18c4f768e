import * as fs from "node:fs";
import { dirname, extname, join } from "node:path";
import { InvalidDocument } from "./errors.js";
import * as files from "./files.js";
import { isArtifact, withSuffix } from "./names.js";
import { appendSignal, encodeSignal, logMentions, readNote } from "./signal-log.js";
import { eventFor, signalContract } from "./spool.js";
import { shorten } from "./text.js";

/** @import { NamedSpool } from "./spool.js" */
/** @typedef {{ state: string, attempt: number, deadline: number, token: string }} Ticket */

/** Where an artifact ended, and the cause if it failed.
 * @typedef {{ path: string, error?: string }} Outcome */

const TICKET = /^(working|processed|failed)-(\d+)-(\d+)-([0-9a-f]{16})$/;
const LONGEST_SIDECAR = 65_536;

/** One consumer's hold on one artifact. A method throws ENOENT if the claim was taken over. */
export class Claim {
  #wasCommittedByAnother = false;

  /** @param {NamedSpool} spool @param {Ticket} ticket @param {string} name @param {number} lease */
  constructor(spool, ticket, name, lease) {
    this.spool = spool;
    this.ticket = ticket;
    this.name = name;
    this.lease = lease;
  }

  /** CLAIM-1. @param {NamedSpool} spool @param {string} name @param {number} lease */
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
   * @param {NamedSpool} spool @param {string} folder @param {number} lease */
  static takeOver(spool, folder, lease) {
    const [, state, attempt, due, token] = TICKET.exec(folder) ?? [];
    if (!token || Number(due) > Date.now()) return undefined;
    const ticket = { state, attempt: Number(attempt), deadline: Number(due), token };
    const claim = new Claim(spool, ticket, "", lease);
    claim.#rename({ attempt: ticket.attempt + 1 });
    claim.#wasCommittedByAnother = state !== "working";
    const held = fs.readdirSync(claim.#folder, { withFileTypes: true });
    claim.name = held.find((file) => file.isFile() && isArtifact(file.name))?.name ?? "";
    if (claim.name && !claim.#wasGivenBack) return claim;
    if (claim.name) fs.unlinkSync(claim.path);
    claim.#clear();
    return undefined;
  }

  get path() {
    return join(this.#folder, this.name);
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
    this.#removeNotes();
    files.createFile(join(this.#folder, ".event"), encodeSignal(signalContract(this.spool), noted));
    if (error !== undefined) {
      files.createFile(join(this.#folder, ".error"), `${error}\n`);
      files.sync(join(this.#folder, ".error"));
      files.sync(this.#folder);
    }
    this.#rename({ state });
  }

  /** FIN-2 and FIN-6. @returns {Outcome} */
  finish() {
    const { spool, ticket } = this;
    const state = ticket.state === "failed" ? "failed" : "processed";
    const noted = readNote(join(this.#folder, ".event"));
    // Otherwise a power cut could undo the commit but keep the outcome, and so allow a second.
    files.sync(dirname(this.#folder));
    files.sync(spool.pending);
    const event = eventFor(spool, state, this.#linkInto(spool[state]), ticket.token);
    try {
      if (!(this.#wasCommittedByAnother && logMentions(spool.log, `"${ticket.token}"`))) {
        appendSignal(spool.log, signalContract(spool), { ...noted, path: event.path });
      }
    } catch (error) {
      if (!(error instanceof InvalidDocument)) throw error;
      appendSignal(spool.log, signalContract(spool), event);
    }
    fs.unlinkSync(this.path);
    this.#clear();
    return { path: event.path, ...(state === "failed" && { error: String(noted?.error ?? "") }) };
  }

  /** CLAIM-5. */
  release() {
    this.#linkInto(this.spool.pending);
    fs.unlinkSync(this.path);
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
    files.makeFolder(folder);
    const second = withSuffix(this.name, this.ticket.token);
    const names = files.statusOf(join(folder, second)) ? [second] : [this.name, second];
    const name = names.find((candidate) => this.#linkAs(join(folder, candidate), candidate));
    if (!name) throw new Error(`${join(folder, second)} exists already`);
    files.sync(folder);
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
    if (fs.readdirSync(this.#folder).length === 0) fs.rmdirSync(this.#folder);
  }

  #removeNotes() {
    for (const note of fs.readdirSync(this.#folder).filter((name) => name.startsWith("."))) {
      fs.rmSync(join(this.#folder, note), { force: true, recursive: true });
    }
  }
}

/** @param {number} lease */
const deadline = (lease) => Date.now() + Math.ceil(lease * 1000);

/** @param {NamedSpool} spool @param {Ticket} ticket */
const folderOf = (spool, { state, attempt, deadline, token }) =>
  join(spool.pending, ".claims", `${state}-${attempt}-${deadline}-${token}`);

/** False if another file has the name. @param {string} source @param {string} target */
const link = (source, target) =>
  files.isNew(() => fs.linkSync(source, target)) || files.isSameFile(source, target);
