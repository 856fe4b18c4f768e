// Prints the rules of each pending seed: node example.js [ROOT]
import { consume, defaultSpool } from "./src/index.js";

const tally = await consume(defaultSpool("seeds", process.argv[2]), ({ document: seed }) => {
  for (const { rule, provenance } of seed.rules) {
    // Quoted, since rule text is not ours and this is a terminal.
    console.log(provenance.confidence, JSON.stringify(rule));
  }
});
console.log(tally);
