// Connects this library to `qortex conformance run -- node adapter.js`.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { readUnlimited, writeJson } from "./contracts/runtime/json.js";
import { contractsIn } from "./src/documents/contracts.js";
import * as qortex from "./src/index.js";

const schemas =
  process.env.QORTEX_CONTRACTS && `${process.env.QORTEX_CONTRACTS}/typescript/schemas`;

const own = schemas ? contractsIn(schemas) : [];

/** A team's contract if there is one of this name, and otherwise ours. @param {string} name @returns {any} */
const keyOf = (name) => own.find((each) => each.name === name) ?? name;

/** @type {Record<string, (request: any) => unknown>} */
const operations = {
  hello: () => ({
    name: "qortex-consumer (JavaScript)",
    levels: [1, 2, 3, 4, 5],
    profiles: ["recommended", "subscriber", "config", "round-trip"],
  }),
  locate: () => ({
    seeds: qortex.defaultSpool("seeds"),
    emissions: qortex.defaultSpool("emissions"),
  }),
  validate: ({ contract, path }) => ({ value: qortex.loadDocument(keyOf(contract), path) }),
  round_trip({ contract, path }) {
    const document = qortex.parse(keyOf(contract), readFileSync(path));
    return { text: qortex.dump(keyOf(contract), document) };
  },
  read: ({ log, cursor }) => qortex.readSignals(log, cursor),
  append({ log, contract, event }) {
    qortex.appendSignal(log, contract, event);
    return { appended: true };
  },
  publish: ({ spool, contract, label, document }) => ({
    path: qortex.publish(spool, keyOf(contract), label, document),
  }),
  async consume({ spool, lease, delay, subscriber }) {
    /** @type {object[]} */
    const handled = [];
    /** @param {{ name: string, document: any }} delivery */
    async function handle({ name, document }) {
      handled.push({ name, value: document });
      await sleep(delay * 1000);
      if (document?.refuse !== undefined) throw new Error(document.refuse);
    }
    if (schemas) qortex.addContracts(schemas);
    await qortex.consume(spool, handle, { lease, subscriber });
    return { handled };
  },
};

/** @param {any} request */
async function answer(request) {
  try {
    return await operations[request.op](request);
  } catch (error) {
    if (!(error instanceof qortex.InvalidDocument)) return { error: String(error) };
    return { problems: [{ code: error.code, pointer: error.pointer, line: error.line }] };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  // Not JSON.parse and JSON.stringify, which know no integer of 64 bits.
  const request = readUnlimited(line);
  console.log(writeJson(await answer(request), { deepest: Number.POSITIVE_INFINITY }));
}
