// A test runner for the JSI runtime. It prints a line of JSON for each test, which run.test.mjs reports.
import type { LlamaCompletionParams, LlamaModel, LlamaModelParams } from "../src";
import { initLlama } from "../src";
import { host, print, runMain } from "./host/host";

export const [MODELS = "", SCRATCH = ""] = host.args;
export const LLAMA = `${MODELS}/llama`;

/** The models have random weights and a token for each byte, so a grammar keeps their replies legible. */
export const LETTERS = { prompt: "Once", grammar: "root ::= [a-z]{500}", n_predict: 24, temperature: 0 };
export const ENDLESS = { prompt: "Once", ignore_eos: true, n_keep: 2, seed: 1 };
export const HELLO = [{ role: "user" as const, content: "Hello" }];

export function say(text: string): string {
  return `root ::= ${JSON.stringify(text)}`;
}

/** Passes a value that the types forbid. */
export function wrong(value: unknown): never {
  return value as never;
}

export function ok(value: unknown, what = "the condition"): asserts value {
  if (!value) throw new Error(`${what} does not hold`);
}

export function same(actual: unknown, expected: unknown): void {
  const [left, right] = [JSON.stringify(actual), JSON.stringify(expected)];
  if (left !== right) throw new Error(`got ${left}, not ${right}`);
}

export function differ(left: unknown, right: unknown): void {
  if (JSON.stringify(left) === JSON.stringify(right)) throw new Error(`both are ${JSON.stringify(left)}`);
}

export function matches(text: string | undefined, pattern: RegExp): void {
  if (!pattern.test(text ?? "")) throw new Error(`${JSON.stringify(text)} does not match ${String(pattern)}`);
}

function checkError(error: unknown, type: ErrorConstructor, pattern: RegExp): void {
  ok(error instanceof type, `${String(error)} is a ${type.name}`);
  matches(error.message, pattern);
}

export function throws(call: () => unknown, type: ErrorConstructor, pattern: RegExp): void {
  try {
    call();
  } catch (error) {
    checkError(error, type, pattern);
    return;
  }
  throw new Error(`nothing like ${String(pattern)} was thrown`);
}

export function rejects(promise: Promise<unknown>, type: ErrorConstructor, pattern: RegExp): Promise<void> {
  return promise.then(
    (value) => ok(false, `that ${JSON.stringify(value)} is a rejection like ${String(pattern)}`),
    (error: unknown) => checkError(error, type, pattern),
  );
}

const loaded: LlamaModel[] = [];

/** Released after the test. */
export async function load(params: Partial<LlamaModelParams> = {}): Promise<LlamaModel> {
  const model = await initLlama({ model: LLAMA, n_threads: 1, n_ctx: 512, ...params });
  loaded.push(model);
  return model;
}

export async function reply(model: LlamaModel, params: LlamaCompletionParams): Promise<string> {
  const result = await model.completion(params);
  ok(result.success, `success, not "${result.error ?? ""}",`);
  return result.text;
}

/** Starts an endless completion, and resolves once it has streamed. */
export function running(model: LlamaModel, seed = 1) {
  return new Promise<{ result: ReturnType<LlamaModel["completion"]> }>((resolve) => {
    const result = model.completion({ ...ENDLESS, seed }, () => resolve({ result }));
  });
}

export function suite(tests: Record<string, () => Promise<void> | void>): void {
  runMain(async () => {
    for (const [name, test] of Object.entries(tests)) {
      try {
        await test();
        print({ name });
      } catch (error) {
        print({ name, error: `${String(error)}\n${(error as Error).stack ?? ""}` });
      }
      await Promise.all(loaded.splice(0).map((model) => model.release()));
    }
  });
}
