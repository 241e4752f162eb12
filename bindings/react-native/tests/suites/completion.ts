import type { LlamaTool } from "../../src";
import {
  differ,
  HELLO,
  LETTERS,
  load,
  matches,
  ok,
  rejects,
  reply,
  same,
  say,
  SCRATCH,
  suite,
  wrong,
} from "../harness";

const SAMPLED = { ...LETTERS, temperature: 2, top_k: 0, min_p: 0 };

function tool(name: string): LlamaTool {
  const city = { type: "string" as const, enum: ["Oslo"] };
  return {
    type: "function",
    function: { name, parameters: { type: "object", properties: { city }, required: ["city"] } },
  };
}

suite({
  async "a prompt's result has the real and the declared fields"() {
    const result = await (await load()).completion(LETTERS);
    matches(result.text, /^[a-z]{24}$/);
    same([result.success, result.content, result.choices], [true, result.text, undefined]);
    same([result.completionTokens, result.tokens_predicted, result.timings.predicted_n], [24, 24, 24]);
    ok(result.promptTokens >= 4);
    same(result.timings.prompt_n, result.promptTokens);
    ok(result.timings.total_ms >= result.timings.predicted_ms && result.timings.predicted_ms > 0);
  },

  async "a chat's result is OpenAI's too"() {
    const model = await load();
    const result = await model.completion({ messages: HELLO, grammar: say("Hi") });
    same([result.object, result.model, result.text], ["chat.completion", "llama", "Hi"]);
    same(result.choices, [
      { index: 0, message: { role: "assistant", content: "Hi" }, finish_reason: "stop" },
    ]);
    same(result.usage?.total_tokens, result.promptTokens + result.completionTokens);
    matches(result.id, /^chatcmpl-./);
    const cut = await model.completion({ messages: HELLO, grammar: say("Hello"), max_tokens: 2 });
    same([cut.text, cut.choices?.[0]?.finish_reason], ["He", "length"]);
  },

  async "the pieces are whole characters and add up, blocking or not"() {
    const model = await load();
    const text = 'é "漢字" \\ 🐈\n';
    const params = { prompt: "x", grammar: say(text) };
    const pieces: string[] = [];
    same((await model.completion(params, ({ token }) => pieces.push(token))).text, text);
    same(pieces.splice(0).join(""), text);
    same(model.completionSync(params, ({ token }) => pieces.push(token)).text, text);
    same(pieces.join(""), text);
  },

  async "stop is a string or a list"() {
    const model = await load();
    const params = { prompt: "x", grammar: say("one two three") };
    same(await reply(model, { ...params, stop: " t" }), "one");
    same(await reply(model, { ...params, stop: ["zzz", "", "three"] }), "one two ");
    same(await reply(model, { ...params, n_predict: -1, max_tokens: 3 }), "one");
  },

  async "a seed counts, from the call or from the load"() {
    const model = await load({ seed: 7 });
    const seven = await reply(model, SAMPLED);
    same(await reply(await load(), { ...SAMPLED, seed: 7 }), seven);
    differ(await reply(model, { ...SAMPLED, seed: 8 }), seven);
    for (const seed of [-1, 4294967295]) {
      differ(await reply(model, { ...SAMPLED, seed }), await reply(model, { ...SAMPLED, seed }));
    }
  },

  async "the penalties count"() {
    const model = await load();
    const plain = await reply(model, LETTERS);
    for (const penalty of [{ repeat_penalty: 50 }, { frequency_penalty: 2 }, { presence_penalty: 2 }]) {
      differ(await reply(model, { ...LETTERS, ...penalty }), plain);
      same(await reply(model, { ...LETTERS, ...penalty, repeat_last_n: 0 }), plain);
    }
  },

  async "system_prompt is a system message, beside messages or a prompt"() {
    const model = await load();
    const shared = { ...LETTERS, prompt: undefined };
    const run = async (params: object) => {
      const { text, promptTokens } = await model.completion({ ...shared, ...params });
      return [text, promptTokens];
    };
    const expected = await run({ messages: [{ role: "system", content: "Be brief." }, ...HELLO] });
    same(await run({ system_prompt: "Be brief.", messages: HELLO }), expected);
    same(await run({ system_prompt: "Be brief.", prompt: "Hello" }), expected);
    differ(await run({ messages: HELLO }), expected);
  },

  async "chat_template counts, from the call or from the load"() {
    const template = "{% for m in messages %}[{{ m.content }}]{% endfor %}";
    const [model, other] = [await load(), await load({ chat_template: template })];
    const raw = await reply(model, { ...LETTERS, prompt: "[Hello]" });
    same(await reply(model, { ...LETTERS, messages: HELLO, chat_template: template }), raw);
    same(await reply(other, { ...LETTERS, messages: HELLO }), raw);
    same(await other.detectTemplate(HELLO), template);
    matches(await model.detectTemplate(HELLO), /im_start/);
  },

  async "n_keep lets a reply outgrow the context"() {
    const params = { prompt: "Once", ignore_eos: true, n_predict: 200 };
    const model = await load({ n_ctx: 64 });
    ok((await model.completion(params)).completionTokens <= 64);
    same((await model.completion({ ...params, n_keep: 4 })).completionTokens, 200);
    same((await (await load({ n_ctx: 64, n_keep: 4 })).completion(params)).completionTokens, 200);
  },

  async "a load's grammar is a default, and the engine's further fields pass"() {
    const model = await load({ grammar: say("yes") });
    same(await reply(model, { prompt: "x" }), "yes");
    same(await reply(model, { prompt: "x", grammar: say("no") }), "no");
    same(await reply(model, wrong({ prompt: "x", regex: "maybe", stream: true })), "maybe");
  },

  async "tools are called, and their results are read"() {
    const model = await load({ rope_freq_scale: 0.125, n_ctx: 4096 });
    const params = { messages: HELLO, tools: [tool("rain"), tool("wind")], seed: 1, n_predict: 300 };
    for (const tool_choice of ["wind", { type: "function" as const, function: { name: "wind" } }]) {
      const result = await model.completion({ ...params, tool_choice });
      const [call] = result.tool_calls ?? [];
      ok(call?.id, result.error);
      same(
        [call.type, call.function.name, JSON.parse(call.function.arguments)],
        ["function", "wind", { city: "Oslo" }],
      );
      same(
        [result.choices?.[0]?.finish_reason, result.choices?.[0]?.message.tool_calls],
        ["tool_calls", [call]],
      );
      const answered = [
        ...HELLO,
        { role: "assistant" as const, content: "", tool_calls: [call] },
        { role: "tool" as const, content: "calm", name: "wind", tool_call_id: call.id },
      ];
      const next = await model.completion({
        ...params,
        messages: answered,
        tool_choice: "none",
        n_predict: 1,
      });
      ok(next.promptTokens > result.promptTokens && !next.tool_calls);
    }
    same((await model.completion({ ...params, tool_choice: "required" })).tool_calls?.length, 1);
  },

  async "what the engine refuses is a result"() {
    const model = await load({ n_ctx: 64 });
    const image = [{ role: "user", content: [{ type: "image_url", image_url: { url: "cat.png" } }] }];
    const cases: [object, RegExp, number][] = [
      [{ prompt: "x", grammar: "root ::= (" }, /grammar/, 0],
      [{ prompt: "x", top_p: 7 }, /top.p/, 0],
      [{ prompt: "x", lora: [{ id: 0, scale: 1 }] }, /lora.0..id/, 0],
      [{ prompt: "x".repeat(100) }, /context/, 2],
      [{ messages: image }, /not supported/, 0],
    ];
    for (const [params, pattern, errorType] of cases) {
      for (const result of [await model.completion(params), model.completionSync(params)]) {
        matches(result.error, pattern);
        same([result.success, result.content, result.errorType], [false, "", errorType]);
      }
    }
  },

  async "a session spares another model the prompt"() {
    const file = `${SCRATCH}/my séance 会話.state`;
    const params = { ...LETTERS, prompt: "All work and no play. ".repeat(10) };
    const [model, other] = [await load(), await load()];
    const first = await model.completion(params);
    const saving = model.saveSession(`file://${encodeURI(file)}`);
    await model.release();
    same([await saving, await other.loadSession(file)], [true, true]);
    const second = await other.completion(params);
    same([first.timings.cache_n, second.text], [0, first.text]);
    ok(second.timings.cache_n >= first.promptTokens - 1);
    await rejects(other.loadSession(`${SCRATCH}/missing.state`), Error, /missing\.state/);
    await rejects(other.saveSession(`${SCRATCH}/missing/a.state`), Error, /missing/);
  },
});
