// js-yaml and Ajv with no options: qortex conformance run -- node adapter.js SCHEMA_FOLDER
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import Ajv from "ajv";
import { load } from "js-yaml";

const ajv = new Ajv();

function read(contract, path) {
  if (!ajv.getSchema(contract)) {
    const file = join(process.argv[2], `${contract}.v1.schema.json`);
    ajv.addSchema(JSON.parse(readFileSync(file, "utf8")), contract);
  }
  const text = new TextDecoder().decode(readFileSync(path));
  const value = path.endsWith(".json") ? JSON.parse(text) : load(text);
  if (!ajv.validate(contract, value)) throw new Error(ajv.errorsText());
  // DOC-2, the one rule that a schema cannot state.
  const counts = contract === "seed" || contract === "learned_rules";
  if (counts && value.metadata.rule_count !== value.rules.length) {
    throw new Error("rule_count is not the number of rules");
  }
  return value;
}

function answer({ op, contract, path }) {
  if (op === "hello") {
    return { name: "js-yaml and Ajv", profiles: ["seed-documents", "emission-documents"] };
  }
  try {
    return { value: read(contract, path) };
  } catch (error) {
    return { problems: [{ message: error.message }] };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(answer(JSON.parse(line))));
}
