// Prints the rules of each pending seed: node example.js ROOT
import { consume, defaultSpool } from "./src/index.js";

/** @param {{ document: import("qortex-contracts").Seed }} delivery */
function show({ document: seed }) {
  for (const { rule, provenance } of seed.rules) {
    // Quoted, since rule text is not ours and this is a terminal.
    console.log(provenance.confidence, JSON.stringify(rule));
  }
}

if (!process.argv[2]) throw new Error("usage: node example.js ROOT");
console.log(await consume(defaultSpool("seeds", process.argv[2]), show));
