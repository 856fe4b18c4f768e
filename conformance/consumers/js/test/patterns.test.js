import assert from "node:assert/strict";
import { test } from "node:test";
import { search } from "../contracts/runtime/patterns.js";

let state = 1;
function pick(options) {
  state = (state * 48271) % 2147483647;
  return options[state % options.length];
}

const some = (make) => Array.from({ length: pick([0, 1, 2, 3, 4]) }, make).join("");
const SINGLES = ["a", "b", "😀", "[^a]", "[a\\]]", "\\x20", "\\(", "\\n", "[\\p{Lu}]", "-"];
const COUNTS = ["", "", "", "*", "+", "?", "*?", "{2}", "{0}", "{1,}", "{0,2}", "{1,2}?"];

function pattern(depth) {
  const group = () => `${pick(["(", "(?:"])}${pattern(depth - 1)})`;
  const term = () =>
    pick([
      () => pick(["^", "$", "\\b", "\\B"]),
      () => pick(SINGLES) + pick(COUNTS),
      () => (depth ? group() : "a") + pick(COUNTS),
    ])();
  return pick([() => some(term), () => `${some(term)}|${some(term)}`])();
}

test("the automaton for long texts finds what RegExp finds", () => {
  let found = 0;
  for (let round = 0; round < 1000; round += 1) {
    // RegExp alone would also start in the middle of a surrogate pair.
    const source = `${pick(["^", "^[^]*"])}(?:${pattern(2)})${pick(["$", "$", ""])}`;
    const native = new RegExp(source, "u");
    for (let n = 0; n < 10; n += 1) {
      const text = some(() => pick(["a", "aa", "b", "😀", " ", "]", "(", "\n", "É"]));
      assert.equal(
        search(source.replace("^[^]*", ""), text),
        native.test(text),
        `${source} ${text}`,
      );
      found += native.test(text);
    }
  }
  assert.ok(found > 2000 && found < 8000, `${found}`);
});
