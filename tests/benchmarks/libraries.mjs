// The JavaScript side of libraries.py: prints seconds as JSON.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { consume, defaultSpool, parse } from "../../conformance/consumers/js/src/index.js";

const require = createRequire(new URL("../../conformance/consumers/js/", import.meta.url));
const [job, contract, path] = process.argv.slice(2);

/** The best of several turns at each action, in seconds for one call. */
function race(...actions) {
  const best = actions.map(() => Infinity);
  for (let turn = 0; turn < 15; turn += 1) {
    for (const [index, action] of actions.entries()) {
      let calls = 0;
      const start = performance.now();
      for (; performance.now() - start < 20; calls += 10) for (let n = 0; n < 10; n += 1) action();
      best[index] = Math.min(best[index], (performance.now() - start) / 1000 / calls);
    }
  }
  return best;
}

function compile() {
  const { Ajv } = require("ajv");
  return new Ajv().compile(require(`../../../generated/typescript/schemas/${contract}.v1.schema.json`));
}

if (job === "parse") {
  const [accepts, text] = [compile(), readFileSync(path, "utf8")];
  function theirs() {
    if (!accepts(JSON.parse(text))) throw new Error("invalid");
  }
  console.log(JSON.stringify(race(() => parse(contract, text), theirs, () => JSON.parse(text))));
} else if (job === "floor") {
  const [{ load, parseEvents }, text] = [require("js-yaml"), readFileSync(path, "utf8")];
  const [accepts, value] = [compile(), load(text)];
  console.log(JSON.stringify(race(() => parseEvents(text, {}), () => accepts(value))));
} else {
  const start = performance.now();
  const { processed } = await consume(defaultSpool(job), () => {});
  console.log(JSON.stringify([processed, (performance.now() - start) / 1000]));
}
