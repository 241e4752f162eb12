// The requests that the page makes. Addresses are relative, so that the server can sit under a prefix.
import { isObject, parseObject } from "../json";
import { loadKey } from "../storage/key";
import { eventData } from "./events";

export type FailureKind = "key" | "context" | "unavailable" | "unreachable" | "broken" | "other";

export class Failure extends Error {
  constructor(
    readonly kind: FailureKind,
    detail = "",
  ) {
    super(detail);
  }
}

export interface Props {
  model_alias?: string;
  modalities?: { vision?: boolean };
  default_generation_settings?: { n_ctx?: number; params?: Record<string, unknown> };
}

export type Part = { type: "text"; text: string } | { type: "image_url"; image_url: { url: string } };

export interface Turn {
  role: "system" | "user" | "assistant";
  content: string | Part[];
}

export interface Chunk {
  choices?: {
    delta?: { content?: string | null; reasoning_content?: string | null };
    finish_reason?: string | null;
  }[];
  timings?: {
    cache_n?: number;
    prompt_n?: number;
    prompt_per_second?: number | null;
    predicted_n?: number;
    predicted_per_second?: number | null;
  };
  prompt_progress?: { total: number; cache: number; processed: number };
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number };
  } | null;
}

function failureOf(error: unknown, status: number): Failure {
  const fields = isObject(error) ? error : { message: error };
  const detail = typeof fields.message === "string" ? fields.message : `HTTP status ${status}`;
  if (status === 401) return new Failure("key");
  if (fields.type === "exceed_context_size_error") return new Failure("context", detail);
  return new Failure(status === 503 ? "unavailable" : "other", detail);
}

async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  const key = loadKey().text;
  if (key) headers.set("Authorization", `Bearer ${key}`);
  const response = await fetch(path, { ...init, headers, cache: "no-store" }).catch(() => {
    throw new Failure("unreachable");
  });
  if (response.ok) return response;
  throw failureOf(parseObject(await response.text().catch(() => ""))?.error, response.status);
}

export async function fetchProps(): Promise<Props> {
  return parseObject(await (await request("props")).text()) ?? {};
}

/** Resolves when the reply is whole. Otherwise, an abort included, it throws a Failure. */
export async function streamReply(
  messages: Turn[],
  sampling: Record<string, number>,
  signal: AbortSignal,
  onChunk: (chunk: Chunk) => void,
): Promise<void> {
  const { body, status } = await request("v1/chat/completions", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    signal,
    body: JSON.stringify({
      ...sampling,
      messages,
      stream: true,
      stream_options: { include_usage: true },
      timings_per_token: true,
      return_progress: true,
    }),
  });
  if (!body) throw new Failure("broken");
  try {
    for await (const data of eventData(body)) {
      if (data === "[DONE]") return;
      const chunk = parseObject(data);
      if (!chunk) throw new Failure("other", "The server sent an event that is not JSON.");
      if (chunk.error) throw failureOf(chunk.error, status);
      onChunk(chunk);
    }
  } catch (error) {
    if (error instanceof Failure) throw error;
  }
  throw new Failure("broken");
}
