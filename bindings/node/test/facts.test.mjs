import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import * as suri from "@suri/node";
import { fixture, folder, greedy, load, run } from "./support.mjs";

test("ES modules and CommonJS share one instance", () => {
  const required = createRequire(import.meta.url)("@suri/node");
  assert.equal(Object.keys(required).length, 10);
  for (const name of Object.keys(required)) assert.equal(suri[name], required[name], name);
  assert.equal(suri.default.loadModel, suri.loadModel);
});

test("a program for llama.node runs", async () => {
  assert.equal(await run("llama-node.cjs"), 'weather {"city":"Oslo"}\nsunny\n0 1 2');
});

test("progress rises to 100, from a path in any script", async (t) => {
  const model = join(folder(t), "模型");
  cpSync(fixture("llama"), model, { recursive: true });
  const percents = [];
  const context = await suri.loadModel({ model, n_threads: 1, lib_variant: "cuda" }, (each) =>
    percents.push(each),
  );
  await context.release();
  assert.equal(percents.at(-1), 100);
  assert.ok(percents.every((each, index) => Number.isInteger(each) && each > (percents[index - 1] ?? -1)));
});

test("a model and its file are described", async (t) => {
  const file = await suri.loadLlamaModelInfo(fixture("qwen2.gguf"));
  assert.deepEqual([file.version, file.alignment, file["general.architecture"]], [3, 32, "qwen2"]);
  assert.equal(file["tokenizer.ggml.tokens"], undefined);
  const context = await load(t, { model: "qwen2" });
  const info = context.getModelInfo();
  assert.equal(String(info.nEmbd), file["qwen2.embedding_length"]);
  assert.equal(info.metadata.num_hidden_layers, file["qwen2.block_count"]);
  assert.ok(info.nParams > 0 && info.size > info.nParams);
  assert.ok(context.isJinjaSupported() && info.chatTemplates.minja.defaultCaps.systemRole);
});

test("the machine is described", async (t) => {
  const context = await load(t, { n_gpu_layers: 0 });
  const [device] = await suri.getBackendDevicesInfo();
  assert.deepEqual([device.type, context.getUsedDevices()], ["cpu", [device.deviceName]]);
  assert.ok(context.getSystemInfo().includes(suri.BuildInfo.number));
  assert.deepEqual(
    [await suri.isLibVariantAvailable(), await suri.isLibVariantAvailable("cuda")],
    [true, false],
  );
});

test("vocab_only tokenizes, and does not generate", async (t) => {
  const context = await load(t, { vocab_only: true });
  assert.equal(context.getModelInfo().nParams, 21120);
  const text = "<|im_end|> é\0世";
  const { tokens, has_media } = await context.tokenize(text);
  assert.deepEqual([tokens.constructor, tokens[0], tokens.length, has_media], [Int32Array, 2, 8, false]);
  assert.equal(await context.detokenize(tokens), text);
  assert.equal(await context.detokenize([...tokens]), text);
  assert.equal(await context.detokenize((await context.tokenize("")).tokens), "");
  await assert.rejects(context.completion(greedy("a")), /vocab_only/);
});

test("listeners get the log while it is on, though one throws", async (t) => {
  const lines = [];
  const throwing = suri.addNativeLogListener(() => assert.fail());
  const listening = suri.addNativeLogListener((level, text) => lines.push(`${level} ${text}`));
  await load(t, { cache_type_k: "q5_1" });
  assert.deepEqual(lines, []);
  await suri.toggleNativeLog(true);
  await load(t, { cache_type_k: "q5_1" });
  await (await load(t)).completion({ ...greedy("a"), temprature: 1 });
  await suri.toggleNativeLog(false);
  throwing.remove();
  listening.remove();
  assert.match(lines.join("\n"), /^warn .*q5_1/im);
  assert.match(lines.join("\n"), /^warn temprature/m);
});
