// Parallel mode: requests with ids. The engine batches all calls anyway.
import * as check from "./checks";
import { complete } from "./completion";
import { Control, ignore } from "./control";
import { probability } from "./reply";
import { readRequest } from "./request";
import type { LlamaParallelCompletionResult, LlamaParallelCompletionToken, RankedDocument } from "./results";
import { embedding, ranking, type Work } from "./retrieval";
import type { Session } from "./session";

export interface Queued<T> {
  requestId: number;
  promise: Promise<T>;
}

export class Queue {
  enabled = false;
  readonly #running = new Map<number, Control>();
  #lastId = 0;

  constructor(private readonly session: Session) {}

  enable(config: unknown): boolean {
    this.session.checkOpen();
    const fields = check.object(config ?? {}, "config");
    check.optional(fields, "n_parallel", check.countFrom(1));
    check.optional(fields, "n_batch", check.countFrom(1));
    this.enabled = true;
    return true;
  }

  disable(): void {
    this.enabled = false;
    for (const id of this.#running.keys()) this.cancel(id);
  }

  cancel(requestId: number): void {
    this.#running.get(requestId)?.fail(check.failure("CANCELLED", "Request cancelled"));
  }

  #add<T>(prepare: (requestId: number) => Work<T>): Queued<T> {
    this.session.checkOpen();
    if (!this.enabled) throw new Error("Parallel mode is not enabled: call parallel.enable() first");
    const requestId = ++this.#lastId;
    const work = prepare(requestId);
    const control = new Control();
    this.#running.set(requestId, control);
    const promise = work(control).finally(() => this.#running.delete(requestId));
    // A caller that stops a request need not look at its promise again.
    promise.catch(ignore);
    return { requestId, promise };
  }

  completion(
    options: unknown,
    onToken?: (item: LlamaParallelCompletionToken) => void,
  ): Queued<LlamaParallelCompletionResult> {
    return this.#add((requestId) => {
      const request = readRequest(this.session, options);
      return async (control) => {
        const reply = await complete(this.session, request, control, (item, piece) => {
          const top = piece.logprobs?.at(-1)?.top_logprobs;
          const probs = top?.map((each) => ({ tok: each.id, prob: probability(each) }));
          onToken?.({ ...item, requestId, ...(probs && { probs }) });
        });
        const result = reply.result();
        return {
          ...result,
          requestId,
          stopped_limit: result.stopped_limited,
          stopped_word: result.stopped_words,
          timings: { ...result.timings, cache_n: reply.cachedTokens },
        };
      };
    });
  }

  embedding(text: unknown, params: unknown): Queued<{ embedding: number[] }> {
    return this.#add(() => {
      const work = embedding(this.session, text, params);
      return async (control) => ({ embedding: Array.from(await work(control)) });
    });
  }

  rerank(query: unknown, documents: unknown, params: unknown): Queued<RankedDocument[]> {
    return this.#add(() => ranking(this.session, query, documents, params));
  }
}
