import * as fs from "node:fs";
import { extname, join } from "node:path";
import { hasCode, InvalidDocument } from "./errors.js";
import * as files from "./files.js";
import { appendSignal, encodeSignal, MAX_LINE, parseSignal } from "./signal-log.js";
import { brief, contractFor, eventFor, signalContract } from "./spool.js";

/** @import { Spool } from "./spool.js" */
/** @typedef {{ state: string, attempt: number, deadline: number, token: string }} Ticket */

const TICKET = /^(working|processed|failed)-(\d+)-(\d+)-([0-9a-f]{16})$/;

/** One consumer's hold on one artifact. A method throws ENOENT if the claim was taken over. */
export class Claim {
  /** @param {Spool} spool @param {Ticket} ticket @param {string} name @param {number} lease */
  constructor(spool, ticket, name, lease) {
    this.spool = spool;
    this.ticket = ticket;
    this.name = name;
    this.lease = lease;
  }

  /** CLAIM-1. @param {Spool} spool @param {string} name @param {number} lease */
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

  /** CLAIM-3, for one entry of .claims/. @param {Spool} spool @param {fs.Dirent} entry @param {number} lease */
  static takeOver(spool, entry, lease) {
    const [, state, attempt, due, token] = TICKET.exec(entry.name) ?? [];
    if (!token || !entry.isDirectory() || Number(due) > Date.now()) return undefined;
    const ticket = { state, attempt: Number(attempt), deadline: Number(due), token };
    const claim = new Claim(spool, ticket, "", lease);
    claim.#rename({ attempt: ticket.attempt + 1 });
    const held = fs.readdirSync(claim.#folder, { withFileTypes: true });
    claim.name = held.find((file) => file.isFile() && contractFor(spool, file.name))?.name ?? "";
    if (claim.name) return claim;
    if (held.every((file) => file.name.startsWith("."))) claim.#clear();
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
    const error = cause?.replace(/(?!\n)\p{Cc}/gu, "\ufffd");
    const event = { ...eventFor(this.spool, state, this.name, this.ticket.token), ...fields };
    const line = encodeSignal(signalContract(this.spool), {
      ...event,
      error: error && brief(error),
    });
    for (const note of [".event", ".error"]) {
      fs.rmSync(join(this.#folder, note), { force: true, recursive: true });
    }
    files.createFile(join(this.#folder, ".event"), line);
    if (error !== undefined) files.createFile(join(this.#folder, ".error"), `${error}\n`);
    this.#rename({ state });
  }

  /** FIN-2 and FIN-6. */
  finish() {
    const state = this.ticket.state === "failed" ? "failed" : "processed";
    const name = this.#linkInto(this.spool[state]);
    const event = eventFor(this.spool, state, name, this.ticket.token);
    const note = join(this.#folder, ".event");
    const noted =
      files.statusOf(note)?.isFile() && parseSignal(files.readUntrusted(note, MAX_LINE));
    try {
      appendSignal(this.spool.log, signalContract(this.spool), { ...noted, path: event.path });
    } catch (error) {
      if (!(error instanceof InvalidDocument)) throw error;
      appendSignal(this.spool.log, signalContract(this.spool), event);
    }
    fs.unlinkSync(this.path);
    this.#clear();
    return state;
  }

  /** CLAIM-5. */
  release() {
    this.#linkInto(this.spool.pending);
    fs.unlinkSync(this.path);
    this.#clear();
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
    const extension = extname(this.name);
    const bytes = Buffer.from(this.name.slice(0, -extension.length)).subarray(0, 200);
    const stem = new TextDecoder().decode(bytes, { stream: true });
    const second = `${stem}-${this.ticket.token}${extension}`;
    const names = files.statusOf(join(folder, second)) ? [second] : [this.name, second];
    const name = names.find((candidate) => this.#linkAs(join(folder, candidate), candidate));
    if (!name) throw new Error(`${join(folder, second)} exists already`);
    files.syncFolder(folder);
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
    for (const note of fs.readdirSync(this.#folder).filter((name) => name.startsWith("."))) {
      fs.rmSync(join(this.#folder, note), { force: true, recursive: true });
    }
    if (fs.readdirSync(this.#folder).length === 0) fs.rmdirSync(this.#folder);
  }
}

/** @param {number} lease */
const deadline = (lease) => Date.now() + Math.ceil(lease * 1000);

/** @param {Spool} spool @param {Ticket} ticket */
const folderOf = (spool, { state, attempt, deadline, token }) =>
  join(spool.pending, ".claims", `${state}-${attempt}-${deadline}-${token}`);

/** False if another file has the name. @param {string} source @param {string} target */
function link(source, target) {
  try {
    fs.linkSync(source, target);
    return true;
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
    return files.isSameFile(source, target);
  }
}
