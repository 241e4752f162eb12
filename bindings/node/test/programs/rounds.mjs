import { readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { loadModel } from "@suri/node";

const [model, ending] = process.argv.slice(2);
const modelMappings = () => readFileSync("/proc/self/maps", "utf8").split(model).length - 1;
const threads = () => readdirSync("/proc/self/task").length;

async function round() {
  const context = await loadModel({ model, n_threads: 2 }, () => {});
  await context.completion({ messages: [{ role: "user", content: "Hello" }], n_predict: 2 }, () => {});
  if (ending === "release") await context.release();
}

async function measureAfter(rounds, idleThreads) {
  for (let count = 1; count <= rounds; ++count) {
    await round();
    if (count % 10 === 0) globalThis.gc();
  }
  for (let tries = 0; tries < 200 && (tries < 2 || modelMappings() || threads() > idleThreads); ++tries) {
    globalThis.gc();
    await setTimeout(20);
  }
  const descriptors = readdirSync("/proc/self/fd").length;
  return {
    descriptors,
    threads: threads(),
    modelMappings: modelMappings(),
    bytes: process.memoryUsage.rss(),
  };
}

const idleThreads = threads();
const before = await measureAfter(50, idleThreads);
console.log(JSON.stringify({ before, after: await measureAfter(200, idleThreads) }));
