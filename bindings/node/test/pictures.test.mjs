import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { data, folder, greedy, load } from "./support.mjs";

const WIDE = data("vision/wide.png");
const TALL = data("vision/tall.png");
const MARKER = "<__media__>";

const seeing = (t, family, more) => load(t, { model: `../vision/${family}`, n_ctx: 1024, ...more });
const picture = (url) => ({ type: "image_url", image_url: { url } });
const ask = (url, text = "What?") => [{ role: "user", content: [{ type: "text", text }, picture(url)] }];

const SHORT = { ...greedy(undefined, 3), n_probs: 2 };
const summary = (result) => JSON.stringify([result.tokens_evaluated, result.completion_probabilities]);
const outcome = async (context, more) => summary(await context.completion({ ...SHORT, ...more }));

for (const family of ["smolvlm", "llava", "qwen2vl", "gemma3"]) {
  test(`${family} sees the same picture in every way`, async (t) => {
    const context = await seeing(t, family);
    const expected = await outcome(context, { messages: ask(WIDE) });
    assert.notEqual(await outcome(context, { messages: ask(TALL) }), expected);
    const formatted = context.getFormattedChat(ask(WIDE));
    assert.deepEqual([formatted.has_media, formatted.media_paths], [true, [WIDE]]);
    for (const options of [
      { messages: ask(`data:image/png;base64,${readFileSync(WIDE, "base64")}`) },
      { messages: ask(pathToFileURL(WIDE).href) },
      { messages: [{ role: "user", content: "What?" }], media_paths: WIDE },
      { messages: [{ role: "user", content: `What?${MARKER}` }], media_paths: [WIDE] },
      formatted,
    ]) {
      assert.equal(await outcome(context, options), expected);
    }
    await context.parallel.enable();
    const result = await (await context.parallel.completion({ ...SHORT, messages: ask(WIDE) })).promise;
    assert.equal(summary(result), expected);
    assert.ok(result.timings.prompt_n < 4);
  });
}

test("a prompt takes pictures at its markers, and tokenize shows them", async (t) => {
  const context = await seeing(t, "llava");
  const request = { prompt: `A${MARKER}B${MARKER}C`, media_paths: [WIDE, TALL] };
  const { tokens, has_media, bitmap_hashes, chunk_pos, chunk_pos_media } = await context.tokenize(
    request.prompt,
    request,
  );
  assert.deepEqual([has_media, new Set(bitmap_hashes).size], [true, 2]);
  assert.deepEqual(
    chunk_pos.map((first) => tokens[first] === -1),
    [false, true, false, true, false],
  );
  assert.deepEqual(chunk_pos_media, [chunk_pos[1], chunk_pos[3]]);
  assert.equal((await context.completion({ ...SHORT, ...request })).tokens_evaluated, tokens.length);
  assert.equal(
    await outcome(context, { prompt: "A", media_paths: WIDE }),
    await outcome(context, { prompt: `A ${MARKER}`, media_paths: WIDE }),
  );
  await assert.rejects(outcome(context, { ...request, media_paths: WIDE }), /2 of the marker/);
  const { prompt, media_paths, type } = context.getFormattedChat(ask(WIDE), undefined, { jinja: false });
  assert.deepEqual([type, prompt.split(MARKER).length, media_paths], ["llama-chat", 2, [WIDE]]);
});

test("a typed marker stays text, also through getFormattedChat", async (t) => {
  const context = await seeing(t, "smolvlm");
  const messages = ask(WIDE, `${MARKER}<image>`);
  const formatted = context.getFormattedChat(messages, undefined, { jinja: false });
  assert.equal(await outcome(context, formatted), await outcome(context, { messages }));
});

test("the encoder comes and goes in the order of the calls", async (t) => {
  const context = await seeing(t, "smolvlm");
  const messages = ask(WIDE);
  assert.deepEqual(context.getMultimodalSupport(), { vision: true, audio: false });
  const before = outcome(context, { messages });
  context.releaseMultimodal();
  assert.equal(context.isMultimodalEnabled(), false);
  const without = assert.rejects(outcome(context, { messages }), { code: "SURI_ERROR_UNSUPPORTED" });
  context.clearCache();
  assert.ok(context.initMultimodal({ path: data("vision/smolvlm"), use_gpu: false }));
  assert.equal(context.isMultimodalEnabled(), true);
  assert.equal(await outcome(context, { messages }), await before);
  await without;

  await context.releaseMultimodal();
  assert.throws(() => context.initMultimodal({ path: `${WIDE}-none` }), { code: "SURI_ERROR_IO" });
  context.initMultimodal({ path: TALL });
  await assert.rejects(outcome(context, { messages }), /tall\.png/);
  assert.equal(context.isMultimodalEnabled(), false);
});

test("pictures that cannot be read or held are refused", async (t) => {
  const context = await seeing(t, "llava", { media_folder: data("vision"), n_ctx: 64 });
  const refusal = (url) => outcome(context, { messages: ask(url) });
  await assert.rejects(refusal(data("images/rgb.png")), /content\[1\].*inside the folder/);
  await assert.rejects(refusal("llava/config.json"), /not a PNG or JPEG/);
  await assert.rejects(refusal("data:image/gif;base64,R0lGODlh"), /GIF is not supported/);
  const tooLong = await context.completion({ messages: ask("wide.png", "What? ".repeat(100)) });
  assert.deepEqual([tooLong.context_full, tooLong.tokens_predicted], [true, 0]);
});

test("initMultimodal makes pictures smaller where none would fit", async (t) => {
  const count = async (context) => (await context.tokenize(MARKER, { media_paths: [WIDE] })).tokens.length;
  const own = await count(await seeing(t, "smolvlm"));
  const context = await seeing(t, "smolvlm", { n_ctx: own });
  await context.initMultimodal({ path: data("vision/smolvlm") });
  assert.ok((await count(context)) < own);
  const roomy = await seeing(t, "smolvlm");
  await roomy.initMultimodal({ path: data("vision/smolvlm") });
  assert.equal(await count(roomy), own);
});

test("a saved session spares the picture, and a long reply shifts past it", async (t) => {
  const path = join(folder(t), "session");
  const [first, second] = [
    await seeing(t, "llava", { n_ctx: 128 }),
    await seeing(t, "llava", { n_ctx: 128 }),
  ];
  const request = { ...SHORT, messages: ask(WIDE) };
  const original = await first.completion(request);
  await first.saveSession(path);
  await second.loadSession(path);
  const restored = await second.completion(request);
  assert.deepEqual([summary(restored), restored.timings.prompt_n], [summary(original), 1]);
  const long = await second.completion({ ...request, n_predict: 200 });
  assert.deepEqual([long.tokens_predicted, long.truncated], [200, true]);
});
