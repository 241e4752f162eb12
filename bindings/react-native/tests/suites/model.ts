import type { TokenPiece } from "../../src";
import { initLlama, loadLlamaModelInfo, multiply } from "../../src";
import { floatsToBase64 } from "../../src/base64";
import {
  differ,
  LETTERS,
  LLAMA,
  load,
  matches,
  MODELS,
  ok,
  rejects,
  reply,
  same,
  suite,
  throws,
} from "../harness";

const BERT = { model: `${MODELS}/bert`, embedding: true };

function isUnit(vector: number[] | string | undefined): boolean {
  return Array.isArray(vector) && Math.abs(Math.hypot(...vector) - 1) < 1e-5;
}

suite({
  async "facts come with and without loading"() {
    const model = await load({ model: `file://${LLAMA}`, n_ctx: 256 });
    same([model.n_vocab, model.n_ctx, model.n_embd], [259, 256, 32]);
    const info = await loadLlamaModelInfo(LLAMA);
    same([info.n_vocab, info.n_context, info.n_embd, info.architecture], [259, 512, 32, "llama"]);
    ok(info.n_params > 259 * 32 && info.description && info.quant_type !== "Unknown");
    same((await loadLlamaModelInfo(BERT.model)).architecture, "bert");
    same(multiply(6, 7), 42);
  },

  async "a GPU is used only if it is asked for"() {
    const { gpuSupported, optimalGpuLayers } = await loadLlamaModelInfo(LLAMA);
    same((await load({ n_gpu_layers: 99 })).n_gpu_layers, optimalGpuLayers);
    same([gpuSupported, (await load()).n_gpu_layers], [optimalGpuLayers > 0, 0]);
    await rejects(load({ devices: ["Metal"] }), Error, /unknown device 'Metal'/);
    await load({ devices: ["Vulkan0"], n_gpu_layers: 2 }).then(
      (model) => same(model.n_gpu_layers, 2),
      (error: unknown) => matches(String(error), /no Vulkan device/),
    );
  },

  async "a failed load is an Error that serves as a string"() {
    for (const attempt of [initLlama({ model: "/no/such.gguf" }), loadLlamaModelInfo("/no/such.gguf")].map(
      (promise) => promise.catch((error: unknown) => error),
    )) {
      const error = await attempt;
      ok(error instanceof Error);
      matches(error.message, /no\/such\.gguf/);
      const text = error as unknown as string;
      same(
        [String(error), "Failed: " + text, text.length],
        [error.message, `Failed: ${error.message}`, error.message.length],
      );
      same(
        [text.includes("such.gguf"), text.toUpperCase(), error],
        [true, error.message.toUpperCase(), error.message],
      );
    }
    await rejects(load({ lora_adapters: [{ path: "a.gguf" }] }), Error, /a\.gguf/);
  },

  async "settings that cannot change a reply do not, and those of the rope do"() {
    const params = {
      ...LETTERS,
      grammar: undefined,
      ignore_eos: true,
      n_predict: 100,
      seed: 1,
      temperature: 1,
    };
    const plain = await reply(await load(), params);
    const neutral = {
      n_batch: 2,
      n_ubatch: 3,
      n_gpu_layers: 0,
      use_mmap: false,
      use_jinja: true,
      lora_adapters: [],
    };
    same(
      await reply(await load({ ...neutral, n_threads: 2, yarn_beta_fast: 32, yarn_beta_slow: 1 }), params),
      plain,
    );
    const scaled = await reply(await load({ rope_freq_scale: 0.01 }), params);
    differ(scaled, plain);
    differ(await reply(await load({ rope_freq_base: 2 }), params), plain);
    differ(await reply(await load({ rope_freq_scale: 0.01, yarn_ext_factor: 1 }), params), scaled);
    same(await reply(await load({ rope_freq_scale: 0.01, yarn_ext_factor: 0 }), params), scaled);
  },

  async "tokens are there at once, and when awaited"() {
    // eslint-disable-next-line @typescript-eslint/unbound-method -- llamarn's work apart from the model too
    const { tokenize, detokenize } = await load();
    const content = 'a\0"é\\🐈<|im_end|>';
    const now = tokenize({ content });
    same([now.count, now.tokens.length, now.tokens[now.count - 1]], [11, 11, 2]);
    same(await now, { tokens: now.tokens, count: 11 });
    same(Object.keys(now), ["tokens", "count"]);
    same(await tokenize({ content }).then(({ count }) => count), 11);
    same(detokenize(now), { text: content, content });
    same(await detokenize(tokenize({ content, with_pieces: true })), { text: content, content });
    same(tokenize({ content: "" }), { tokens: [], count: 0 });
    same(detokenize({ tokens: [] }).text, "");
  },

  async "a piece has text and piece"() {
    const pieces = (await load()).tokenize({ content: "aé<|im_end|>", with_pieces: true })
      .tokens as TokenPiece[];
    same(
      pieces.map(({ text }) => text),
      ["a", "\ufffd", "\ufffd", "<|im_end|>"],
    );
    same(
      pieces.map(({ piece }) => piece),
      ["a", [0xc3], [0xa9], "<|im_end|>"],
    );
  },

  async "vocab_only tokenizes, and does no more"() {
    const model = await load({ ...BERT, vocab_only: true });
    same(
      model.tokenize({ content: "a", add_special: true }).count,
      model.tokenize({ content: "a" }).count + 2,
    );
    await rejects(model.completion(LETTERS), Error, /vocab_only/);
    throws(() => model.embedding({ input: "a" }), Error, /vocab_only/);
  },

  async "embeddings are there at once, and when awaited"() {
    const model = await load(BERT);
    const one = model.embedding({ input: "a b", model: "mine" });
    ok(isUnit(one.data[0]?.embedding));
    same([one.object, one.model, one.data[0]?.embedding.length], ["list", "mine", model.n_embd]);
    same(one.usage.prompt_tokens, model.tokenize({ content: "a b", add_special: true }).count);
    same(await one, one);
    const two = await model.embedding({ content: ["c", "a b"] });
    same(two.data[1], { ...one.data[0], index: 1 });
    differ(two.data[0]?.embedding, two.data[1]?.embedding);
    same(
      model.embedding({ input: "a b", add_bos_token: false }).usage.total_tokens,
      one.usage.total_tokens - 2,
    );
    ok(isUnit((await load()).embedding({ input: "a b" }).data[0]?.embedding));
    await rejects((async () => model.embedding({ input: "a ".repeat(5000) }))(), Error, /tokens/);
  },

  async "base64 has the bytes of the floats"() {
    same([[], [1], [1, -2.5], [1, -2.5, 0.1]].map(floatsToBase64), [
      "",
      "AACAPw==",
      "AACAPwAAIMA=",
      "AACAPwAAIMDNzMw9",
    ]);
    const model = await load(BERT);
    const floats = model.embedding({ input: "a" }).data[0]?.embedding as number[];
    const [item] = model.embedding({ input: "a", encoding_format: "base64" }).data;
    same([item?.embedding, item?.encoding_format], [floatsToBase64(floats), "base64"]);
  },

  async "an embedding outlives a release"() {
    const model = await load(BERT);
    const expected = await model.embedding({ input: "a" });
    const [early, late] = [model.embedding({ input: "a" }), model.embedding({ input: "a" })];
    const released = model.release();
    same(early.data, expected.data);
    await released;
    same([late.data, await late], [expected.data, expected]);
  },
});
