// Reads a schema of named definitions from stdin and prints a TypeScript type for each.
import { text } from "node:stream/consumers";
import { compile } from "json-schema-to-typescript";

// A description beside $ref makes the generator copy the type under a numbered name.
const schema = JSON.parse(await text(process.stdin), (_key, value) =>
  value?.$ref ? { $ref: value.$ref } : value,
);
const contracts = { ...schema, type: "object", additionalProperties: false };
const code = await compile(contracts, "Root", { bannerComment: "", unreachableDefinitions: true });

// The root exists only to hold the definitions.
process.stdout.write(
  code
    .replace("export interface Root {}\n", "")
    .replace(/( \*\n)? \* This interface was referenced by `Root`'s JSON-Schema\n.*\n/g, ""),
);
