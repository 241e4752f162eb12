// From the engine's results to llamarn's, with the fields that it fills and those that it declares.
import type { EngineResult } from "./engine";
import { Status, statusOf } from "./engine";
import type { LlamaCompletionResult, LlamaToolCall } from "./types";

const ErrorType = { invalidParameter: 0, context: 2, inference: 3 } as const;

export function plainResult({ text = "", usage = {}, timings = {} }: EngineResult): LlamaCompletionResult {
  const {
    cache_n = 0,
    queue_ms = 0,
    prompt_n = 0,
    prompt_ms = 0,
    predicted_n = 0,
    predicted_ms = 0,
    draft_n = 0,
    draft_n_accepted = 0,
  } = timings;
  return {
    success: true,
    text,
    content: text,
    promptTokens: usage.prompt_tokens ?? 0,
    completionTokens: usage.completion_tokens ?? 0,
    tokens_predicted: usage.completion_tokens ?? 0,
    timings: {
      cache_n,
      prompt_n,
      prompt_ms,
      predicted_n,
      predicted_ms,
      draft_n,
      draft_n_accepted,
      total_ms: queue_ms + prompt_ms + predicted_ms,
    },
  };
}

function finishReason({ finish }: EngineResult): "stop" | "length" | "tool_calls" {
  if (finish === "max_tokens" || finish === "context_full") return "length";
  return finish === "tool_calls" ? finish : "stop";
}

export function chatResult(result: EngineResult, model: string): LlamaCompletionResult {
  const plain = plainResult(result);
  const calls = result.tool_calls?.map(({ id = "", name = "", arguments: json = "" }): LlamaToolCall => ({
    id,
    type: "function",
    function: { name, arguments: json },
  }));
  const toolCalls = calls && { tool_calls: calls };
  const reasoning = result.reasoning === undefined ? {} : { reasoning_content: result.reasoning };
  return {
    ...plain,
    id: `chatcmpl-${Date.now().toString(36)}${Math.random().toString(36).slice(2)}`,
    object: "chat.completion",
    created: Math.floor(Date.now() / 1000),
    model,
    choices: [
      {
        index: 0,
        message: { role: "assistant", content: plain.text, ...reasoning, ...toolCalls },
        finish_reason: finishReason(result),
      },
    ],
    usage: {
      prompt_tokens: plain.promptTokens,
      completion_tokens: plain.completionTokens,
      total_tokens: plain.promptTokens + plain.completionTokens,
    },
    ...toolCalls,
  };
}

function errorType(status: number): number {
  if (status === Status.limit) return ErrorType.context;
  const isCallers = status === Status.argument || status === Status.format || status === Status.unsupported;
  return isCallers ? ErrorType.invalidParameter : ErrorType.inference;
}

/** What the engine refuses is a result, as in llamarn. Any other error is thrown again. */
export function failedResult(error: unknown): LlamaCompletionResult {
  const status = statusOf(error);
  if (status === undefined) throw error;
  return {
    ...plainResult({}),
    success: false,
    error: (error as Error).message,
    errorType: errorType(status),
  };
}
