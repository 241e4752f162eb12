// node bench/stream.mjs MODEL THREADS TOKENS prints the tokens per second of a streamed completion.
import { loadModel } from "@suri/node";

const [model, threads, tokens] = process.argv.slice(2);
const context = await loadModel({ model, n_threads: Number(threads), n_ctx: Number(tokens) + 64 });
let first, last;
const { tokens_predicted } = await context.completion(
  { prompt: "Once upon a time", temperature: 0, ignore_eos: true, n_predict: Number(tokens) },
  () => {
    last = performance.now();
    first ??= last;
  },
);
console.log((((tokens_predicted - 1) * 1000) / (last - first)).toFixed(2));
await context.release();
