// Reads the C API's facts and streams.
import type { Handle } from "./NativeSuri";
import native from "./NativeSuri";
import { forget, listen } from "./tickets";

export const Status = { argument: 1, format: 2, unsupported: 3, limit: 4, io: 5 } as const;

export interface ModelFacts {
  path: string;
  architecture: string | null;
  description: string | null;
  weight_type: string | null;
  parameters: number | null;
  vocabulary: number;
  width: number | null;
  trained_context: number | null;
  pooling: string | null;
  rope: { style: "none" | "pairs" | "halves" } | null;
  chat_template: { source: string } | null;
  tool_template: { source: string } | null;
}

/** A piece of a result, or a whole one. */
export interface EngineResult {
  text?: string;
  reasoning?: string;
  tool_calls?: { id?: string; name?: string; arguments?: string }[];
  finish?: "end" | "tool_calls" | "stop_string" | "max_tokens" | "context_full" | "cancelled";
  usage?: { prompt_tokens?: number; completion_tokens?: number };
  timings?: Partial<
    Record<
      "cache_n" | "queue_ms" | "draft_n" | "draft_n_accepted" | `${"prompt" | "predicted"}_${"n" | "ms"}`,
      number
    >
  >;
}

export function modelFacts(model: Handle): ModelFacts {
  return JSON.parse(native.modelInfo(model)) as ModelFacts;
}

/** The tokens that all sequences hold together and that one may hold, and the layers on GPUs. */
export type Plan = Record<"context" | "max_length" | "gpu_layers", number>;

export function planOf(model: Handle): Plan {
  return JSON.parse(native.engineInfo(model)) as Plan;
}

/** All that is new of one result. With `wait`, there is something. */
export function nextPiece(stream: Handle, wait: boolean): EngineResult | undefined {
  const json = native.next(stream, wait);
  return json === null ? undefined : (JSON.parse(json) as EngineResult);
}

/** Calls `step` whenever the stream has news, until it gives a value or throws. */
export function watchUntil<T>(stream: Handle, step: () => T | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const ticket = listen(() => {
      try {
        const value = step();
        if (value === undefined) return;
        resolve(value);
      } catch (error) {
        // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- a callback's, as it is
        reject(error);
      }
      forget(ticket);
    });
    native.watch(ticket, stream);
  });
}

export function wholeResult(stream: Handle, index: number): EngineResult {
  return JSON.parse(native.result(stream, index)) as EngineResult;
}

/** The status of an error that the engine raised. */
export function statusOf(error: unknown): number | undefined {
  return (error as { status?: number } | null | undefined)?.status;
}
