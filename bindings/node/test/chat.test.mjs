import assert from "node:assert/strict";
import { test } from "node:test";
import { greedy, HELLO, load, say, WEATHER } from "./support.mjs";

const PROMPT = "<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n";
const THINKING =
  "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}" +
  "{% if add_generation_prompt %}assistant: <think>{% if not enable_thinking %}</think>{% endif %}{% endif %}";
const CALLING = { tools: [WEATHER], tool_choice: "required" };

function assertCallsWeather(result) {
  assert.equal(result.tool_calls.length, 1);
  const [{ type, id, function: called }] = result.tool_calls;
  assert.deepEqual([type, typeof id, called.name], ["function", "string", "weather"]);
  assert.deepEqual(JSON.parse(called.arguments), { city: "Oslo" });
}

test("a chat equals its formatted prompt", async (t) => {
  const context = await load(t);
  const formatted = context.getFormattedChat(HELLO);
  assert.deepEqual([formatted.type, formatted.prompt], ["jinja", PROMPT]);
  assert.deepEqual(context.getFormattedChat(HELLO, undefined, { jinja: false }), {
    type: "llama-chat",
    prompt: PROMPT,
    has_media: false,
    media_paths: [],
  });
  const { text } = await context.completion(greedy(PROMPT));
  assert.equal((await context.completion({ ...greedy(), messages: HELLO })).text, text);
  assert.equal((await context.completion({ ...greedy(), ...formatted })).text, text);
});

test("a last message by the assistant is a whole turn", async (t) => {
  const context = await load(t);
  const messages = [...HELLO, { role: "assistant", content: [{ type: "text", text: "Hi" }] }];
  const turns = `${PROMPT}Hi<|im_end|>\n`;
  assert.equal(context.getFormattedChat(messages).prompt, `${turns}<|im_start|>assistant\n`);
  assert.equal(context.getFormattedChat(messages, "", { add_generation_prompt: false }).prompt, turns);
});

test("a template gets its variables and its clock", async (t) => {
  const context = await load(t);
  const template = "{{ mood }} {{ strftime_now('%Y') }} {{ messages[-1].content }}";
  const params = { now: "1000000000", chat_template_kwargs: { mood: "calm" } };
  assert.equal(context.getFormattedChat(HELLO, template, params).prompt, "calm 2001 Hello");
});

test("calls are constrained, streamed and parsed", async (t) => {
  const context = await load(t);
  const items = [];
  const result = await context.completion({ messages: HELLO, ...CALLING }, (item) => items.push(item));
  assertCallsWeather(result);
  assert.deepEqual(items.at(-1).tool_calls, result.tool_calls);
  assert.equal(items.map((item) => item.token).join(""), result.text);
  assert.equal(JSON.parse(result.text).tool_call.name, "weather");
  assert.equal(result.content, "");
});

test("a formatted chat keeps its tools, even in another context", async (t) => {
  const [first, second] = [await load(t, { vocab_only: true }), await load(t)];
  const formatted = JSON.parse(JSON.stringify(first.getFormattedChat(HELLO, undefined, CALLING)));
  const result = await second.completion({ ...formatted, seed: 1 });
  assertCallsWeather(result);
  assert.equal(result.chat_format, formatted.chat_format);
  assert.equal(result.text, (await second.completion({ messages: HELLO, ...CALLING, seed: 1 })).text);
  await assert.rejects(second.completion({ ...formatted, prompt: "Other" }), /prompt: must start with/);
  await assert.rejects(second.completion({ ...formatted, grammar: "" }), /chat_format: needs the grammar/);
});

test("a formatted chat keeps its format, and its prompt may be carried on", async (t) => {
  const context = await load(t);
  const response_format = { type: "json_schema", json_schema: { schema: { enum: ["yes", "no"] } } };
  const formatted = context.getFormattedChat(HELLO, undefined, { response_format });
  const result = await context.completion({ ...formatted, prompt: `${formatted.prompt}"n` });
  assert.deepEqual([result.text.trim(), JSON.parse(result.content)], ['o"', "no"]);
});

test("prefill_text starts the reply, once", async (t) => {
  const context = await load(t);
  const { text, tokens_evaluated } = await context.completion(greedy(`${PROMPT}Well`));
  for (const input of [
    { messages: HELLO },
    { messages: [...HELLO, { role: "assistant", content: "Well" }] },
    { prompt: PROMPT },
    { prompt: `${PROMPT}Well` },
  ]) {
    const result = await context.completion({ ...greedy(), ...input, prefill_text: "Well" });
    assert.deepEqual([result.text, result.content], [text, `Well${text}`]);
    assert.equal(result.tokens_evaluated, tokens_evaluated);
  }
});

test("reasoning is kept apart only on request", async (t) => {
  const context = await load(t, { chat_template: THINKING });
  const [x] = (await context.tokenize("x")).tokens;
  const usual = { n_predict: 4, logit_bias: [[x, 99]] };
  const formatted = context.getFormattedChat(HELLO);
  assert.equal(formatted.thinking_forced_open, true);
  for (const input of [{ messages: HELLO }, formatted]) {
    const apart = await context.completion({ ...usual, ...input, reasoning_format: "auto" });
    assert.deepEqual([apart.text, apart.reasoning_content, apart.content], ["xxxx", "xxxx", ""]);
    const mixed = await context.completion({ ...usual, ...input });
    assert.deepEqual([mixed.content.endsWith("xxxx"), mixed.reasoning_content], [true, undefined]);
  }
  const off = await context.completion({
    ...usual,
    messages: HELLO,
    reasoning_format: "auto",
    enable_thinking: false,
  });
  assert.deepEqual([off.content, off.reasoning_content], ["xxxx", undefined]);
});

test("a parsed reply streams whole characters, and no part of its stop string", async (t) => {
  const context = await load(t);
  let streamed = "";
  const request = {
    messages: HELLO,
    reasoning_format: "auto",
    grammar: say("世界 STO STOP!"),
    stop: ["STOP"],
  };
  const result = await context.completion(request, ({ token }) => (streamed += token));
  assert.deepEqual([streamed, result.text], ["世界 STO ", "世界 STO "]);
});
