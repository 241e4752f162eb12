// What llama.node lets pass, and its programs therefore do.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { ENDLESS, greedy, load, say } from "./support.mjs";

const reply = async (context, options) => (await context.completion({ ...greedy("Once"), ...options })).text;

test("half of a surrogate pair is U+FFFD", async (t) => {
  const context = await load(t);
  const cut = "a😀".slice(0, 2);
  const chat = (content) => ({ messages: [{ role: "user", content }] });
  assert.deepEqual(await context.tokenize(cut), await context.tokenize("a\ufffd"));
  assert.deepEqual(await context.embedding(cut), await context.embedding("a\ufffd"));
  assert.equal(await reply(context, { prompt: cut }), await reply(context, { prompt: "a\ufffd" }));
  assert.equal(await reply(context, chat(cut)), await reply(context, chat("a\ufffd")));
});

test("integer options lose their fractions, and a seed its sign", async (t) => {
  const context = await load(t, { n_threads: 1.5, n_ctx: 256.5 });
  const sampled = (options) => reply(context, { temperature: 2, ...options });
  assert.equal(
    await sampled({ seed: 7.9, top_k: 20.5, n_predict: 6.5 }),
    await sampled({ seed: 7, top_k: 20, n_predict: 6 }),
  );
  assert.equal(await sampled({ seed: -5 }), await sampled({ seed: 2 ** 32 - 5 }));
});

test("max_tokens counts beside an n_predict of -1", async (t) => {
  const context = await load(t, { ctx_shift: false });
  assert.equal((await context.completion({ ...greedy("a", -1), max_tokens: 3 })).tokens_predicted, 3);
});

test("a large n_keep and a small dry_base are no errors", async (t) => {
  const context = await load(t, { n_ctx: 64 });
  assert.equal((await context.completion({ ...greedy("a", 80), n_keep: 9999 })).tokens_predicted, 80);
  assert.equal(await reply(context, { dry_multiplier: 5, dry_base: 0 }), await reply(context, {}));
});

test("a token trigger goes by its id", async (t) => {
  const context = await load(t);
  const [token] = (await context.tokenize("x")).tokens;
  const lazy = { grammar: say("xyz"), grammar_lazy: true, ignore_eos: false, logit_bias: [[token, 100]] };
  assert.equal(await reply(context, { ...lazy, grammar_triggers: [{ type: 0, value: "", token }] }), "xyz");
});

test("a model without rope takes rope settings", async (t) => {
  const context = await load(t, { model: "bert", rope_freq_base: 10000, rope_freq_scale: 1 });
  assert.deepEqual(await context.embedding("a"), await (await load(t, { model: "bert" })).embedding("a"));
});

test("parallel mode takes more slots than the load has", async (t) => {
  const { parallel } = await load(t, { n_parallel: 1 });
  assert.equal(await parallel.enable({ n_parallel: 16 }), true);
});

test("an abort drops the items that have piled up", async (t) => {
  const context = await load(t);
  const controller = new AbortController();
  const stream = context.stream({ ...ENDLESS, signal: controller.signal });
  await stream.next();
  await setTimeout(100);
  controller.abort();
  await assert.rejects(stream.next(), { name: "AbortError" });
});
