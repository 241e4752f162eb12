import assert from "node:assert/strict";
import { test } from "node:test";
import { fixture, greedy, load, say } from "./support.mjs";

test("drafts are counted, can be turned off, and change no reply", async (t) => {
  const request = { prompt: "Once", temperature: 0, grammar: say("upon a time there was a very long reply") };
  const context = await load(t);
  const drafted = await context.completion(request);
  assert.ok(drafted.draft_tokens_accepted > 0 && drafted.draft_tokens >= drafted.draft_tokens_accepted);
  for (const off of [
    { speculative: false },
    { spec_type: "none" },
    { speculative: { draft: { n_max: 0 } } },
  ]) {
    for (const result of [
      await context.completion({ ...request, ...off }),
      await (await load(t, off)).completion(request),
    ]) {
      assert.deepEqual([result.text, result.draft_tokens], [drafted.text, 0]);
    }
  }
});

test("a draft model is used under each of its names", async (t) => {
  const model = fixture("llama");
  const { text } = await (await load(t, { speculative: false })).completion(greedy("Once", 40));
  for (const options of [
    { model_draft: model, spec_type: "draft-simple", spec_draft_n_max: 3 },
    { speculative: { type: "draft-simple", draft: { path: model, cache_type_k: "f32" } } },
  ]) {
    const result = await (await load(t, options)).completion(greedy("Once", 40));
    assert.equal(result.text, text);
    assert.ok(result.draft_tokens_accepted > 0);
  }
  await assert.rejects(load(t, { draft_model: `${model}-none` }), /llama-none/);
  await assert.rejects(load(t, { spec_type: "guess" }), /guess/);
  await assert.rejects(load(t, { spec_draft_n_max: "4" }), /spec_draft_n_max/);
});
