import assert from "node:assert/strict";
import { test } from "node:test";
import { data, greedy, load } from "./support.mjs";

const FIRST = data("adapters/llama.gguf");
const SECOND = data("adapters/llama-second");
const FOREIGN = data("adapters/qwen3moe");

// The probabilities show the least change of the weights.
async function outcome(context, more) {
  const result = await context.completion({ ...greedy("Once upon", 4), n_probs: 2, ...more });
  return JSON.stringify(result.completion_probabilities);
}

test("adapters are the same from a load as from a later call", async (t) => {
  const list = [
    { path: FIRST, scaled: 0.5 },
    { path: SECOND, scaled: 1 },
  ];
  const loaded = await load(t, { lora: FIRST, lora_scaled: 0.5, lora_list: [{ path: SECOND }] });
  assert.deepEqual(loaded.getLoadedLoraAdapters(), list);
  const context = await load(t);
  const plain = await outcome(context);
  assert.equal(await context.applyLoraAdapters(list), true);
  assert.equal(await outcome(context), await outcome(loaded));
  assert.notEqual(await outcome(context), plain);
  await context.removeLoraAdapters();
  assert.deepEqual([await outcome(context), context.getLoadedLoraAdapters()], [plain, []]);
});

test("changes that nobody awaits apply to just the calls after them", async (t) => {
  const context = await load(t);
  const lists = [
    [{ path: FIRST, scaled: 1 }],
    [],
    [{ path: SECOND, scaled: 2 }],
    [{ path: FIRST, scaled: -1 }],
  ];
  const together = lists.map((list) => {
    context.applyLoraAdapters(list);
    assert.deepEqual(context.getLoadedLoraAdapters(), list);
    return outcome(context);
  });
  const alone = [];
  for (const lora_list of lists) alone.push(await outcome(await load(t, { lora_list })));
  assert.deepEqual(await Promise.all(together), alone);
  assert.equal(new Set(alone).size, lists.length);
});

test("a completion chooses among the loaded ones", async (t) => {
  const context = await load(t, { lora: SECOND });
  context.applyLoraAdapters([{ path: FIRST }, { path: SECOND, scaled: 0 }]);
  const chosen = await outcome(context, { lora: [{ id: 1 }] });
  assert.equal(chosen, await outcome(await load(t, { lora: SECOND })));
  assert.equal(await outcome(context, { lora: [] }), await outcome(await load(t)));
  await assert.rejects(outcome(context, { lora: [{ id: 2 }] }), /lora\[0\]\.id: 2 adapters/);
});

test("control vectors take a scale and layers, and outlast the LoRAs", async (t) => {
  const path = data("adapters/control.gguf");
  const context = await load(t, { lora: FIRST, control_vectors: [{ path }] });
  await context.removeLoraAdapters();
  const outcomes = [];
  for (const more of [{}, { scaled: 2 }, { scaled: 0 }]) {
    outcomes.push(await outcome(await load(t, { control_vectors: [{ path, ...more }] })));
  }
  assert.equal(await outcome(context), outcomes[0]);
  assert.equal(new Set(outcomes).size, outcomes.length);
  await assert.rejects(load(t, { control_vectors: [{ path, layer_start: 2, layer_end: 1 }] }), /layer/);
});

test("a failed change is reported, whether it is awaited or not", async (t) => {
  await assert.rejects(load(t, { lora: FOREIGN }), /qwen3moe/);
  const context = await load(t, { lora: FIRST });
  const before = await outcome(context);
  assert.throws(() => context.applyLoraAdapters([{ path: `${FIRST}-none` }]), { code: "SURI_ERROR_IO" });
  assert.throws(() => context.applyLoraAdapters([{ path: FIRST, scaled: NaN }]), /adapters\[0\]\.scaled/);

  await assert.rejects(context.applyLoraAdapters([{ path: SECOND }, { path: FOREIGN }]), /qwen3moe/);
  assert.deepEqual(context.getLoadedLoraAdapters(), [{ path: FIRST, scaled: 1 }]);
  assert.equal(await outcome(context), before);

  context.applyLoraAdapters([{ path: FOREIGN }]);
  await assert.rejects(outcome(context), /qwen3moe/);
  await assert.rejects(context.embedding("a"), /qwen3moe/);
  context.applyLoraAdapters([{ path: FIRST }]);
  assert.equal(await outcome(context), before);
  context.applyLoraAdapters([{ path: SECOND }]);
  await context.release();
});
