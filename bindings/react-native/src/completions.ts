// Runs the completions of one model, and can stop them all.
import type { EngineResult } from "./engine";
import { nextPiece, watchUntil, wholeResult } from "./engine";
import type { Handle } from "./NativeSuri";
import native from "./NativeSuri";
import type { Request } from "./request";
import { chatResult, failedResult, plainResult } from "./results";
import { job } from "./tickets";
import type { LlamaCompletionResult, TokenCallback } from "./types";

export class Completions {
  private readonly stoppers = new Set<() => void>();

  constructor(
    private readonly model: Handle,
    private readonly modelName: string,
  ) {}

  stopAll(): void {
    for (const stop of Array.from(this.stoppers)) stop();
  }

  runNow(request: Request, onToken?: TokenCallback): LlamaCompletionResult {
    let stream: Handle;
    try {
      stream = native.generateNow(this.model, request.json);
    } catch (error) {
      return failedResult(error);
    }
    const finish = this.track(stream);
    try {
      for (;;) {
        const result = this.advance(stream, true, request, onToken);
        if (result) return result;
      }
    } finally {
      finish();
    }
  }

  run(request: Request, onToken?: TokenCallback): Promise<LlamaCompletionResult> {
    return new Promise((resolve, reject) => {
      // Preparing may take long, as for a large schema, and a stop does not wait for it.
      const abandon = () => {
        this.stoppers.delete(abandon);
        resolve(this.shape({}, request));
      };
      this.stoppers.add(abandon);
      const onPrepared = (stream: Handle) => {
        if (this.stoppers.delete(abandon)) resolve(this.follow(stream, request, onToken));
        else native.drop(stream);
      };
      const onRefused = (error: unknown) => {
        this.stoppers.delete(abandon);
        resolve(failedResult(error));
      };
      job<Handle>((ticket) => native.generate(ticket, this.model, request.json))
        .then(onPrepared, onRefused)
        .catch(reject);
    });
  }

  private follow(stream: Handle, request: Request, onToken?: TokenCallback): Promise<LlamaCompletionResult> {
    const finish = this.track(stream);
    return watchUntil(stream, () => this.advance(stream, false, request, onToken)).finally(finish);
  }

  /** Makes the stream one that can be stopped. What it returns ends that, and cancels and frees the stream. */
  private track(stream: Handle): () => void {
    const stop = () => native.cancel(stream);
    this.stoppers.add(stop);
    return () => {
      this.stoppers.delete(stop);
      native.drop(stream);
    };
  }

  /** Hands on what is new, and gives the result if that was the last. */
  private advance(stream: Handle, wait: boolean, request: Request, onToken?: TokenCallback) {
    let piece: EngineResult | undefined;
    try {
      // Only one, or a model that is quicker than this thread would keep it to itself.
      piece = nextPiece(stream, wait);
    } catch (error) {
      return failedResult(error);
    }
    if (piece?.text) onToken?.({ token: piece.text });
    return piece?.finish ? this.shape(wholeResult(stream, 0), request) : undefined;
  }

  private shape(result: EngineResult, request: Request): LlamaCompletionResult {
    return request.isChat ? chatResult(result, this.modelName) : plainResult(result);
  }
}
