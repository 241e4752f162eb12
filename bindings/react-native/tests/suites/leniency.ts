// What llamarn lets pass, and its apps therefore do.
import { HELLO, LETTERS, load, MODELS, ok, reply, same, suite, wrong } from "../harness";

suite({
  async "a parameter that nobody knows gives one warning"() {
    const { console } = globalThis as unknown as { console: { warn: (text: string) => void } };
    const usual = console.warn;
    const warnings: string[] = [];
    console.warn = (text) => warnings.push(text);
    const model = await load({ n_threads: 1, ...{ label: "a" } });
    const params = { ...LETTERS, temperature: 0 };
    same(await reply(model, { ...params, ...{ label: "b" } }), await reply(model, params));
    console.warn = usual;
    same(warnings, ["suri: the parameter label is not known, and has no effect"]);
  },

  async "half of a surrogate pair is U+FFFD"() {
    const model = await load();
    const content = "😀😀".slice(0, 3);
    same(model.tokenize({ content }), model.tokenize({ content: "😀\ufffd" }));
    same(
      await reply(model, { ...LETTERS, messages: [{ role: "user", content }] }),
      await reply(model, { ...LETTERS, messages: [{ role: "user", content: "😀\ufffd" }] }),
    );
  },

  async "integer parameters lose their fractions"() {
    const model = await load({ n_threads: 1.5, ...{ flash_attn: true } });
    same(
      await reply(model, { ...LETTERS, temperature: 2, seed: -7.9, top_k: 20.5, n_predict: 6.5 }),
      await reply(model, { ...LETTERS, temperature: 2, seed: 2 ** 32 - 7, top_k: 20, n_predict: 6 }),
    );
  },

  async "values that mean none or all"() {
    const model = await load();
    same(
      await reply(model, { ...LETTERS, temperature: -1, repeat_penalty: 0, n_keep: 9999, tool_choice: "" }),
      await reply(model, LETTERS),
    );
  },

  async "a message may hold the app's own things"() {
    const model = await load();
    const message = { ...HELLO[0], onPress: () => 1, rating: NaN };
    same(
      await reply(model, { ...LETTERS, messages: [wrong(message)] }),
      await reply(model, { ...LETTERS, messages: HELLO }),
    );
  },

  async "a new turn follows a last message by the assistant"() {
    const model = await load();
    const chat = { n_predict: 1, messages: [...HELLO, { role: "assistant" as const, content: "Hi" }] };
    const fresh = await model.completion(chat);
    const continued = await model.completion({ ...chat, ...{ continue_final_message: true } });
    ok(continued.success && fresh.promptTokens > continued.promptTokens, "a longer prompt");
  },

  async "a model without rope takes rope settings"() {
    const model = `${MODELS}/bert`;
    const given = await load({ model, rope_freq_base: 10000, rope_freq_scale: 1, yarn_ext_factor: 1 });
    same(given.embedding({ input: "a" }), (await load({ model })).embedding({ input: "a" }));
  },
});
