// tests/host/run bench/stream.ts MODEL THREADS TOKENS: tokens per second, from the first piece to the last.
import { initLlama } from "../src";
import { host, print, runMain } from "../tests/host/host";

runMain(async (model, threads, tokens) => {
  const context = await initLlama({ model, n_threads: Number(threads) });
  let first: number | undefined;
  let last = 0;
  const params = { prompt: "Once upon a time", temperature: 0, ignore_eos: true, n_predict: Number(tokens) };
  const result = await context.completion(params, () => {
    last = host.now();
    first ??= last;
  });
  await context.release();
  if (!result.success || first === undefined) throw new Error(result.error ?? "nothing was streamed");
  print((((result.completionTokens - 1) * 1000) / (last - first)).toFixed(2));
});
