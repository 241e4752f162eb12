import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { folder, greedy, load, say } from "./support.mjs";

test("the items add up to the result", async (t) => {
  const context = await load(t);
  const items = [];
  const result = await context.completion({ prompt: "Say", grammar: say("héllo 世界") }, (item) =>
    items.push(item),
  );
  assert.equal(result.text, "héllo 世界");
  assert.equal(result.content, result.text);
  assert.equal(items.map((item) => item.token).join(""), result.text);
  assert.equal(items.at(-1).accumulated_text, result.text);
  assert.equal(result.tokens_evaluated, 3);
  assert.ok(result.stopped_eos && !result.stopped_limited && !result.interrupted && !result.truncated);
  assert.equal(Object.keys(result.timings).length, 8);
});

test("each name of the limit works", async (t) => {
  const context = await load(t);
  for (const name of ["n_predict", "max_tokens", "max_length"]) {
    const result = await context.completion({ prompt: "a", ignore_eos: true, [name]: 5 });
    assert.deepEqual([result.tokens_predicted, result.stopped_limited], [5, true]);
  }
});

test("a stop string ends the text", async (t) => {
  const context = await load(t);
  const result = await context.completion({ prompt: "a", grammar: say("one, two"), stop: [", t"] });
  assert.deepEqual([result.text, result.stopped_words, result.stopping_word], ["one", true, ", t"]);
});

test("sampling options reach the engine", async (t) => {
  const context = await load(t);
  const usual = { prompt: "abc abc abc", n_predict: 60, seed: 1, ignore_eos: true };
  const text = async (more) => (await context.completion({ ...usual, ...more })).text;
  const plain = await text({});
  assert.equal(await text({ n_probs: 0, mirostat: 0, penalty_repeat: 1, dry_multiplier: 0 }), plain);
  for (const more of [
    ...[{ seed: 2 }, { temperature: 0.05 }, { top_k: 2 }, { top_p: 0.1 }, { min_p: 0.9 }, { mirostat: 2 }],
    ...[{ typical_p: 0.2 }, { top_n_sigma: 0.2 }, { xtc_probability: 1, xtc_threshold: 0.01 }],
    ...[{ penalty_repeat: 9 }, { penalty_freq: 2 }, { penalty_present: 2 }],
    { dry_multiplier: 9, dry_allowed_length: 1 },
  ]) {
    assert.notEqual(await text(more), plain, JSON.stringify(more));
  }
  assert.equal(await text({ temperature: -1, dry_allowed_length: -1 }), await text({ temperature: 0 }));
  assert.notEqual(await text({ seed: 2 ** 32 - 1 }), await text({ seed: 2 ** 32 - 1 }));
  assert.equal(await text({ typ_p: 0.2 }), await text({ typical_p: 0.2 }));
});

test("logit_bias favours and bans", async (t) => {
  const context = await load(t);
  const [a, b] = (await context.tokenize("ab")).tokens;
  const text = async (...logit_bias) =>
    (await context.completion({ prompt: "x", grammar: "root ::= [ab]{9}", logit_bias })).text;
  assert.equal(await text([a, 99]), "aaaaaaaaa");
  assert.equal(await text([a, false]), "bbbbbbbbb");
  assert.equal(await text([b, -Infinity]), "aaaaaaaaa");
});

