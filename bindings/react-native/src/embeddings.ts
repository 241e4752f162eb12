import * as read from "./arguments";
import { floatsToBase64 } from "./base64";
import type { Awaitable } from "./both";
import { awaitable } from "./both";
import type { ModelFacts } from "./engine";
import { nextPiece, watchUntil, wholeResult } from "./engine";
import type { Handle } from "./NativeSuri";
import native from "./NativeSuri";
import type { EmbeddingResponse } from "./types";
import { EMBEDDING_FIELDS, onlyKnown } from "./further";

type Vectors = Pick<EmbeddingResponse, "data" | "usage">;

function oneOf(...names: string[]): (value: unknown, name: string) => string {
  return (value, name) => {
    const given = read.text(value, name);
    if (!names.includes(given)) throw new RangeError(`${name} must be one of ${names.join(", ")}`);
    return given;
  };
}

function readInputs(value: unknown): string[] {
  if (!Array.isArray(value)) return [read.text(value, "input")];
  if (value.length === 0) throw new RangeError("input must not be empty");
  return read.list(value, "input").map((text, index) => read.text(text, `input[${index}]`));
}

function readVectors(stream: Handle, count: number, isBase64: boolean): Vectors {
  const data: Vectors["data"] = [];
  let tokens = 0;
  for (let index = 0; index < count; ++index) {
    const values = native.embedding(stream, index);
    const encoded = isBase64 && { embedding: floatsToBase64(values), encoding_format: "base64" as const };
    data.push({ object: "embedding", index, embedding: values, ...encoded });
    tokens += wholeResult(stream, index).usage?.prompt_tokens ?? 0;
  }
  return { data, usage: { prompt_tokens: tokens, total_tokens: tokens } };
}

/** Starts the work and returns. Awaiting leaves the thread free; reading `data` or `usage` early blocks it. */
export function embed(
  model: Handle,
  facts: ModelFacts,
  name: string,
  given: unknown,
): Awaitable<EmbeddingResponse> {
  const {
    input,
    content,
    add_bos_token,
    encoding_format,
    model: label,
    pooling,
    ...rest
  } = read.object(given, "options");
  const inputs = readInputs(input ?? content);
  const isBase64 = read.optional(encoding_format, "encoding_format", oneOf("float", "base64")) === "base64";
  const head = { object: "list", model: read.optional(label, "model", read.text) ?? name } as const;
  const lacksPooling = (facts.pooling ?? "none") === "none";
  const request = {
    ...onlyKnown({ ...rest, user: undefined }, EMBEDDING_FIELDS),
    input: inputs,
    add_special: read.optional(add_bos_token, "add_bos_token", read.flag),
    pooling:
      read.optional(pooling, "pooling", oneOf("mean", "cls", "last")) ?? (lacksPooling ? "mean" : undefined),
  };
  const stream = native.embedNow(model, read.toJson(request));

  let vectors: Vectors | undefined;
  let failure: { error: unknown } | undefined;
  const wait = () => {
    if (failure) throw failure.error;
    return (vectors ??= readVectors(stream, inputs.length, isBase64));
  };
  let open = inputs.length;
  const step = () => {
    try {
      for (let piece = nextPiece(stream, false); piece; piece = nextPiece(stream, false)) {
        if (piece.finish) --open;
      }
      return vectors || open === 0 ? { ...head, ...wait() } : undefined;
    } catch (error) {
      failure = { error };
      throw error;
    }
  };
  const promise = watchUntil(stream, step).finally(() => native.drop(stream));

  const fields = {
    ...head,
    get data() {
      return wait().data;
    },
    get usage() {
      return wait().usage;
    },
  };
  return awaitable(fields, promise);
}
