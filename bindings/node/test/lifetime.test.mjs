import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { loadModel } from "@suri/node";
import { ENDLESS, fixture, greedy, HELLO, load, run } from "./support.mjs";

const GUARD = { timeout: 120_000 };
const boom = new Error("boom");
const isBoom = (error) => error === boom;
const explode = () => {
  throw boom;
};

test("a stream gives the items of a completion", GUARD, async (t) => {
  const context = await load(t);
  const stream = context.stream(greedy("a", 200));
  let text = "";
  for await (const { token } of stream) {
    text += token;
    await setImmediate();
  }
  assert.equal(text, (await stream.result).text);
  assert.equal(text, (await context.completion(greedy("a", 200))).text);
});

test("leaving a stream stops it", GUARD, async (t) => {
  const context = await load(t);
  const [left, unread] = [context.stream(ENDLESS), context.stream(ENDLESS)];
  for await (const { token } of left) if (token) break;
  await unread.return();
  assert.deepEqual([(await left.result).interrupted, (await unread.result).interrupted], [true, true]);
});

test("stopCompletion interrupts what runs, waits or has not begun", GUARD, async (t) => {
  const context = await load(t, { n_parallel: 1 });
  const early = context.completion(ENDLESS);
  context.stopCompletion();
  assert.equal((await early).interrupted, true);
  const both = await Promise.all(
    [1, 2].map(() => context.completion(ENDLESS, () => context.stopCompletion())),
  );
  assert.ok(both.every((result) => result.interrupted) && both.some((result) => result.text));
  assert.equal((await context.completion(greedy("a"))).interrupted, false);
});

test("a signal rejects with its reason, and frees the engine", GUARD, async (t) => {
  const context = await load(t, { n_parallel: 1 });
  const controller = new AbortController();
  const { signal } = controller;
  await context.completion({ ...greedy("a"), signal });
  assert.deepEqual(getEventListeners(signal, "abort"), []);
  const running = context.stream({ ...ENDLESS, signal });
  await running.next();
  const waiting = context.embedding("a", { signal });
  controller.abort(boom);
  await assert.rejects(waiting, isBoom);
  await assert.rejects(async () => {
    while (!(await running.next()).done);
  }, isBoom);
  await assert.rejects(context.completion({ ...ENDLESS, signal }), isBoom);
  await assert.rejects(context.rerank("a", ["b"], { signal }), isBoom);
  assert.equal((await context.completion(greedy("a"))).tokens_predicted, 8);
});

test("a load ends with its signal, or with a callback that throws", GUARD, async () => {
  const options = { model: fixture("llama"), n_threads: 1 };
  await assert.rejects(loadModel({ ...options, signal: AbortSignal.abort() }), { name: "AbortError" });
  const controller = new AbortController();
  const aborted = loadModel({ ...options, signal: controller.signal }, () => controller.abort(boom));
  await assert.rejects(aborted, isBoom);
  await assert.rejects(loadModel(options, explode), isBoom);
});

test("a callback that throws rejects its completion, and frees the engine", GUARD, async (t) => {
  const context = await load(t, { n_parallel: 1 });
  await assert.rejects(context.completion(ENDLESS, explode), isBoom);
  assert.equal((await context.completion(greedy("a"))).tokens_predicted, 8);
});

test("more streams than libuv has threads run, and the event loop turns", GUARD, async (t) => {
  const context = await load(t, { n_ctx: 8 * 512 });
  const streams = Array.from({ length: 8 }, () => context.stream(ENDLESS));
  await Promise.all(streams.map((stream) => stream.next()));
  const slow = context.completion(ENDLESS, () =>
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5),
  );
  for (let turn = 0; turn < 10; ++turn) assert.equal((await context.tokenize("abc")).tokens.length, 3);
  context.stopCompletion();
  for (const result of [slow, ...streams.map((stream) => stream.result)])
    assert.ok((await result).interrupted);
});

test("the event loop turns beside a model that is quicker than its reader", GUARD, async (t) => {
  const context = await load(t, { n_ctx: 2048 });
  let [calls, mostInATurn, hasEnded] = [0, 0, false];
  // Probabilities make a piece slower to read than to make.
  const result = context
    .completion({ ...ENDLESS, n_predict: 2000, n_probs: 20 }, () => ++calls)
    .finally(() => (hasEnded = true));
  while (!hasEnded) {
    const before = calls;
    await setImmediate();
    mostInATurn = Math.max(mostInATurn, calls - before);
  }
  assert.equal((await result).tokens_predicted, 2000);
  assert.ok(mostInATurn <= 2, `${mostInATurn} calls in one turn`);
});

test("a release settles the calls under way, and refuses later ones", GUARD, async (t) => {
  const context = await load(t, { n_parallel: 1 });
  let others;
  const result = await context.completion(ENDLESS, () => {
    others ??= Promise.allSettled([
      context.completion(ENDLESS),
      context.embedding("a"),
      context.tokenize("a"),
      context.release(),
      context.release(),
    ]);
  });
  assert.equal(result.interrupted, true);
  const [completion, embedding, ...rest] = await others;
  assert.equal(completion.value.interrupted, true);
  assert.ok(embedding.value?.embedding || embedding.reason.code === "SURI_ERROR_CLOSED");
  assert.ok(rest.every(({ status }) => status === "fulfilled"));
  for (const call of [
    () => context.completion(greedy("a")),
    () => context.stream(greedy("a")).next(),
    () => context.tokenize("a"),
    () => context.detokenize([5]),
    () => context.embedding("a"),
    () => context.saveSession("state"),
    () => context.getFormattedChat(HELLO),
    () => context.getModelInfo(),
    () => context.clearCache(),
    () => context.bench(1, 1, 1, 1),
    () => context.parallel.enable(),
  ]) {
    await assert.rejects(async () => call(), { code: "SURI_ERROR_CLOSED", message: /released/ });
  }
});

for (const ending of ["idle", "exit while loading", "exit while generating"]) {
  test(`a process ends: ${ending}`, async () => assert.equal(await run("ending.mjs", ending), ending));
}

test("workers end by themselves, and can be terminated at any time", async () => {
  assert.equal(await run("workers.mjs"), "done");
});
