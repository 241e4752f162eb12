// Written for llamarn 0.2.6 as it behaves, and not as its types say. Only the import is changed.
import { initLlama, loadLlamaModelInfo } from "@suri/react-native";

export default async function main(path) {
  await initLlama({ model: "file:///no/such.gguf" }).catch((reason) => {
    console.log("missing:", reason.includes("such.gguf"));
  });

  const info = await loadLlamaModelInfo(path);
  const context = await initLlama({
    model: `file://${path}`,
    n_ctx: 512,
    n_batch: 128,
    n_threads: 1,
    n_gpu_layers: info.gpuSupported ? info.optimalGpuLayers : 0,
    use_jinja: true,
    use_mlock: true,
  });
  console.log("vocabulary:", context.n_vocab === info.n_vocab);

  const { tokens, count } = context.tokenize({ content: "Hi!", with_pieces: true });
  console.log("pieces:", count, tokens.map((piece) => piece.text).join("|"));
  console.log("text:", context.detokenize({ tokens }).text);
  console.log(
    "embedding:",
    context.embedding({ content: "Hi!" }).data[0].embedding.length === context.n_embd,
  );

  const raw = context.completionSync({ prompt: "1, 2,", grammar: 'root ::= " 3, 4"', stop: "," });
  console.log("raw:", raw.success, raw.content);

  let streamed = "";
  const messages = [{ role: "user", content: "Well?" }];
  const chat = await context.completion({ messages, grammar: 'root ::= "Yes."', stream: true }, (data) => {
    streamed += data.token;
  });
  console.log("chat:", chat.choices[0].message.content, chat.choices[0].finish_reason, streamed);

  const failed = await context.completion({ prompt: "a", grammar: "(" });
  console.log("failed:", failed.success, typeof failed.error);
  if (context.stopCompletion() && context.release()) console.log("released");
}
