// Embeddings and reranking. Each function checks its arguments, and gives the work that is then to do.
import * as check from "./checks";
import type { Control } from "./control";
import { native } from "./native";
import { readPieces } from "./pieces";
import type { RankedDocument } from "./results";
import { released, type Session } from "./session";

export type Work<T> = (control: Control) => Promise<T>;

function vectors(
  session: Session,
  kind: "embed" | "rerank",
  request: check.Fields,
  params: check.Fields,
): Work<Float32Array[]> {
  const json = check.toJson(request);
  const signal = check.optional(params, "signal", check.signal);
  return (control) =>
    control.run(signal, () =>
      session.withEngine(control, async (engine, submitted) => {
        session.loras.check();
        const found: Float32Array[] = [];
        await readPieces(await native[kind](engine.handle, json).finally(submitted), control, {
          onPiece: (piece) => {
            if (piece.finish === "cancelled") throw released();
            if (piece.embedding) found[piece.index] = piece.embedding;
          },
        });
        return found;
      }),
    );
}

export function embedding(session: Session, text: unknown, options: unknown): Work<Float32Array> {
  const params = check.object(options ?? {}, "params");
  const request = {
    input: check.text(text, "text"),
    pooling: session.settings.pooling,
    embd_normalize: check.optional(params, "embd_normalize", check.integer) ?? session.settings.norm,
  };
  const work = vectors(session, "embed", request, params);
  return async (control) => (await work(control))[0] ?? new Float32Array();
}

export function ranking(
  session: Session,
  query: unknown,
  texts: unknown,
  options: unknown,
): Work<RankedDocument[]> {
  const params = check.object(options ?? {}, "params");
  const documents = check.listOf(check.text)(texts, "documents");
  const normalizes = (check.optional(params, "normalize", check.integer) ?? 0) > 0;
  const work = vectors(session, "rerank", { query: check.text(query, "query"), documents }, params);
  return async (control) => {
    const logits = documents.length > 0 ? await work(control) : [];
    return documents
      .map((document, index) => ({ score: logits[index]?.[0] ?? NaN, index, document }))
      .sort((one, other) => other.score - one.score)
      .map((each) => (normalizes ? { ...each, score: 1 / (1 + Math.exp(-each.score)) } : each));
  };
}
