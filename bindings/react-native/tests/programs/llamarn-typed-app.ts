// Written for llamarn 0.2.6 as its types say. Only the import is changed.
import type { EmbeddingResponse, LlamaCompletionResult, LlamaMessage, LlamaModel } from "@suri/react-native";
import { initLlama } from "@suri/react-native";

declare const console: { log(...values: unknown[]): void };

export default async function main(path: string, folder: string): Promise<void> {
  try {
    await initLlama({ model: "/no/such.gguf" });
  } catch (error) {
    console.log("missing:", (error as Error).message.includes("such.gguf"));
  }

  const context: LlamaModel = await initLlama({ model: path, n_threads: 1, seed: 1 });
  const { tokens } = await context.tokenize({ content: "Hi!", with_pieces: true });
  const pieces = tokens as { id: number; piece: string | number[] }[];
  console.log("pieces:", pieces.map(({ piece }) => piece).join("|"));
  console.log("text:", (await context.detokenize({ tokens: pieces.map(({ id }) => id) })).content);
  const vectors: Promise<EmbeddingResponse> = context.embedding({ input: ["a", "b"] });
  console.log("embeddings:", (await vectors).data.length);

  const messages: LlamaMessage[] = [{ role: "user", content: "Well?" }];
  console.log("template:", (await context.detectTemplate(messages)).includes("im_start"));
  const result: LlamaCompletionResult = await context.completion({
    messages,
    system_prompt: "Be brief.",
    grammar: 'root ::= "Yes."',
    n_predict: 3,
    repeat_penalty: 1.1,
  });
  console.log("chat:", result.text, result.tokens_predicted, result.choices?.[0]?.finish_reason);

  const session = `${folder}/app.state`;
  console.log("session:", await context.saveSession(session), await context.loadSession(session));
  await context.stopCompletion().then(() => context.release());
}
