import assert from "node:assert/strict";
import * as fs from "node:fs";
import { test } from "node:test";
import { appendSignal, followSignals } from "../src/index.js";
import { scratchSpool } from "./setup.js";

const append = (log, source) =>
  appendSignal(log, "event", { event: "seed_ingested", ts: "2026-02-05T12:00:00Z", source });

async function follow(log) {
  const names = [];
  for await (const { events } of followSignals(log, { cursorFile: `${log}.cursor` })) {
    names.push(...events.map(({ source }) => source));
  }
  return names;
}

test("a cursor file gives each event once, across two rotations", async () => {
  const { log } = scratchSpool();
  append(log, "a");
  assert.deepEqual(await follow(log), ["a"]);
  append(log, "b");
  fs.renameSync(log, `${log}.2`);
  append(log, "c");
  fs.renameSync(log, `${log}.1`);
  append(log, "d");
  assert.deepEqual(await follow(log), ["b", "c", "d"]);
  assert.deepEqual(await follow(log), []);
});

test("a batch that the loop did not finish comes again", async () => {
  const { log } = scratchSpool();
  append(log, "a");
  for await (const _ of followSignals(log, { cursorFile: `${log}.cursor` })) break;
  assert.deepEqual(await follow(log), ["a"]);
});

test("a watcher gets later events and counts damaged lines", { timeout: 30_000 }, async () => {
  const [{ log }, stop, batches] = [scratchSpool(), new AbortController(), []];
  append(log, "a");
  function appendMore() {
    fs.appendFileSync(log, "torn");
    append(log, "b");
  }
  for await (const { events, damaged } of followSignals(log, {
    watch: true,
    signal: stop.signal,
  })) {
    if (batches.push([events[0].source, damaged]) === 1) setTimeout(appendMore, 100);
    else stop.abort();
  }
  assert.deepEqual(batches, [
    ["a", 0],
    ["b", 1],
  ]);
});

test("a file that is no cursor is refused and kept", async () => {
  const { log } = scratchSpool();
  append(log, "a");
  fs.writeFileSync(`${log}.cursor`, "my notes");
  await assert.rejects(follow(log), /not a cursor file/);
  assert.equal(fs.readFileSync(`${log}.cursor`, "utf8"), "my notes");
});
