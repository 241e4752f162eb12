/** The two ways to end a call early: `stop` lets it settle with what it has, and `fail` rejects it at once. */
export class Control {
  stopped = false;
  failed = false;
  readonly #onStop = new Set<() => void>();
  #reject: ((reason: unknown) => void) | undefined;

  stop(): void {
    this.stopped = true;
    for (const cancel of this.#onStop) cancel();
    this.#onStop.clear();
  }

  fail(reason: unknown): void {
    this.failed = true;
    this.#reject?.(reason);
    this.stop();
  }

  /** Returns a function that takes `cancel` back. */
  onStop(cancel: () => void): () => void {
    if (this.stopped) cancel();
    else this.#onStop.add(cancel);
    return () => void this.#onStop.delete(cancel);
  }

  /** After a failure, the work winds down unobserved. */
  async run<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    const abort = () => this.fail(signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      return await new Promise<T>((resolve, reject) => {
        this.#reject = reject;
        work().then(resolve, reject);
      });
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }
}

export function ignore(): void {
  // For promises whose outcome is reported elsewhere.
}
