// teardown MODELS SCRATCH reload|finish|exit: ends the runtime in that way, with each kind of work in flight.
import { initLlama } from "../../src";
import { ENDLESS, LLAMA, load, running, SCRATCH } from "../harness";
import { host, print, runMain, sleep } from "../host/host";

const RELOADS = 20;

async function startWork(): Promise<void> {
  const [model, other] = [await load({ n_ctx: 2048 }), await load()];
  await model.completion({ prompt: "a", n_predict: 1 });
  await Promise.all([running(model), running(other)]);
  for (let i = 0; i < 10; ++i) void model.completion(ENDLESS, () => undefined);
  void model.embedding({ input: ["a", "b"] });
  void model.saveSession(`${SCRATCH}/teardown.state`).catch(() => undefined);
  void other.release();
  for (let i = 0; i < 6; ++i) void initLlama({ model: LLAMA, n_threads: 1 });
  // So that each round ends at another point of that work.
  if (host.round % 4 > 0) await sleep((host.round % 4) - 1);
}

runMain(async (_models, _scratch, way) => {
  if (host.round === RELOADS) {
    // Each round had three engines or more. A thread that stays is one that was never closed.
    while (host.usage().threads > 10) await sleep(5);
    print("ended");
    return;
  }
  await startWork();
  if (way === "reload") {
    host.reload();
    await new Promise(() => undefined);
  }
  print("ended");
  if (way === "exit") host.exit(0);
});