test("each spelling of a schema constrains the reply", async (t) => {
  const context = await load(t);
  const schema = {
    type: "object",
    properties: { grams: { const: 50 } },
    required: ["grams"],
    maxProperties: 1,
  };
  for (const format of [
    { json_schema: JSON.stringify(schema) },
    { json_schema: schema },
    { response_format: { type: "json_object", schema } },
    { response_format: { type: "json_schema", json_schema: { schema } } },
  ]) {
    assert.deepEqual(JSON.parse((await context.completion({ prompt: "a", ...format })).text), { grams: 50 });
  }
  const any = await context.completion({
    prompt: "a",
    n_predict: 2,
    response_format: { type: "json_object" },
  });
  assert.match(any.text, /^\s*\{/);
});

test("a lazy grammar waits for its trigger", async (t) => {
  const context = await load(t);
  const [x] = (await context.tokenize("x")).tokens;
  const lazy = { ...greedy("a", 5), logit_bias: [[x, 99]], grammar: say("xyz12"), grammar_lazy: true };
  const text = async (value) =>
    (await context.completion({ ...lazy, grammar_triggers: [{ type: 1, value, token: -1 }] })).text;
  assert.equal(await text("x"), "xyz12");
  assert.equal(await text("xy"), "xxxxx");
});

test("n_probs lists the likeliest tokens", async (t) => {
  const context = await load(t);
  const streamed = [];
  const result = await context.completion({ ...greedy("a", 4), n_probs: 3 }, (item) =>
    streamed.push(...(item.completion_probabilities ?? [])),
  );
  assert.deepEqual(streamed, result.completion_probabilities);
  assert.equal(streamed.length, 4);
  for (const { probs } of streamed) {
    assert.equal(probs.length, 3);
    assert.ok(probs[0].prob <= 1 && probs[0].prob >= probs[2].prob && probs[2].prob > 0);
  }
  assert.equal((await context.completion(greedy("a"))).completion_probabilities, undefined);
});

test("without ctx_shift, a full context ends the completion", async (t) => {
  const context = await load(t, { n_ctx: 32, ctx_shift: false });
  for (const prompt of ["a", "a".repeat(99)]) {
    const result = await context.completion(greedy(prompt, 99));
    assert.deepEqual([result.context_full, result.truncated], [true, false]);
  }
});

test("with ctx_shift, tokens make room", async (t) => {
  const context = await load(t, { n_ctx: 32 });
  for (const [prompt, count] of [
    ["a", 99],
    ["a".repeat(99), 2],
  ]) {
    const result = await context.completion(greedy(prompt, count));
    assert.deepEqual([result.context_full, result.truncated, result.tokens_predicted], [false, true, count]);
  }
});

test("concurrent calls equal their solo runs", async (t) => {
  const context = await load(t, { n_parallel: 4 });
  const requests = Array.from({ length: 12 }, (_, seed) => ({
    ...greedy(`Story ${seed}`, 40),
    temperature: 1,
    seed,
  }));
  const solo = [];
  for (const request of requests) solo.push((await context.completion(request)).text);
  context.clearCache();
  const together = await Promise.all(requests.map((request) => context.completion(request)));
  assert.deepEqual(
    together.map((result) => result.text),
    solo,
  );
  assert.equal(new Set(solo).size, solo.length);
});

test("a session spares the prompt in another context, until the cache is cleared", async (t) => {
  const [first, second] = [await load(t), await load(t)];
  const path = join(folder(t), "state");
  const request = greedy("A long prompt. ".repeat(10));
  const original = await first.completion(request);
  assert.equal(await first.saveSession(path), undefined);
  assert.ok(statSync(path).size > 0);
  await second.loadSession(pathToFileURL(path).href);
  const restored = await second.completion(request);
  assert.equal(restored.text, original.text);
  assert.ok(restored.timings.prompt_n < original.timings.prompt_n);
  second.clearCache();
  assert.equal((await second.completion(request)).timings.prompt_n, original.timings.prompt_n);
});

test("rope options change the model, unless they are 0", async (t) => {
  const probabilities = async (options) => {
    const context = await load(t, { model: "qwen2", ...options });
    return (await context.completion({ ...greedy("Once upon a time", 1), n_probs: 2 }))
      .completion_probabilities;
  };
  const plain = await probabilities({});
  assert.deepEqual(await probabilities({ rope_freq_base: 0, rope_freq_scale: 0 }), plain);
  assert.notDeepEqual(await probabilities({ rope_freq_base: 7 }), plain);
  assert.notDeepEqual(await probabilities({ rope_freq_scale: 0.25 }), plain);
});
