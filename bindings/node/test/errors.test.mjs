import assert from "node:assert/strict";
import { test } from "node:test";
import { loadLlamaModelInfo, loadModel } from "@suri/node";
import { fixture, greedy, HELLO, load } from "./support.mjs";

const model = fixture("llama");

test("wrong load options name their field", async () => {
  for (const [options, name, message] of [
    [undefined, "TypeError", /^options/],
    [{}, "TypeError", /^model/],
    [{ model: `${model}\0x` }, "TypeError", /^model.*NUL/],
    [{ model: "\ud800" }, "TypeError", /^model.*surrogate/],
    [{ model, n_ctx: NaN }, "RangeError", /^n_ctx/],
    [{ model, n_ctx: 2 ** 40 }, "RangeError", /^n_ctx/],
    [{ model, n_threads: "2" }, "TypeError", /^n_threads/],
    [{ model, cache_type_k: "q9" }, "RangeError", /^cache_type_k/],
    [{ model, signal: {} }, "TypeError", /^signal/],
    [{ model: `${model}-none` }, "Error", /llama-none/],
  ]) {
    await assert.rejects(loadModel(options), { name, message });
  }
  await assert.rejects(loadModel({ model }, 7), TypeError);
  await assert.rejects(loadLlamaModelInfo(fixture("ids.txt")), { code: "SURI_ERROR_FORMAT" });
});

test("wrong requests name their field, and leave the context working", async (t) => {
  const context = await load(t);
  const cyclic = {};
  cyclic.self = cyclic;
  for (const [options, name, message] of [
    [{ prompt: "" }, "TypeError", /prompt or messages/],
    [{ prompt: 7 }, "TypeError", /^prompt/],
    [{ messages: [null] }, "TypeError", /^messages\[0\]/],
    [{ messages: HELLO, chat_template_kwargs: cyclic }, "TypeError", /circular/],
    [{ json_schema: { maximum: NaN } }, "RangeError", /^maximum/],
    [{ json_schema: "{" }, "SyntaxError", /^json_schema/],
    [{ temperature: NaN }, "RangeError", /^temperature/],
    [{ top_p: 7 }, "RangeError", /top.p/],
    [{ n_predict: NaN }, "RangeError", /^n_predict/],
    [{ seed: 1n }, "TypeError", /^seed/],
    [{ stop: "x" }, "TypeError", /^stop/],
    [{ logit_bias: [[1]] }, "TypeError", /^logit_bias\[0\]\[1\]/],
    [{ grammar: "root ::= missing" }, /Error/, /missing/],
  ]) {
    await assert.rejects(context.completion({ ...greedy("a"), ...options }), { name, message });
  }
  await assert.rejects(context.completion(greedy("a"), "callback"), TypeError);
  await assert.rejects(context.stream(null).next(), TypeError);
  await assert.rejects(context.tokenize(7), TypeError);
  await assert.rejects(context.detokenize([NaN]), RangeError);
  await assert.rejects(context.detokenize([99999]), RangeError);
  await assert.rejects(context.embedding(["a"]), TypeError);
  await assert.rejects(context.rerank("a", "b"), TypeError);
  await assert.rejects(context.saveSession("a\0b"), TypeError);
  await assert.rejects(context.bench(), TypeError);
  assert.throws(() => context.getFormattedChat("Hello"), TypeError);
  assert.equal((await context.completion(greedy("a"))).tokens_predicted, 8);
});

test("audio, and pictures without an encoder, are not supported", async (t) => {
  const context = await load(t);
  const withPart = (part) => ({ messages: [{ role: "user", content: [part] }] });
  for (const call of [
    () => context.initVocoder({ path: "a.gguf" }),
    () => context.getFormattedAudioCompletion(null, "a"),
    () => context.getAudioCompletionGuideTokens("a"),
    () => context.decodeAudioTokens([1]),
    () => context.tokenize("a", { media_paths: ["a.png"] }),
    () => context.completion({ prompt: "a", media_paths: "a.png" }),
    () => context.completion({ prompt: "a", guide_tokens: Int32Array.of(1) }),
    () => context.completion(withPart({ type: "image_url", image_url: { url: "a.png" } })),
    () => context.completion(withPart({ type: "input_audio", input_audio: { format: "wav", url: "a.wav" } })),
  ]) {
    await assert.rejects(async () => call(), { code: "SURI_ERROR_UNSUPPORTED", message: /not supported/ });
  }
  assert.deepEqual(context.getLoadedLoraAdapters(), []);
  assert.deepEqual(context.getMultimodalSupport(), { vision: false, audio: false });
});
