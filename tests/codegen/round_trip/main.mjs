// Reads documents by contract, and answers with what the package in the argument writes back.
import { readFileSync } from "node:fs";

const { dump, InvalidDocument, parse, ...contracts } = await import(process.argv[2]);

function roundTrip(contract, text) {
  try {
    return `{"value": ${dump(contract, parse(contract, text))}}`;
  } catch (error) {
    if (!(error instanceof InvalidDocument)) throw error;
    return JSON.stringify({ code: error.code, pointer: error.pointer });
  }
}

const answers = Object.entries(JSON.parse(readFileSync(0, "utf8"))).map(([name, texts]) => {
  const contract = Object.values(contracts).find((each) => each.name === name);
  return `"${name}": [${texts.map((text) => roundTrip(contract, text))}]`;
});
console.log(`{${answers}}`);
