import { ignore } from "./control";

/**
 * A setting that llama.node changes before it returns, and that here changes in the background. Callers may or
 * may not await the change, and its failure must reach them either way.
 */
export class Changeable<T> {
  readonly #pending: T[] = [];
  #failure: { error: unknown; watch: { isAwaited: boolean } } | undefined;

  constructor(public settled: T) {}

  /** What later calls get, unless a change fails. */
  get expected(): T {
    return this.#pending.at(-1) ?? this.settled;
  }

  /** `start` gives the work to `record`, and its promise. Changes must end in the order of their starts. */
  change(value: T, start: (record: (work: Promise<void>) => Promise<void>) => Promise<void>): Promise<true> {
    const watch = { isAwaited: false };
    const record = async (work: Promise<void>) => {
      try {
        await work;
        this.settled = value;
        this.#failure = undefined;
      } catch (error) {
        this.#failure = { error, watch };
        throw error;
      }
    };
    this.#pending.push(value);
    const done = start(record)
      .finally(() => this.#pending.shift())
      .then(() => true as const);
    done.catch(ignore);
    const look = () => {
      watch.isAwaited = true;
      return done;
    };
    return {
      then: (onValue, onError) => look().then(onValue, onError),
      catch: (onError) => look().catch(onError),
      finally: (onEnd) => look().finally(onEnd),
      [Symbol.toStringTag]: "Promise",
    };
  }

  /** Throws the failure of the last change, unless its caller has been told. */
  check(): void {
    if (this.#failure && !this.#failure.watch.isAwaited) throw this.#failure.error;
  }
}
