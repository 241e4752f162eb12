// The main thread never loads the addon, so it comes and goes with the workers.
import assert from "node:assert/strict";
import { once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";

if (isMainThread) {
  const start = (stage) =>
    new Worker(new URL(import.meta.url), { workerData: { model: process.argv[2], stage } });
  assert.deepEqual(await once(start("none"), "exit"), [0]);
  const stages = ["opening", "loading", "submitting", "generating", "releasing"];
  await Promise.all(
    [...stages, ...stages].map(async (stage) => {
      const worker = start(stage);
      await once(worker, "message");
      await worker.terminate();
    }),
  );
  await once(start("generating"), "message");
  console.log("done");
  process.exit(0);
}

const { loadModel, toggleNativeLog } = await import("@suri/node");
const { model, stage } = workerData;
function reach(reached, work) {
  if (reached === stage) parentPort.postMessage(stage);
  return work;
}

await toggleNativeLog(true);
const context = await reach(
  "opening",
  loadModel({ model, n_threads: 1 }, () => reach("loading")),
);
const request = { prompt: "a", ignore_eos: true, n_predict: stage === "generating" ? -1 : 20 };
const result = await reach(
  "submitting",
  context.completion(request, () => reach("generating")),
);
assert.equal(result.tokens_predicted, 20);
if (stage === "releasing") await reach(stage, context.release());
