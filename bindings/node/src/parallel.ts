/* eslint-disable @typescript-eslint/require-await -- `async` turns a wrong argument into a rejection */
import * as check from "./checks";
import type {
  EmbeddingParams,
  LlamaParallelCompletionOptions,
  ParallelConfig,
  RerankParams,
} from "./options";
import type { Queue, Queued } from "./queue";
import type { LlamaParallelCompletionResult, LlamaParallelCompletionToken, RankedDocument } from "./results";

/** The key of a context's queue. */
export const QUEUE = Symbol("queue");

export class LlamaParallelAPI {
  readonly #queue: Queue;

  constructor(context: { [QUEUE]: Queue }) {
    if (!(QUEUE in check.object(context, "context"))) throw new TypeError("context: expected a context");
    this.#queue = context[QUEUE];
  }

  /** The `n_parallel` of the load is the one that counts. Further requests wait. */
  async enable(config?: ParallelConfig): Promise<boolean> {
    return this.#queue.enable(config);
  }

  configure(config: ParallelConfig): Promise<boolean> {
    return this.enable(config);
  }

  /** Cancels the requests that were made through this API. */
  disable(): void {
    this.#queue.disable();
  }

  isEnabled(): boolean {
    return this.#queue.enabled;
  }

  /** `stop` rejects `promise` with "Request cancelled". */
  async completion(
    options: LlamaParallelCompletionOptions,
    onToken?: (requestId: number, item: LlamaParallelCompletionToken) => void,
  ): Promise<Queued<LlamaParallelCompletionResult> & { stop: () => void }> {
    check.callback(onToken, "onToken");
    const queued = this.#queue.completion(options, (item) => onToken?.(item.requestId, item));
    return { ...queued, stop: () => this.#queue.cancel(queued.requestId) };
  }

  async embedding(text: string, params?: EmbeddingParams): Promise<Queued<{ embedding: number[] }>> {
    return this.#queue.embedding(text, params);
  }

  async rerank(query: string, documents: string[], params?: RerankParams): Promise<Queued<RankedDocument[]>> {
    return this.#queue.rerank(query, documents, params);
  }
}
