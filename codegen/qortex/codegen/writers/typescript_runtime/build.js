// `npm run build` writes dist/: this package with Ajv's code for each schema written out, so that it
// needs neither Ajv nor `eval`.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import standalone from "ajv/dist/standalone/index.js";
import { newAjv, viewOf } from "./compile.js";
import { writeJson } from "./json.js";
import { homeOf } from "./nodes.js";
import { Schema } from "./schema.js";
import { askedNodes } from "./verdicts.js";

const home = new URL("../", import.meta.url);
const dist = new URL("dist/", home);
/** @type {Record<string, Schema>} */
const schemas = await import(new URL("schemas.js", home).href);
const names = new Map(Object.entries(schemas).map(([name, schema]) => [schema, name]));

/** @param {Schema} original */
function precompiled(original) {
  // Without its descriptions and examples.
  const text = writeJson(original.root, { deepest: Number.POSITIVE_INFINITY });
  const { root, nodes } = new Schema(text, original.compiler, original.references);
  const ajv = newAjv(true);
  const keys = [root, ...nodes.flatMap(askedNodes)].map((node) => {
    const key = `node${homeOf(node).id}`;
    ajv.addSchema(viewOf(node), key);
    return [key, key];
  });
  const references = Object.entries(original.references()).map(
    ([reference, schema]) => `${JSON.stringify(reference)}: ${names.get(schema)}`,
  );
  return [
    `export const ${names.get(original)} = /* @__PURE__ */ new Schema(${JSON.stringify(text)}, (nodes) => {`,
    "const exports = {};",
    standalone.default(ajv, Object.fromEntries(keys)),
    'return (id) => exports["node" + id];',
    `}, () => ({${references.join(", ")}}));`,
  ].join("\n");
}

const { scripts, dependencies, ...manifest } = JSON.parse(
  readFileSync(new URL("package.json", home), "utf8"),
);
const code = [
  `// ${manifest.description}`,
  'import { matcher } from "./runtime/patterns.js";',
  'import { Schema } from "./runtime/schema.js";',
  'import { ownTest } from "./runtime/verdicts.js";',
  ...Object.values(schemas).map(precompiled),
];

rmSync(dist, { recursive: true, force: true });
for (const name of manifest.files)
  cpSync(new URL(name, home), new URL(name, dist), { recursive: true });
for (const name of ["build.js", "compile.js"]) rmSync(new URL(`runtime/${name}`, dist));
writeFileSync(new URL("schemas.js", dist), `${code.join("\n")}\n`);
writeFileSync(new URL("package.json", dist), `${JSON.stringify(manifest, null, 2)}\n`);
