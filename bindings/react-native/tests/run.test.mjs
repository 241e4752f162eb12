// Node only starts the programs. They run on React Native's JSI runtime.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const MODELS = join(HERE, "../../../tests/fixtures/models");
const LLAMA = join(MODELS, "llama");
const scratch = mkdtempSync(join(tmpdir(), "suri-"));
after(() => rmSync(scratch, { recursive: true }));

// Tests count threads, and JavaScriptCore would start more of its own on a larger machine.
Object.assign(process.env, { JSC_useConcurrentJIT: "0", JSC_numberOfGCMarkers: "1" });

function linesOf(program, ...args) {
  return execFileSync(program, args, { encoding: "utf8", stdio: "pipe" }).trim().split("\n");
}

function run(program, ...args) {
  // As on a phone, no memory may be locked.
  return linesOf(
    "sh",
    "-c",
    'ulimit -l 0 && exec "$@"',
    "sh",
    join(HERE, "host/run"),
    join(HERE, program),
    ...args,
  );
}

for (const suite of readdirSync(join(HERE, "suites"))) {
  test(suite, async (t) => {
    for (const line of run(`suites/${suite}`, MODELS, scratch)) {
      const { name, error } = JSON.parse(line);
      await t.test(name, () => assert.ok(error === undefined, error));
    }
  });
}

for (const way of ["reload", "finish", "exit"]) {
  test(`${way} with work in flight`, () => {
    for (let round = 0; round < (way === "reload" ? 1 : 5); ++round) {
      assert.deepEqual(run("programs/teardown.ts", MODELS, scratch, way), ["ended"]);
    }
  });
}

test("an app for llamarn as it behaves", () => {
  assert.deepEqual(run("programs/apps.ts", "real", LLAMA), [
    "missing: true",
    "vocabulary: true",
    "pieces: 3 H|i|!",
    "text: Hi!",
    "embedding: true",
    "raw: true  3",
    "chat: Yes. stop Yes.",
    "failed: false string",
    "released",
  ]);
});

test("an app for llamarn as its types say", () => {
  assert.deepEqual(run("programs/apps.ts", "typed", LLAMA, scratch), [
    "missing: true",
    "pieces: H|i|!",
    "text: Hi!",
    "embeddings: 2",
    "template: true",
    "chat: Yes 3 length",
    "session: true true",
  ]);
});

const prefix = process.env.SURI_PREFIX;
test("a sampled reply is the command line's", { skip: !prefix && "it needs SURI_PREFIX" }, () => {
  const flags = ["-m", LLAMA, "-t", "1", "-no-cnv", "-p", "Once", "-s", "5", "-n", "40"];
  const expected = linesOf(join(prefix, "bin/suri"), "run", ...flags, "--grammar", "root ::= [a-z]{50}");
  assert.match(expected[0], /^[a-z]{40}$/);
  assert.deepEqual(run("programs/outputs.ts", LLAMA, "Once"), expected);
});
