import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { sanitize } from "../src/index.js";

test("sanitize gives what it gives in the other languages", () => {
  const pairs = JSON.parse(readFileSync(new URL("../../sanitize.json", import.meta.url)));
  for (const [text, clean] of pairs) assert.equal(sanitize(text), clean);
});
