// From the pieces of the engine to stream items and a result.
import type { Logprob, ModelHandle, Piece } from "./native";
import type { ToolCall } from "./options";
import type { Request } from "./request";
import type { CompletionProbability, LlamaCompletionResult, LlamaCompletionToken, Timings } from "./results";
import { Transcript } from "./transcript";

const TIMINGS = ["prompt", "predicted"].flatMap((phase) =>
  ["n", "ms", "per_token_ms", "per_second"].map((measure) => `${phase}_${measure}`),
);

// JSON has null for minus infinity.
export const probability = ({ logprob }: Logprob) => Math.exp(logprob ?? -Infinity);

export class Reply {
  readonly #transcript: Transcript | undefined;
  readonly #calls: ToolCall[] = [];
  readonly #probabilities: CompletionProbability[] = [];
  #text = "";
  #content: string;
  #reasoning = "";
  #last: Piece = { index: 0 };

  constructor(
    model: ModelHandle,
    private readonly request: Request,
  ) {
    this.#transcript = request.isSplit ? new Transcript(model, request.stop) : undefined;
    this.#content = request.prefill;
  }

  /** Gives an item for the stream, unless the piece has nothing to show. */
  add(piece: Piece): LlamaCompletionToken | undefined {
    const token = this.#transcript?.add(piece) ?? piece.text ?? "";
    this.#last = piece;
    this.#text += token;
    this.#content += piece.text ?? "";
    this.#reasoning += piece.reasoning ?? "";
    for (const { index, id, name, arguments: more } of piece.tool_calls ?? []) {
      // A new object, since earlier items hold the old one.
      const before = this.#calls[index];
      this.#calls[index] = {
        type: "function",
        id: before?.id ?? id,
        function: {
          name: before?.function.name ?? name ?? "",
          arguments: (before?.function.arguments ?? "") + (more ?? ""),
        },
      };
    }
    if (!token && !piece.text && !piece.reasoning && !piece.tool_calls && !piece.logprobs) return undefined;

    const item: LlamaCompletionToken = {
      token,
      ...this.#parts(),
      accumulated_text: this.request.prefill + this.#text,
    };
    if (piece.logprobs) {
      item.completion_probabilities = piece.logprobs.map((chosen) => ({
        content: chosen.token,
        probs: (chosen.top_logprobs ?? []).map((top) => ({ tok_str: top.token, prob: probability(top) })),
      }));
      for (const each of item.completion_probabilities) this.#probabilities.push(each);
    }
    return item;
  }

  #parts(): Pick<LlamaCompletionToken, "content" | "reasoning_content" | "tool_calls"> {
    return {
      content: this.#content,
      ...(this.#reasoning && { reasoning_content: this.#reasoning }),
      ...(this.#calls.length > 0 && { tool_calls: [...this.#calls] }),
    };
  }

  get cachedTokens(): number {
    return this.#last.timings?.cache_n ?? 0;
  }

  result(): LlamaCompletionResult {
    const { finish, usage, timings, stop_string, truncated } = this.#last;
    return {
      text: this.#text,
      ...this.#parts(),
      chat_format: this.request.chatFormat,
      tokens_predicted: usage?.completion_tokens ?? 0,
      tokens_evaluated: usage?.prompt_tokens ?? 0,
      draft_tokens: timings?.draft_n ?? 0,
      draft_tokens_accepted: timings?.draft_n_accepted ?? 0,
      truncated: truncated ?? false,
      context_full: finish === "context_full",
      interrupted: finish === "cancelled",
      stopped_eos: finish === "end" || finish === "tool_calls",
      stopped_words: finish === "stop_string",
      stopping_word: stop_string ?? "",
      stopped_limited: finish === "max_tokens",
      ...(this.#probabilities.length > 0 && { completion_probabilities: this.#probabilities }),
      timings: Object.fromEntries(TIMINGS.map((name) => [name, timings?.[name] ?? 0])) as Timings,
    };
  }
}
