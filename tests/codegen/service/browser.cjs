// Runs a bundle with only what a browser has, and without `eval` unless the last argument allows it.
const { readFileSync } = require("node:fs");
const { runInNewContext } = require("node:vm");

const [bundle, body, allows] = process.argv.slice(2);
runInNewContext(
  readFileSync(bundle, "utf8"),
  { TextDecoder, TextEncoder, console, ARGUMENTS: [0, 0, body] },
  { contextCodeGeneration: { strings: allows === "eval" } },
);
