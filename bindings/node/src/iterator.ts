import { type Control, ignore } from "./control";
import type { CompletionStream, LlamaCompletionResult, LlamaCompletionToken } from "./results";

/** Turns a completion with a callback into an iterator. Items wait in memory until they are read. */
export function iterate(
  start: (onToken: (item: LlamaCompletionToken) => void) => Promise<LlamaCompletionResult>,
  control: Control,
): CompletionStream {
  const state = { waiting: [] as LlamaCompletionToken[], ended: false, wake: ignore };
  const result = start((item) => {
    state.waiting.push(item);
    state.wake();
  });
  const end = () => {
    state.ended = true;
    state.wake();
  };
  result.then(end, end);

  async function* read(): AsyncGenerator<LlamaCompletionToken, undefined> {
    while (!state.ended || state.waiting.length > 0) {
      if (state.waiting.length === 0) await new Promise<void>((resolve) => (state.wake = resolve));
      // An abort does not wait for a slow reader to get through what has piled up.
      for (const item of state.waiting.splice(0)) if (!control.failed) yield item;
    }
    await result;
  }
  const items = read();
  const stream: CompletionStream = {
    result,
    next: () => items.next(),
    // A generator's own `finally` would not run before its first item, nor while it waits for one.
    return: () => {
      control.stop();
      return items.return(undefined);
    },
    [Symbol.asyncIterator]: () => stream,
  };
  return stream;
}
