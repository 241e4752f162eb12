import { initLlama, loadLlamaModelInfo, multiply } from "../../src";
import { HELLO, LETTERS, LLAMA, load, rejects, reply, same, suite, throws, wrong } from "../harness";

type Case = [unknown, ErrorConstructor, RegExp];

const cyclic: Record<string, unknown> = { role: "user" };
cyclic.content = [cyclic];

suite({
  async "of a load"() {
    const cases: Case[] = [
      [undefined, TypeError, /params/],
      [{}, TypeError, /model/],
      [{ model: "" }, TypeError, /model/],
      [{ model: `${LLAMA}\0x` }, TypeError, /model.*NUL/],
      [{ model: `file://${LLAMA}%00x` }, TypeError, /model.*NUL/],
      [{ model: "\ud800" }, TypeError, /model.*surrogate/],
      [{ model: LLAMA, n_ctx: NaN }, RangeError, /n_ctx/],
      [{ model: LLAMA, n_ctx: 2 ** 31 }, RangeError, /n_ctx/],
      [{ model: LLAMA, n_batch: "8" }, TypeError, /n_batch/],
      [{ model: LLAMA, n_threads: -2 }, RangeError, /n_threads/],
      [{ model: LLAMA, use_mmap: "no" }, TypeError, /use_mmap/],
      [{ model: LLAMA, rope_freq_base: -1 }, RangeError, /rope_freq_base/],
      [{ model: LLAMA, rope_freq_base: 1e300 }, RangeError, /rope_freq_base/],
      [{ model: LLAMA, mmproj: 1 }, TypeError, /mmproj must be a string/],
    ];
    for (const [params, type, pattern] of cases) await rejects(initLlama(wrong(params)), type, pattern);
    await rejects(loadLlamaModelInfo(wrong(5)), TypeError, /modelPath/);
    throws(() => multiply(wrong("2"), 3), TypeError, /numbers/);
  },

  async "of a completion"() {
    const model = await load();
    const cases: Case[] = [
      ["Once", TypeError, /params/],
      [{}, TypeError, /prompt or messages/],
      [{ prompt: 5 }, TypeError, /prompt/],
      [{ messages: [null] }, TypeError, /messages\[0\]/],
      [{ messages: [cyclic] }, TypeError, /cycl|circular/i],
      [{ messages: HELLO, tool_choice: "required" }, TypeError, /no tools/],
      [{ prompt: "a", temperature: NaN }, RangeError, /temperature/],
      [{ prompt: "a", typical_p: Infinity }, RangeError, /typical_p/],
      [{ prompt: "a", top_k: "4" }, TypeError, /top_k/],
      [{ prompt: "a", n_predict: NaN }, RangeError, /n_predict/],
      [{ prompt: "a", stop: [1] }, TypeError, /stop/],
      [{ prompt: "a", n: 2 }, RangeError, /not supported/],
    ];
    for (const [params, type, pattern] of cases) {
      await rejects(model.completion(wrong(params)), type, pattern);
      throws(() => model.completionSync(wrong(params)), type, pattern);
    }
    await rejects(model.completion(LETTERS, wrong("callback")), TypeError, /callback/);
    same(
      await reply(model, { ...LETTERS, seed: wrong(null), tools: [], tool_choice: "auto" }),
      await reply(model, LETTERS),
    );
  },

  async "of the other calls"() {
    const model = await load();
    throws(() => model.tokenize(wrong("text")), TypeError, /options/);
    throws(() => model.tokenize({ content: wrong(5) }), TypeError, /content/);
    for (const token of [-1, 259, 1.5, NaN])
      throws(() => model.detokenize({ tokens: [3, token] }), RangeError, /tokens\[1\]/);
    throws(() => model.detokenize({ tokens: new Array<number>(1) }), TypeError, /tokens\[0\]/);
    throws(() => model.embedding({}), TypeError, /input/);
    throws(() => model.embedding({ input: [] }), RangeError, /input/);
    throws(
      () => model.embedding({ input: "a", encoding_format: wrong("hex") }),
      RangeError,
      /encoding_format/,
    );
    await rejects(model.saveSession("a\0b"), TypeError, /path.*NUL/);
    await rejects(model.loadSession(wrong(undefined)), TypeError, /path/);
    await rejects(model.detectTemplate(wrong("hello")), TypeError, /messages/);
  },
});
