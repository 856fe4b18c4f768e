import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, resolve } from "node:path";
import { getContract } from "./documents/contracts.js";
import { hasCode, messageOf } from "./errors.js";

/** @import { ConsumersConfig } from "#contracts" */
/** @import { Direction, Spool } from "./spool.js" */

const FOLDERS = /** @type {const} */ (["pending", "processed", "failed"]);
const UNCLEAR = /\$[A-Za-z_{(]|%[A-Za-z_]\w*%|^[\s“”‘’«„`]|\s$|^~[^/]|\0/;

/** The spool that ~/.claude/qortex-consumers.yaml names, or else the usual one (DIR-3).
 * @template {Direction} D @param {D} direction
 * @param {string} [root] Stands for `~`. By default it is $QORTEX_ROOT, or else the home folder.
 * @returns {Spool<D>} */
export function defaultSpool(direction, root = process.env.QORTEX_ROOT || homedir()) {
  if (direction !== "seeds" && direction !== "emissions") {
    throw new TypeError(`the direction is "seeds" or "emissions", not ${direction}`);
  }
  const home = resolve(root.replace(/^~(?=\/|$)/, homedir));
  const file = resolve(home, ".claude/qortex-consumers.yaml");
  try {
    const bytes = readConfig(file);
    /** @type {ConsumersConfig} */
    const { seeds, emissions, signals } = getContract("consumers_config").parse(bytes, file);

    /** @param {string} path */
    const locate = (path) => {
      checkClear(path, bytes.toString());
      if (path.startsWith("~")) return clean(home + path.slice(1));
      return clean(isAbsolute(path) ? path : `${dirname(file)}/${path}`);
    };
    /** @param {ConsumersConfig["seeds"]} chosen @param {string} base @param {string} log */
    const spool = (chosen, base, log) => {
      const [pending, processed, failed] = FOLDERS.map((n) =>
        locate(chosen?.[n] ?? `${base}/${n}`),
      );
      if (new Set([pending, processed, failed]).size < 3) {
        throw new Error("pending, processed and failed must be three different folders");
      }
      return { direction, pending, processed, failed, log: locate(log) };
    };

    const seedLog = signals?.projections ?? "~/.qortex/signals/projections.jsonl";
    const emissionLog = signals?.emissions ?? "~/.buildlog/emissions/signal.jsonl";
    // Both, so that a fault anywhere in the file is reported to every program that reads it.
    return {
      seeds: spool(seeds, "~/.qortex/seeds", seedLog),
      emissions: spool(emissions, "~/.buildlog/emissions", emissionLog),
    }[direction];
  } catch (error) {
    throw new Error(`${file}: ${messageOf(error)}`, { cause: error });
  }
}

/** @param {string} file */
function readConfig(file) {
  try {
    return readFileSync(file);
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return Buffer.alloc(0);
    throw error;
  }
}

/** DIR-5. @param {string} path @param {string} text The config file that gives it. */
function checkClear(path, text) {
  const shown = JSON.stringify(path);
  if (UNCLEAR.test(path)) {
    throw new Error(`${shown} has a variable, ~user, curly quotes or outer spaces; spell it out`);
  }
  const [, ...comments] = text.split(`${path} #`);
  if (comments.some((comment) => /^\S/.test(comment))) {
    throw new Error(`" #" starts a comment after ${shown}; quote the path`);
  }
}

/** `resolve` alone would cancel a symlink against the `..` after it. @param {string} path */
function clean(path) {
  const [, upward, rest] = /^(.*\/\.\.)(\/.*|)$/s.exec(path) ?? [];
  return resolve(upward && existsSync(upward) ? realpathSync.native(upward) + rest : path);
}
