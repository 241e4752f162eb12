import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { loadModel } from "@suri/node";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const fixture = (name) => here(`../../../tests/fixtures/models/${name}`);
export const data = (name) => here(`../../../tests/fixtures/${name}`);

export const HELLO = [{ role: "user", content: "Hello" }];
export const ENDLESS = { prompt: "Once", ignore_eos: true };
export const WEATHER = {
  type: "function",
  function: {
    name: "weather",
    description: "Tells the weather.",
    parameters: { type: "object", properties: { city: { const: "Oslo" } }, required: ["city"] },
  },
};

export const greedy = (prompt, n_predict = 8) => ({ prompt, n_predict, temperature: 0, ignore_eos: true });

/** A grammar that scripts what a random model says. */
export const say = (text) => `root ::= ${JSON.stringify(text)}`;

/** A context that is released after the test. */
export async function load(t, options = {}) {
  const context = await loadModel({ n_threads: 1, ...options, model: fixture(options.model ?? "llama") });
  t.after(() => context.release());
  return context;
}

export function folder(t) {
  const path = mkdtempSync(join(tmpdir(), "suri ünï "));
  t.after(() => rmSync(path, { recursive: true }));
  return path;
}

/** Runs one of programs/ on the tiny model, and gives its output. It fails if the program hangs or warns. */
export async function run(program, ...more) {
  const flags = ["--expose-gc", here(`programs/${program}`), fixture("llama"), ...more];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, flags, { timeout: 120_000 });
  if (stderr) throw new Error(stderr);
  return stdout.trim();
}
