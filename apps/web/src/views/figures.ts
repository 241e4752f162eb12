// Counts and speeds in words.
import type { Running } from "../chat";
import type { Stats } from "../storage/format";

export function count(number: number): string {
  return Math.round(number).toLocaleString("en");
}

export function plural(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function speed(perSecond: number): string {
  return `${perSecond < 100 ? perSecond.toFixed(1) : count(perSecond)} tokens/s`;
}

export function statsLine(stats: Stats = {}): string {
  const { replyTokens, replyPerSecond, promptTokens, cachedTokens = 0 } = stats;
  if (!replyTokens) return "";
  return [
    replyPerSecond && speed(replyPerSecond),
    plural(replyTokens, "token"),
    promptTokens && `${count(cachedTokens)} of ${plural(promptTokens, "prompt token")} cached`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export function promptSpeedLine(stats: Stats = {}): string {
  return stats.promptPerSecond ? `The prompt was read at ${speed(stats.promptPerSecond)}` : "";
}

export function waitingLine({ progress }: Running): string {
  if (!progress || progress.total <= progress.cache) return "Waiting for the model";
  const share = Math.max(0, progress.processed - progress.cache) / (progress.total - progress.cache);
  return `Reading the prompt: ${Math.floor(share * 100)}%`;
}
