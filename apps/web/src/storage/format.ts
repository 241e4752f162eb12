// The stored form of a conversation. A change that old pages would misread needs a new version, and
// parseConversation must go on reading every older one: tests/web/fixtures holds samples.
import { isObject, parseObject } from "../json";

export const VERSION = 1;

export interface Stats {
  promptTokens?: number;
  cachedTokens?: number;
  replyTokens?: number;
  promptPerSecond?: number;
  replyPerSecond?: number;
}

export interface Message {
  /** The index of the message that this one follows. Messages with one parent are versions of a turn. */
  parent: number | null;
  role: "user" | "assistant";
  content: string;
  reasoning?: string;
  /** The server's finish_reason, or "stopped" for the user's stop. An unfinished reply has none. */
  finish?: string;
  stats?: Stats;
}

export interface Conversation {
  version: typeof VERSION;
  title: string;
  /** Milliseconds since 1970. */
  updated: number;
  messages: Message[];
  /** The index of the last message of the branch on show. */
  leaf: number | null;
}

export type Unreadable = "newer" | "damaged";

function isLink(value: unknown, limit: number): boolean {
  return (
    value === null || (typeof value === "number" && Number.isInteger(value) && value >= 0 && value < limit)
  );
}

function isMessage(value: unknown, index: number): boolean {
  if (!isObject(value)) return false;
  const { parent, role, content, reasoning = "", finish = "", stats = {} } = value;
  return (
    isLink(parent, index) &&
    (role === "user" || role === "assistant") &&
    [content, reasoning, finish].every((text) => typeof text === "string") &&
    isObject(stats) &&
    Object.values(stats).every((figure) => typeof figure === "number")
  );
}

function isConversation(value: unknown): value is Conversation {
  return (
    isObject(value) &&
    value.version === VERSION &&
    typeof value.title === "string" &&
    typeof value.updated === "number" &&
    Array.isArray(value.messages) &&
    value.messages.every(isMessage) &&
    isLink(value.leaf, value.messages.length)
  );
}

/** Fields that this release does not know stay in the object, and so are written back. */
export function parseConversation(text: string): Conversation | Unreadable {
  const value = parseObject(text);
  if (typeof value?.version === "number" && value.version > VERSION) return "newer";
  return isConversation(value) ? value : "damaged";
}
