import { loadModel, toggleNativeLog } from "@suri/node";

const [model, ending] = process.argv.slice(2);
function exit() {
  console.log(ending);
  process.exit(0);
}

await toggleNativeLog(true);
const context = await loadModel({ model, n_threads: 2 }, ending === "exit while loading" ? exit : undefined);
if (ending === "idle") {
  await context.completion({ prompt: "a", n_predict: 2 });
  console.log(ending);
} else {
  await Promise.all([1, 2, 3].map(() => context.completion({ prompt: "a", ignore_eos: true }, exit)));
}
