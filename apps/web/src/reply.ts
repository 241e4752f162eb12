import type { Chunk } from "./server/api";
import type { Message, Stats } from "./storage/format";

/** Folds one chunk of the stream into the reply. */
export function addChunk(reply: Message, { choices, timings, usage }: Chunk): void {
  const choice = choices?.[0];
  reply.content += choice?.delta?.content ?? "";
  const thought = choice?.delta?.reasoning_content;
  if (thought) reply.reasoning = (reply.reasoning ?? "") + thought;
  if (choice?.finish_reason) reply.finish = choice.finish_reason;

  const figures: Record<keyof Stats, number | null | undefined> = {
    // prompt_n leaves out the tokens that came from the cache.
    promptTokens: usage?.prompt_tokens ?? (timings && (timings.cache_n ?? 0) + (timings.prompt_n ?? 0)),
    cachedTokens: usage?.prompt_tokens_details?.cached_tokens ?? timings?.cache_n,
    replyTokens: usage?.completion_tokens ?? timings?.predicted_n,
    promptPerSecond: timings?.prompt_per_second,
    replyPerSecond: timings?.predicted_per_second,
  };
  const known = Object.entries(figures).filter(([, figure]) => Number.isFinite(figure));
  reply.stats = { ...reply.stats, ...Object.fromEntries(known) };
}

export function hasText(reply: Message): boolean {
  return Boolean(reply.content || reply.reasoning);
}

/** How much of the context the conversation took at the end of this reply. */
export function tokensUsed(reply: Message): number {
  return (reply.stats?.promptTokens ?? 0) + (reply.stats?.replyTokens ?? 0);
}
