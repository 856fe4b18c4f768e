import assert from "node:assert/strict";
import { test } from "node:test";
import { compile } from "../contracts/runtime/compile.js";
import { faultOf } from "../contracts/runtime/faults.js";
import { Schema } from "../contracts/runtime/schema.js";
import { dump, parse, Seed } from "../src/index.js";
import { seed } from "./setup.js";

const schemaOf = (root) => new Schema(JSON.stringify(root), compile).root;
const withField = (text) => `{"x": ${text}, ${JSON.stringify(seed("a")).slice(1)}`;

test("text and bytes give the same document, by name or by value", () => {
  const text = `\ufeff${JSON.stringify(seed("größe"))}`;
  const bytes = new TextEncoder().encode(`...${text}`).subarray(3);
  assert.deepEqual([parse("seed", text), parse(Seed, bytes)], [seed("größe"), seed("größe")]);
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
