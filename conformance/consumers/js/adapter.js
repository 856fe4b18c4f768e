// Connects this library to `qortex conformance run -- node adapter.js`.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import * as qortex from "./src/index.js";

const added = process.env.QORTEX_CONTRACTS;
if (added) qortex.addContracts(`${added}/typescript/schemas`);

/** @type {Record<string, (request: any) => unknown>} */
const operations = {
  hello: () => ({
    name: "qortex-consumer (JavaScript)",
    levels: [1, 2, 3, 4, 5],
    profiles: ["recommended", "subscriber", "config"],
  }),
  locate: () => ({
    seeds: qortex.defaultSpool("seeds"),
    emissions: qortex.defaultSpool("emissions"),
  }),
  validate: ({ contract, path }) => ({ value: qortex.loadDocument(contract, path) }),
  read: ({ log, cursor }) => qortex.readSignals(log, cursor),
  append({ log, contract, event }) {
    qortex.appendSignal(log, contract, event);
    return { appended: true };
  },
  publish: ({ spool, contract, label, document }) => ({
    path: qortex.publish(spool, contract, label, document),
  }),
  async consume({ spool, lease, delay, subscriber }) {
    /** @type {object[]} */
    const handled = [];
    /** @param {{ name: string, document: any }} delivery */
    async function handle({ name, document }) {
      handled.push({ name, value: document });
      await sleep(delay * 1000);
      if ("refuse" in document) throw new Error(document.refuse);
    }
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
    return { problems: [{ code: error.code, pointer: error.pointer }] };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await answer(JSON.parse(line))));
}
