import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "./support.mjs";

const assertNear = (value, expected) => assert.ok(Math.abs(value - expected) < 1e-5, `${value}`);

test("embeddings follow their norm and their pooling", async (t) => {
  const context = await load(t, { model: "bert", embedding: true, pooling_type: "mean" });
  const { embedding } = await context.embedding("hello");
  assert.ok(embedding instanceof Float32Array);
  assert.equal(embedding.length, context.getModelInfo().nEmbd);
  assertNear(Math.hypot(...embedding), 1);
  const sum = (vector) => vector.reduce((total, each) => total + Math.abs(each), 0);
  assertNear(sum((await context.embedding("hello", { embd_normalize: 1 })).embedding), 1);

  const other = await load(t, { model: "bert", pooling_type: "cls", embd_normalize: 1 });
  assertNear(sum((await other.embedding("hello")).embedding), 1);
  assert.notDeepEqual((await other.embedding("hello", { embd_normalize: 2 })).embedding, embedding);
});

test("concurrent embeddings equal their solo runs", async (t) => {
  const context = await load(t, { model: "bert" });
  const texts = ["a", "b c", "d e f", "g h i j"];
  const together = await Promise.all(texts.map((text) => context.embedding(text)));
  for (const [index, text] of texts.entries())
    assert.deepEqual(together[index], await context.embedding(text));
});

test("reranking puts the best first", async (t) => {
  const context = await load(t, { model: "bert-reranker", embedding: true, pooling_type: "rank" });
  const documents = ["a cat", "b", "the dog", "c d e"];
  const ranked = await context.rerank("cat", documents);
  assert.deepEqual(ranked.map(({ index }) => index).sort(), [0, 1, 2, 3]);
  const shares = await context.rerank("cat", documents, { normalize: 1 });
  for (const [place, { score, index, document }] of ranked.entries()) {
    assert.equal(document, documents[index]);
    assert.equal((await context.rerank("cat", [document]))[0].score, score);
    assert.ok(place === 0 || score <= ranked[place - 1].score);
    assertNear(Math.log(shares[place].score / (1 - shares[place].score)), score);
  }
  assert.deepEqual(await context.rerank("cat", []), []);
});
