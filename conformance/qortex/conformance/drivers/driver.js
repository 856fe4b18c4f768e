// The adapter for a generated TypeScript package. It runs in the folder that installed it.

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import * as shipped from "shipped";

const TSC = "--strict --noEmit --pretty false --target es2022 --module nodenext check.ts";
const PRELUDE = [
  "type $Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;",
  "declare function $holds<_ extends true>(): void;",
];

const index = JSON.parse(
  readFileSync(new URL("node_modules/shipped/schemas/index.json", import.meta.url)),
);
// biome-ignore lint/performance/noDynamicNamespaceImportAccess: the driver is never bundled.
const contracts = new Map(Object.entries(index).map(([name, { type }]) => [name, shipped[type]]));

function roundTrip({ contract, path }) {
  const type = contracts.get(contract);
  let value;
  try {
    value = shipped.parse(type, readFileSync(path, "utf8"));
  } catch (error) {
    if (!(error instanceof shipped.InvalidDocument)) throw error;
    return { problems: [{ code: error.code, pointer: error.pointer }] };
  }
  return { text: shipped.dump(type, value) };
}

/** For a type and its parts, each type expression and what it must be the same as. */
function demands([whole, ...parts]) {
  const own = (part) => part.name.slice(whole.name.length + 1);
  if (whole.type !== "struct") {
    return [[whole.name, parts.length ? parts.map(own).join(" | ") : whole.type]];
  }
  const keyOf = (part) =>
    part.key === null ? own(part).slice("[key: ".length, -1) : JSON.stringify(part.key);
  return parts.map((part) => [`${whole.name}[${keyOf(part)}]`, part.type]);
}

/** Compiles one line for each identifier and each value, and blames the case of a refused line. */
function compile({ types, values }) {
  const lines = PRELUDE.map((code) => ({ code }));
  for (const [id, identifiers] of Object.entries(types)) {
    lines.push({ id, code: `import type { ${identifiers[0].name} } from "shipped";` });
    for (const [actual, expected] of demands(identifiers)) {
      const fault = `${actual} is not ${expected}`;
      lines.push({ id, fault, code: `$holds<$Same<${actual}, ${expected}>>();` });
    }
  }
  for (const [id, code] of Object.entries(values)) lines.push({ id, code });
  writeFileSync("check.ts", lines.map((line) => line.code).join("\n"));
  const options = { encoding: "utf8", maxBuffer: 2 ** 30 };
  const { status, stdout, stderr } = spawnSync("node_modules/.bin/tsc", TSC.split(" "), options);
  const faults = {};
  for (const [error, file, number, message] of stdout.matchAll(/^(.+)\((\d+),\d+\): (.*)/gm)) {
    const line = file === "check.ts" ? lines[number - 1] : {};
    if (!line.id) return { error };
    faults[line.id] ??= line.fault ?? message;
  }
  return status === 0 || Object.keys(faults).length ? { faults } : { error: stdout + stderr };
}

process.chdir(fileURLToPath(new URL(".", import.meta.url)));
const operations = { round_trip: roundTrip, compile };
for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  try {
    console.log(JSON.stringify(operations[request.op](request)));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
