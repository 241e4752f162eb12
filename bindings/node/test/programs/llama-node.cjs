// Uses only what @fugood/llama.node has.
const { loadModel } = require("@suri/node");

const parameters = { type: "object", properties: { city: { const: "Oslo" } }, required: ["city"] };
const tools = [{ type: "function", function: { name: "weather", description: "The weather.", parameters } }];

async function main() {
  const context = await loadModel({
    model: process.argv[2],
    n_ctx: 2048,
    n_threads: 1,
    n_gpu_layers: 99,
    n_parallel: 4,
    flash_attn_type: "auto",
    lib_variant: "vulkan",
  });
  const messages = [{ role: "user", content: "Oslo?" }];
  const formatted = context.getFormattedChat(messages, undefined, {
    jinja: true,
    tools,
    tool_choice: "required",
  });
  const { tool_calls } = await context.completion({ ...formatted, temperature: 0 });
  const [{ id, function: called }] = tool_calls;
  console.log(called.name, JSON.stringify(JSON.parse(called.arguments)));

  messages.push(
    { role: "assistant", content: "", tool_calls },
    { role: "tool", tool_call_id: id, content: "sun" },
  );
  await context.completion({ messages, grammar: 'root ::= "sunny"' }, (data) =>
    process.stdout.write(data.token),
  );

  await context.parallel.enable({ n_parallel: 3 });
  const requests = await Promise.all(
    [0, 1, 2].map((digit) =>
      context.parallel.completion({ prompt: "Count", grammar: `root ::= "${digit}"` }),
    ),
  );
  const results = await Promise.all(requests.map((request) => request.promise));
  console.log(`\n${results.map((result) => result.text).join(" ")}`);
  context.parallel.disable();
  await context.release();
}

main();
