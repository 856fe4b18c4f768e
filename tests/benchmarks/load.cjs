// Times js-yaml with Ajv as worker.py times its jobs: node load.cjs SCHEMA SEED
const { readFileSync } = require("node:fs");
const from = require("node:module").createRequire(`${process.cwd()}/`);
const [yaml, Ajv] = [from("js-yaml"), from("ajv")];

const validate = new Ajv().compile(require(process.argv[2]));
function batch(size) {
  const started = performance.now();
  for (let i = 0; i < size; i++) {
    if (!validate(yaml.load(readFileSync(process.argv[3], "utf8")))) throw new Error("invalid");
  }
  return (performance.now() - started) / size / 1000;
}

// Long enough for the JIT to finish.
for (const warm = performance.now() + 500; performance.now() < warm; ) batch(1);
const size = Math.max(1, Math.floor(0.02 / batch(1)));
const times = [];
for (const end = performance.now() + 500; times.length < 5 || performance.now() < end; ) {
  times.push(batch(size));
}
console.log(JSON.stringify({ seconds: times.sort((a, b) => a - b)[times.length >> 1] }));
