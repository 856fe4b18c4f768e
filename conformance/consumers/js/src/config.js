import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { parseDocument } from "./documents/contracts.js";
import { hasCode, messageOf } from "./errors.js";

/** @import { ConsumersConfig } from "qortex-contracts" */
/** @import { Direction, Spool } from "./spool.js" */

const CUT_BY_COMMENT = /^[^#"'\n]*: +[^#"'\s][^#\n]*(?<=\S) #\S.*/m;
const UNCLEAR = /\$[A-Za-z_{(]|%[A-Za-z_]\w*%|^\s|\s$|^~[^/]|\0/;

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

  /** @param {string} path */
  function locate(path) {
    if (UNCLEAR.test(path)) {
      throw new Error(
        `${JSON.stringify(path)} has a variable, ~user or outer spaces; spell it out`,
      );
    }
    return path.startsWith("~") ? resolve(home, `.${path.slice(1)}`) : resolve(dirname(file), path);
  }

  /** @param {ConsumersConfig["seeds"]} chosen @param {string} base @param {string} log */
  function spool(chosen, base, log) {
    const names = /** @type {const} */ (["pending", "processed", "failed"]);
    const [pending, processed, failed] = names.map((n) => locate(chosen?.[n] ?? `${base}/${n}`));
    if (new Set([pending, processed, failed]).size < 3) {
      throw new Error("pending, processed and failed must be three different folders");
    }
    return { direction, pending, processed, failed, log: locate(log) };
  }

  try {
    const { seeds, emissions, signals } = readConfig(file);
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

/** @param {string} file @returns {ConsumersConfig} */
function readConfig(file) {
  try {
    const bytes = readFileSync(file);
    const config = parseDocument("consumers_config", bytes, file);
    const [line] = CUT_BY_COMMENT.exec(bytes.toString()) ?? [];
    if (line) throw new Error(`" #" starts a comment in ${JSON.stringify(line)}; quote the path`);
    return config;
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return {};
    throw error;
  }
}
