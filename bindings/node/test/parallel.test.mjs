import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { LlamaParallelAPI, loadModule } from "@suri/node";
import { ENDLESS, fixture, folder, greedy, load } from "./support.mjs";

async function enabled(t, options) {
  const context = await load(t, options);
  assert.equal(await context.parallel.enable(), true);
  return context;
}

test("requests need parallel mode", async (t) => {
  const { parallel } = await load(t, { n_parallel: 2 });
  await assert.rejects(parallel.completion(greedy("a")), /Parallel mode is not enabled/);
  await assert.rejects(parallel.enable({ n_parallel: 0 }), /n_parallel/);
  assert.equal(parallel.isEnabled(), false);
  assert.equal(await parallel.configure({ n_parallel: 2, n_batch: 64 }), true);
  const { promise } = await parallel.completion(ENDLESS);
  parallel.disable();
  await assert.rejects(promise, /Request cancelled/);
  await assert.rejects(parallel.embedding("a"), /Parallel mode is not enabled/);
});

test("completions have their own ids and items", async (t) => {
  const context = await enabled(t);
  const streamed = new Map();
  const onToken = (id, { token, probs }) => {
    assert.deepEqual(probs.map(Object.keys), [["tok", "prob"]]);
    streamed.set(id, (streamed.get(id) ?? "") + token);
  };
  const requests = ["one", "two"].map((prompt) => ({
    ...greedy(prompt),
    grammar: "root ::= [a-z]+",
    n_probs: 1,
  }));
  const queued = await Promise.all(requests.map((request) => context.parallel.completion(request, onToken)));
  for (const [index, { requestId, promise }] of queued.entries()) {
    const result = await promise;
    assert.deepEqual([result.requestId, result.stopped_limit, result.stopped_word], [requestId, true, false]);
    assert.equal(streamed.get(requestId), result.text);
    assert.equal(result.text, (await context.completion(requests[index])).text);
  }
  assert.equal(streamed.size, 2);
});

test("stop rejects only its own request", async (t) => {
  const { parallel } = await enabled(t);
  const [stopped, other] = [await parallel.completion(ENDLESS), await parallel.completion(greedy("a", 99))];
  stopped.stop();
  assert.equal((await other.promise).tokens_predicted, 99);
  await assert.rejects(stopped.promise, { message: "Request cancelled" });
});

test("a request saves and loads its state", async (t) => {
  const [first, second] = [await enabled(t), await enabled(t)];
  const path = join(folder(t), "state");
  const request = greedy("A long prompt. ".repeat(10));
  const run = async (context, more) => (await context.parallel.completion({ ...request, ...more })).promise;
  const saved = await run(first, { save_state_path: path, save_state_size: 100 });
  const loaded = await run(second, { load_state_path: path });
  assert.deepEqual([saved.timings.cache_n, loaded.timings.cache_n, loaded.text], [0, 100, saved.text]);
  await assert.rejects(run(second, { load_state_path: `${path}-none` }), { code: "SURI_ERROR_IO" });
});

test("embeddings and rankings equal the plain ones", async (t) => {
  const embedder = await enabled(t, { model: "bert" });
  const { embedding } = await (await embedder.parallel.embedding("a b")).promise;
  assert.deepEqual(embedding, [...(await embedder.embedding("a b")).embedding]);
  const ranker = await enabled(t, { model: "bert-reranker" });
  const { promise } = await ranker.parallel.rerank("a", ["b", "c"]);
  assert.deepEqual(await promise, await ranker.rerank("a", ["b", "c"]));
});

test("the module's class constructs a context, and reports to callbacks", async (t) => {
  const { LlamaContext } = await loadModule();
  const context = new LlamaContext({ model: fixture("llama"), n_threads: 1 });
  t.after(() => context.release());
  assert.equal(context.getModelInfo().nEmbd, 32);
  assert.equal(context.enableParallelMode({ n_parallel: 2 }), true);
  assert.equal(new LlamaParallelAPI(context).isEnabled(), true);
  const last = await new Promise((resolve, reject) =>
    context.queueCompletion(greedy("a"), (error, result) =>
      error ? reject(error) : result.timings && resolve(result),
    ),
  );
  assert.equal(last.text, (await context.completion(greedy("a"))).text);
  const error = await new Promise((resolve) =>
    context.cancelRequest(context.queueCompletion(ENDLESS, resolve).requestId),
  );
  assert.equal(error.message, "Request cancelled");
});

test("bench reports its sizes and speeds", async (t) => {
  const context = await load(t);
  const result = await context.bench(100, 28, 4, 2);
  assert.deepEqual([result.pp, result.tg, result.pl, result.nKv, result.nThreads], [100, 28, 4, 512, 1]);
  assert.ok(result.tPp > 0 && result.tTg > 0);
  assert.deepEqual([result.speedPp, result.speedTg], [400 / result.tPp, 112 / result.tTg]);
  await assert.rejects(context.bench(500, 13, 1, 1), /do not fit/);
});
