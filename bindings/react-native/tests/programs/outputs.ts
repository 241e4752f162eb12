// outputs MODEL PROMPT: prints what run.test.mjs compares with the command line.
import { initLlama } from "../../src";
import { print, runMain } from "../host/host";

runMain(async (model, prompt) => {
  const context = await initLlama({ model, n_threads: 1 });
  const { text } = await context.completion({
    prompt,
    seed: 5,
    n_predict: 40,
    grammar: "root ::= [a-z]{50}",
  });
  print(text);
});
