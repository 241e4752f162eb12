import assert from "node:assert/strict";
import { test } from "node:test";
import { run } from "./support.mjs";

for (const ending of ["release", "garbage"]) {
  test(`200 rounds leak nothing: ${ending}`, { skip: process.platform !== "linux" }, async () => {
    const { before, after } = JSON.parse(await run("rounds.mjs", ending));
    assert.equal(after.descriptors, before.descriptors);
    assert.equal(after.threads, before.threads);
    assert.equal(after.modelMappings, 0);
    assert.ok(after.bytes - before.bytes < 8e6, `grew by ${after.bytes - before.bytes} bytes`);
  });
}
