import assert from "node:assert/strict";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { defaultSpool } from "../src/index.js";

const require = createRequire(import.meta.url);
const scratch = fs.mkdtempSync(join(tmpdir(), "qortex-"));
process.on("exit", () => fs.rmSync(scratch, { recursive: true }));

export const scratchSpool = (direction = "seeds") =>
  defaultSpool(direction, fs.mkdtempSync(join(scratch, "root-")));

export const example = (contract) =>
  require(`../../../../generated/typescript/schemas/${contract}.v1.schema.json`).examples[0];

export const seed = (persona) => ({ ...example("seed"), persona });

export const namesIn = (folder) => fs.readdirSync(folder).filter((name) => !name.startsWith("."));

export async function until(condition) {
  for (const deadline = Date.now() + 30_000; !condition(); await sleep(10)) {
    assert.ok(Date.now() < deadline, "it never happened");
  }
}
