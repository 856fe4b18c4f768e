import assert from "node:assert/strict";
import { test } from "node:test";
import * as ours from "../contracts/index.js";
import { compile } from "../contracts/runtime/compile.js";
import { contract } from "../contracts/runtime/contract.js";
import { faultOf } from "../contracts/runtime/faults.js";
import { Schema } from "../contracts/runtime/schema.js";
import { dump, parse, publish, Rule, Seed } from "../src/index.js";
import { scratchSpool, seed } from "./setup.js";

const schemaOf = (root) => new Schema(JSON.stringify(root), compile).root;
const withField = (text) => `{"x": ${text}, ${JSON.stringify(seed("a")).slice(1)}`;

test("text and bytes give the same document, by name or by value", () => {
  const text = `\ufeff${JSON.stringify(seed("größe"))}`;
  const bytes = new TextEncoder().encode(`...${text}`).subarray(3);
  assert.deepEqual([parse("seed", text), parse(Seed, bytes)], [seed("größe"), seed("größe")]);
  assert.deepEqual(ours.parse(Seed, bytes.slice().buffer), seed("größe"));
});

test("an integer is a number while it is safe, and then a bigint", () => {
  const text = withField("[9007199254740991, 9007199254740992, -9007199254740993, 1e20]");
  assert.deepEqual(parse(Seed, text).x, [2 ** 53 - 1, 2n ** 53n, -(2n ** 53n) - 1n, 1e20]);
});

test("a repeated key is found behind any white space or escape", () => {
  for (const text of [
    '{"a" : 1, "a"\n: 2}',
    '{"a\\\\": 1, "a\\\\": 2}',
    '{"a": 1, "\\u0061": 2}',
  ]) {
    assert.throws(() => parse(Seed, withField(text)), { code: "duplicate-key" });
  }
});

test("only a whole surrogate pair is read", () => {
  assert.equal(parse(Seed, withField('"\\uD83D\\uDE00\\\\ud83d"')).x, "😀\\ud83d");
  for (const text of ['"\\ud83d"', '"\\\\ud83d\\ude00"', '"\\ud83d\\ud83d\\ude00"', '"\ud83d"']) {
    assert.throws(() => parse(Seed, withField(text)), { code: "syntax" });
  }
});

test("a refusal of parse gives the line, and one of dump gives none", () => {
  const invalid = { ...seed("a"), version: "1" };
  assert.throws(() => parse(Seed, JSON.stringify(invalid, null, 2)), {
    message: "line 3: /version: must be integer (type)",
  });
  assert.throws(() => dump(Seed, invalid), { pointer: "/version", line: undefined });
});

test("dump writes dates and leaves out undefined, as JSON.stringify does", () => {
  const document = { ...seed("a"), x: [new Date(0), undefined], y: undefined };
  assert.equal(dump(Seed, document), JSON.stringify(document));
});

test("dump refuses what JSON would lose, with its place", () => {
  const loop = [];
  loop.push(loop);
  assert.throws(() => dump(Seed, { ...seed("a"), x: [Number.NaN] }), { pointer: "/x/0" });
  assert.throws(() => dump(Seed, { ...seed("a"), loop }), { code: "too-deep" });
});

test("an object that is parsed already is a wrong argument, and no invalid document", () => {
  assert.throws(() => parse(Seed, seed("a")), TypeError);
});

test("an object or union may have thousands of members", () => {
  const names = Array.from({ length: 3000 }, (_, n) => `p${n}`);
  const properties = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  assert.equal(faultOf({ p1: "a", p2999: 1 }, schemaOf({ properties })).pointer, "/p2999");
  assert.equal(
    faultOf("p9", schemaOf({ anyOf: names.map((name) => ({ const: name })) })),
    undefined,
  );
});

test("a definition is parsed alone, and is no artifact", () => {
  assert.throws(() => parse(Rule, '{"rule": "a"}'), { code: "required" });
  assert.throws(() => publish(scratchSpool("emissions"), Rule, "a", seed("a").rules[0]), TypeError);
});

test("a package takes only its own contracts, and the library none that is outdated", () => {
  assert.throws(() => ours.parse("seed", "{}"), /contract or definition of this package/);
  assert.throws(() => parse({ name: "deploy", schemas: "file:///" }, "{}"), /qortex codegen again/);
});

test("a Standard Schema gives the path of a fault, with a number for an index", () => {
  const [rule] = seed("a").rules;
  const { issues } = Seed["~standard"].validate({ ...seed("a"), rules: [{ ...rule, rule: 1 }] });
  assert.deepEqual(issues, [{ message: "must be string", path: ["rules", 0, "rule"] }]);
});

test("a Standard Schema refuses an integer that JSON.parse may have rounded", () => {
  const schema = new Schema('{"properties": {"id": {"type": "integer"}}}', compile);
  const { validate } = contract(schema, { name: "a" })["~standard"];
  assert.deepEqual(validate(JSON.parse('{"id": 9007199254740993}')).issues[0].path, ["id"]);
  assert.deepEqual(validate({ id: 2n ** 60n, x: 1e18 }), { value: { id: 2n ** 60n, x: 1e18 } });
});

test("the limit on a text counts its bytes", () => {
  assert.throws(() => parse(Seed, `"${"文".repeat(6_000_000)}"`), { code: "too-large" });
  assert.throws(() => parse(Seed, `"${"a".repeat(6_000_000)}"`), { code: "type" });
});
